package llmapi

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func fill(frame, content string) []byte { return []byte(strings.ReplaceAll(frame, "@", content)) }

const contentFrame = `{"id":"r1","choices":[{"index":0,"delta":{"content":"@"},"finish_reason":null}]}`

type countingDecoder struct {
	chatFrame
	parses int
}

func (c *countingDecoder) decode(data []byte) (delta, error) {
	c.parses++
	return c.chatFrame.decode(data)
}

func TestPatternSavesParsing(t *testing.T) {
	inner := new(countingDecoder)
	p := &patternDecoder{decoder: inner, key: `"content":"`}
	for _, word := range []string{"one", " two", " três", "4", "}]"} {
		d, err := p.decode(fill(contentFrame, word))
		if err != nil || d.id != "r1" || d.content != word {
			t.Errorf("%q gave %+v, %v", word, d, err)
		}
	}
	equal(t, inner.parses, 2) // the first frame, and the trial of its pattern
}

func TestPatternGivesUpOnFramesThatAllDiffer(t *testing.T) {
	inner := new(countingDecoder)
	p := &patternDecoder{decoder: inner, key: `"content":"`}
	for n := range 20 {
		_, _ = p.decode(fill(strings.Replace(contentFrame, "r1", strings.Repeat("r", n), 1), "a"))
	}
	equal(t, inner.parses, 20+maxMisses)
}

// FuzzPatternAgreesWithEncodingJSON learns from a frame with one content, and then decodes it with another.
func FuzzPatternAgreesWithEncodingJSON(f *testing.F) {
	for _, frame := range []string{
		contentFrame,
		`{"content":"@","choices":[{"delta":{"content":"a"}}]}`,
		`{"choices":[{"delta":{"content":"@","content":"a"}}]}`,
		`{"choices":[{"index":1,"delta":{"content":"@"}},{"delta":{"content":"a"}}]}`,
		`{"choices":[{"delta":{"content":"@"}},{"delta":{"content":"?"}}]}`,
		`{"choices":[{"delta":{"content":"@","reasoning":"r"}}]}`,
		`{"choices":[{"delta":{"content":"@"}}],"usage":{"completion_tokens":2}}`,
		`{"choices":[{"delta":{"content":"@"}}],"error":"gone"}`,
	} {
		for _, second := range []string{"b", "", "é", "\xc3", `\n`, `\`, `\u0062`, "\t", `b","reasoning":"c`} {
			f.Add(frame, "a", second)
		}
	}
	f.Fuzz(func(t *testing.T, frame, first, second string) {
		p := chat{}.newDecoder().(*patternDecoder)
		taught, data := fill(frame, first), fill(frame, second)
		_, _ = p.decode(taught)
		content, framed := p.between(data)
		got, err := p.decode(data)
		want, wantErr := new(chatFrame).decode(data)
		if (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gave %+v, %v; parsed, it gives %+v, %v", data, got, err, want, wantErr)
		}
		var standard chatFrame
		if !framed || !isLiteral(content) || !utf8.Valid(taught) || json.Unmarshal(taught, new(chatFrame)) != nil {
			return
		}
		if err := json.Unmarshal(data, &standard); err != nil {
			t.Fatalf("%s matched, but encoding/json says %v", data, err)
		}
		var d delta
		for _, choice := range standard.Choices {
			if choice.Index == 0 && !choice.Delta.addTo(&d) {
				choice.Message.addTo(&d)
			}
		}
		equal(t, got.content, d.content)
	})
}

const (
	completionText = `{"id":"c","choices":[{"text":"@","index":0,"finish_reason":null}]}`
	responseText   = `{"type":"response.output_text.delta","sequence_number":7,"item_id":"i","delta":"@"}`
	messageText    = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"@"}}`
)

func TestChunksOfEveryAPIAllocateNothing(t *testing.T) {
	for api, frame := range map[*API]string{Chat: contentFrame, Completions: completionText, Responses: responseText, Messages: messageText} {
		d := api.newDecoder()
		_, err := d.decode(fill(frame, "first"))
		equal(t, err, nil)
		next := fill(strings.Replace(frame, ":7,", ":12,", 1), " next")
		allocations := testing.AllocsPerRun(10, func() {
			if got, _ := d.decode(next); got.content != " next" {
				t.Errorf("%s: got %+v", api.Name, got)
			}
		})
		equal(t, allocations, 0)
	}
}
