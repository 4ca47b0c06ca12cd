package dataset

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// openBesidePicture opens a row in a folder that has cat.png, and links to it and to a picture outside.
func openBesidePicture(t *testing.T, row string) (*File, Picture, error) {
	t.Helper()
	var cat bytes.Buffer
	outer := t.TempDir()
	folder := filepath.Join(outer, "set")
	if err := errors.Join(
		png.Encode(&cat, image.NewGray(image.Rect(0, 0, 3, 2))), os.Mkdir(folder, 0o700),
		os.WriteFile(filepath.Join(folder, "cat.png"), cat.Bytes(), 0o600), os.WriteFile(filepath.Join(outer, "other.png"), cat.Bytes(), 0o600),
		os.Symlink("cat.png", filepath.Join(folder, "in.png")), os.Symlink("../other.png", filepath.Join(folder, "out.png")),
		os.WriteFile(filepath.Join(folder, "rows.jsonl"), []byte(strings.ReplaceAll(row, "OUTER", filepath.ToSlash(outer))), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	file, err := Open(filepath.Join(folder, "rows.jsonl"), Options{KeepRows: true})
	return file, Picture{Format: "png", Data: base64.StdEncoding.EncodeToString(cat.Bytes())}, err
}

func TestPicturesAreReadAndWrittenBack(t *testing.T) {
	const size = `{"width": 8, "height": 6, "format": "jpeg", "key": 5}`
	for _, row := range []string{
		`{"session_id": "a", "text": "hi", "image": "cat.png", "images": [` + size + `]}`,
		`{"session_id": "a", "text": "hi", "images": ["OUTER/set/in.png", ` + size + `]}`,
		`{"session_id": "a", "turns": [{"text": "hi", "images": [{"name": "image_url", "contents": ["cat.png", ` + size + `]}]}]}`,
	} {
		file, cat, err := openBesidePicture(t, row)
		if err != nil {
			t.Fatal(err)
		}
		m := Message{Role: "user", Parts: []Part{{Text: "hi"}}, Pictures: []Picture{cat, {Format: "jpeg", Width: 8, Height: 6, Key: 5}}}
		wantSessions(t, file, Sessions{{ID: "a", Turns: []Turn{{Input: []Message{m}}}}})
		for _, src := range []Source{file, Sessions{{ID: "b", Turns: []Turn{{Input: []Message{m, m}}}}}} {
			var written strings.Builder
			if err := Write(&written, src); err != nil {
				t.Fatal(err)
			}
			wantSessions(t, mustRead(t, written.String()), all(src))
		}
	}
}

func TestBadPicturesAreRefused(t *testing.T) {
	for value, want := range map[string]string{
		`"../other.png"`:               "outside the dataset's folder",
		`"OUTER/other.png"`:            "outside the dataset's folder",
		`"out.png"`:                    "outside the dataset's folder",
		`"dog.png"`:                    "give a path from the dataset's folder",
		`"."`:                          "not an ordinary file",
		`"rows.jsonl"`:                 "neither a PNG nor a JPEG",
		`"https://example.com/a.png"`:  "downloads no pictures",
		`"data:image/png;base64,!"`:    "not base64",
		`7`:                            "write a file's path, or a size",
		`{"width": 8}`:                 "8 by 0 pixels",
		`{"width": 4097, "height": 1}`: "from 1 to 4096",
		`{"width": 1, "height": 1, "format": "gif"}`:                           "give png or jpeg",
		`"cat.png", "parley": {"messages": [{"role": "system", "text": "a"}]}`: "only a user's message",
		"[" + strings.Repeat(`"cat.png",`, 64) + `"in.png"]`:                   "at most 64",
	} {
		_, _, err := openBesidePicture(t, `{"output_length": 1, "image": `+value+"}")
		if err == nil || !strings.Contains(err.Error(), "rows.jsonl:1: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}
