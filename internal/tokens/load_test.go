package tokens

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	byteLevel     = "testdata/bytelevel/tokenizer.json"
	sentencePiece = "testdata/sentencepiece"
)

func load(t *testing.T, name string) *Tokenizer {
	t.Helper()
	tok, err := Load(t.Context(), name, "")
	if err != nil {
		t.Fatal(err)
	}
	return tok
}

// variant returns the path of a copy of the byte-level file with one change.
func variant(t *testing.T, from, to string) string {
	t.Helper()
	data, err := os.ReadFile(byteLevel)
	if err != nil || !strings.Contains(string(data), from) {
		t.Fatalf("the fixture has no %q (%v)", from, err)
	}
	path := filepath.Join(t.TempDir(), fileName)
	if err := os.WriteFile(path, []byte(strings.Replace(string(data), from, to, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// The ids are worked out by hand from the fixtures' merges.
func TestIDs(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       []int32
	}{
		{byteLevel, "hello hello", []int32{8, 9}},
		{byteLevel, "hole hell", []int32{0, 3, 2, 1, 4, 7}},
		{byteLevel, "he<|end|>", []int32{5, 13}},
		{byteLevel, "e\u0301", []int32{12}},
		{variant(t, `"type": "BPE",`, ""), "hello", []int32{8}},
		{sentencePiece, "", nil},
		{sentencePiece, "hi hi", []int32{5, 5}},
		{sentencePiece, " hi", []int32{1, 5}},
		{sentencePiece, "ihié", []int32{1, 3, 4, 6, 7}},
	} {
		tok := load(t, c.name)
		if got := tok.encode(c.text); !slices.Equal(got, c.want) || tok.Count(c.text) != len(c.want) || tok.Notes != nil {
			t.Errorf("%s, %q: got %v and notes %q, want %v", c.name, c.text, got, tok.Notes, c.want)
		}
	}
}

// SmolLM2 and StarCoder split digits off first, so that no merge can join them to their neighbours.
func TestDigitsPreTokenizer(t *testing.T) {
	for individual, want := range map[string][]int32{"true": {0, 1, 2}, "false": {0, 4}} {
		tok, err := parse([]byte(`{
			"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits", "individual_digits": ` + individual + `}, {"type": "ByteLevel"}]},
			"decoder": {"type": "ByteLevel"},
			"model": {"type": "BPE", "vocab": {"Ġ": 0, "1": 1, "2": 2, "Ġ1": 3, "12": 4}, "merges": ["Ġ 1", "1 2"]}}`))
		if err != nil {
			t.Fatal(err)
		}
		if got := tok.encode(" 12"); !slices.Equal(got, want) {
			t.Errorf("individual_digits %s: got %v, want %v", individual, got, want)
		}
	}
}

func TestConcurrentCounts(t *testing.T) {
	tok := load(t, byteLevel)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if got := tok.Count(strings.Repeat(" hello", 1000)); got != 1000 {
				t.Errorf("got %d, want 1000", got)
			}
		})
	}
	wg.Wait()
}

func TestSkippedNormalizerIsNoted(t *testing.T) {
	notes := load(t, variant(t, "NFC", "Lowercase")).Notes
	if len(notes) != 1 || !strings.Contains(notes[0], "Lowercase") {
		t.Errorf("notes: %q", notes)
	}
}

func TestLoadErrors(t *testing.T) {
	for name, want := range map[string]string{
		"missing.json":                            "does not exist",
		"./missing/folder":                        "does not exist",
		t.TempDir():                               "does not exist",
		variant(t, "{", "<"):                      "not a tokenizer in JSON",
		variant(t, "BPE", "Unigram"):              `"Unigram" models are not supported`,
		variant(t, `"merges"`, `"other"`):         "is missing",
		variant(t, `"h": 0`, `"h": -1`):           "does not map tokens to ids",
		variant(t, `"h": 0`, `"h": 5000000`):      "impossible id",
		variant(t, `"id": 13`, `"id": -1`):        "impossible id",
		variant(t, `"ByteLevel"`, `"Whitespace"`): "cannot be used",
	} {
		if _, err := Load(t.Context(), name, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestLoadByName(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/org/model/resolve/v2/tokenizer.json" {
			t.Errorf("asked for %s", r.URL.Path)
		}
		http.ServeFile(w, r, byteLevel)
	}))
	defer server.Close()
	t.Setenv("HF_ENDPOINT", server.URL)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "")
	t.Setenv("HF_TOKEN", "unused")
	tok, err := Load(t.Context(), "org/model", "v2")
	if err != nil {
		t.Fatal(err)
	}
	// The server named no commit.
	if n := tok.Count("hello hello"); n != 2 || len(tok.Notes) != 1 || !strings.Contains(tok.Notes[0], "not cached") {
		t.Errorf("count %d, notes %q", n, tok.Notes)
	}
}
