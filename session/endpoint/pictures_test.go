package endpoint

import (
	"bytes"
	"encoding/base64"
	"image"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"example.com/parley/dataset"
)

func show(text string, pictures ...dataset.Picture) dataset.Turn {
	m := said("user", text, "")
	m.Pictures = pictures
	return dataset.Turn{Input: []dataset.Message{m}}
}

func TestPicturesInEachAPI(t *testing.T) {
	turn := show("look", dataset.Picture{Format: "jpeg", Data: "QUJD"})
	for api, want := range map[string]string{
		"chat":      `[{"type":"text","text":"look"},{"type":"image_url","image_url":{"url":"data:image/jpeg;base64,QUJD"}}]`,
		"responses": `[{"type":"input_text","text":"look"},{"type":"input_image","detail":"auto","image_url":"data:image/jpeg;base64,QUJD"}]`,
		"messages":  `[{"type":"text","text":"look"},{"type":"image","source":{"type":"base64","media_type":"image/jpeg","data":"QUJD"}}]`,
	} {
		mentions(t, string(lastBody(t, Config{API: api}, turn)), `"role":"user","content":`+want+"}]")
	}
	client := connect(t, Config{API: "completions", URLs: []string{listen(t, http.NotFound).URL}})
	if err := client.Check(t.Context(), dataset.Sessions{{ID: "a", Turns: []dataset.Turn{turn}}}); err == nil || !strings.Contains(err.Error(), "takes only text") {
		t.Errorf("completions: got %v", err)
	}
}

func TestMadeUpPicturesDifferAndAreResent(t *testing.T) {
	recipe := dataset.Picture{Format: "png", Width: 40, Height: 30}
	turn := show("look", recipe, recipe)
	sent := func(salt string, turns ...dataset.Turn) (pictures []string) {
		for _, match := range regexp.MustCompile(`"data":"([^"]+)"`).FindAllSubmatch(lastBody(t, Config{API: "messages", Salt: salt}, turns...), -1) {
			pictures = append(pictures, string(match[1]))
		}
		return pictures
	}
	first, second, rerun := sent("a", turn), sent("a", turn, turn), sent("b", turn, turn)
	equal(t, strings.Join(second[:2], " "), strings.Join(first, " "))
	distinct := map[string]bool{}
	for _, data := range append(second, rerun...) {
		distinct[data] = true
		file, err := base64.StdEncoding.DecodeString(data)
		must(t, err)
		img, _, err := image.Decode(bytes.NewReader(file))
		must(t, err)
		equal(t, img.Bounds(), image.Rect(0, 0, 40, 30))
	}
	equal(t, len(distinct), 8)
}

func TestPicturesThatTheServerDoesNotCount(t *testing.T) {
	for usage, uncounted := range map[string]bool{"": true, `,"usage":{"prompt_tokens":900,"completion_tokens":1}`: false} {
		server := listen(t, func(w http.ResponseWriter, _ *http.Request) {
			write(w, `{"choices":[{"message":{"content":"yes"},"finish_reason":"stop"}]`+usage+"}")
		})
		c := connect(t, Config{URLs: []string{server.URL}}).Open("a")
		for _, turn := range []dataset.Turn{show("look", dataset.Picture{Format: "png", Width: 9, Height: 9}), show("and?")} {
			r := play(t, c, turn)
			equal(t, r.PicturesUncounted, uncounted)
			equal(t, r.ReusableTokens == nil, uncounted)
			equal(t, r.Truncated && uncounted, false)
		}
		afresh := show("text alone")
		afresh.Reset = true
		equal(t, play(t, c, afresh).PicturesUncounted, false)
	}
}
