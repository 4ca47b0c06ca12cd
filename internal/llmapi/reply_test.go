package llmapi

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"example.com/parley/internal/sse"
	"example.com/parley/internal/tokens"
)

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

const (
	stop = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	done = "data: [DONE]\n\n"
)

func frame(delta string) string { return `data: {"id":"r1","choices":[{"delta":` + delta + "}]}\n\n" }
func say(text string) string    { return frame(`{"content":"` + text + `"}`) }

func used(prompt, output int) string {
	return fmt.Sprintf(`data: {"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\n", prompt, output)
}

func parse(body io.Reader) (*Reply, Kind) {
	lines := sse.NewReader(body)
	defer lines.Release()
	r := new(Reply)
	if f := r.Read(Chat, lines, time.Now); f != nil {
		return r, f.Kind
	}
	return r, ""
}

var bodies = map[string]struct {
	body, content string
	chunks        int
	kind          Kind
}{
	"plain":              {say("a") + say(" é😀") + stop + done, "a é😀", 2, ""},
	"empty frames":       {frame(`{"role":"assistant","content":null}`) + say("") + frame("null") + "data:\n\n" + say("a") + stop, "a", 1, ""},
	"no choices":         {say("a") + `data: {"choices":null}` + "\n\n" + say("b") + `data: {"choices":[{}]}` + "\n\n" + used(1, 1) + stop, "ab", 2, ""},
	"CRLF, no space":     {strings.NewReplacer("\n", "\r\n", "data: ", "data:").Replace("\uFEFF: ping\n\n" + say("a") + stop + done), "a", 1, ""},
	"CR alone":           {strings.ReplaceAll(say("a")+say("b")+stop+done, "\n", "\r"), "ab", 2, ""},
	"keep-alives":        {"event: ping\ndata: 2026-01-01 10:00:00\n\n" + say("a") + "data: : PROCESSING\n\ndata: \"ping\"\n\ndata: 17\n" + say("b") + stop, "ab", 2, ""},
	"thinking as a list": {frame(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm"}]}]}`) + frame(`{"content":[{"type":"thinking","thinking":"so"}]}`) + say("a") + stop, "a", 3, ""},
	"no blank lines":     {strings.TrimSpace(strings.ReplaceAll(say("a")+stop, "\n\n", "\n")), "a", 1, ""},
	"data in two":        {"data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"a\"}}]}\n\n" + stop, "a", 1, ""},
	"escapes":            {say(`\"\n\ud83d\ude00`) + stop, "\"\n😀", 1, ""},
	"reasoning":          {frame(`{"reasoning":"x"}`) + frame(`{"reasoning_content":"y"}`) + say("a") + stop, "a", 3, ""},
	"tool call":          {frame(`{"tool_calls":[{"function":{"name":"f"}}]}`) + frame(`{"tool_calls":[{"function":{"arguments":""}}]}`) + stop, "", 1, ""},
	"text with finish":   {`data: {"created":1.5,"choices":[{"delta":{"content":"a"},"finish_reason":"eos_token"}]}` + "\n\n", "a", 1, ""},
	"second choice":      {`data: {"choices":[{"index":1,"delta":{"content":"b"}}]}` + "\n\n" + say("a") + stop, "a", 1, ""},
	"empty reply":        {stop + done, "", 0, ""},
	"megabyte":           {say(strings.Repeat("a", 1<<20)) + stop, strings.Repeat("a", 1<<20), 1, ""},
	"whole":              {"\n{\n\"choices\":[{\"message\":{\"content\":\"a\"},\"finish_reason\":\"stop\"}]}", "a", 1, ""},
	"loose types":        {`data: {"id":7,"error":{},"choices":[{"delta":{"content":[{"type":"text","text":"a"}]}}],"usage":{"prompt_tokens":24.0}}` + "\n\n" + stop, "a", 1, ""},
	"whole, cut":         {`{"choices":[{"mess`, "", 0, kindStreamCut},
	"no finish":          {say("a") + done, "a", 1, kindStreamCut},
	"torn":               {say("a") + `data: {"choi`, "a", 1, kindStreamCut},
	"nothing":            {"", "", 0, kindStreamCut},
	"malformed":          {"data: {oops\n\n" + stop, "", 0, kindBadResponse},
	"end of a frame":     {say("a") + `data: tent":"b"}}]}` + "\n\n" + stop, "a", 1, kindBadResponse},
	"text as events":     {"data: Hello\n\n" + done, "", 0, kindBadResponse},
	"web page":           {"<html>log in", "", 0, kindBadResponse},
	"prose":              {"It works!\n", "", 0, kindBadResponse},
	"other JSON":         {`{"status":"up"}`, "", 0, kindBadResponse},
	"error":              {say("a") + `data: {"error":{"code":500,"message":"boom"}}` + "\n\n" + done, "a", 1, kindServerError},
	"flat error":         {`data: {"object":"error","message":"boom"}` + "\n\n", "", 0, kindServerError},
	"error event":        {"event: error\ndata: boom\n\n", "", 0, kindServerError},
	"Groq's error":       {`data: {"x_groq":{"error":"over capacity"}}` + "\n\n", "", 0, kindServerError},
	"abort":              {strings.Replace(stop, "stop", "abort", 1), "", 0, kindServerError},
	"overflow":           {`data: {"error":"inputs + max_new_tokens must be <= 9"}` + "\n\n", "", 0, kindContextOverflow},
}

func TestBodies(t *testing.T) {
	for name, c := range bodies {
		for _, body := range []io.Reader{strings.NewReader(c.body), iotest.OneByteReader(strings.NewReader(c.body))} {
			if r, kind := parse(body); kind != c.kind || string(r.Content) != c.content || r.Chunks != c.chunks {
				t.Errorf("%s: got %.20q in %d chunks, failure %q", name, r.Content, r.Chunks, kind)
			}
		}
	}
}

// FuzzBodyInPieces is best run with -fuzzminimizetime 10x, or shrinking a new input can take a minute.
func FuzzBodyInPieces(f *testing.F) {
	for _, c := range bodies {
		if len(c.body) < 1000 {
			f.Add(c.body)
		}
	}
	f.Fuzz(func(t *testing.T, body string) {
		a, kindA := parse(strings.NewReader(body))
		b, kindB := parse(iotest.OneByteReader(strings.NewReader(body)))
		if kindA != kindB || string(a.Content) != string(b.Content) {
			t.Errorf("at once %q, %q; in pieces %q, %q", a.Content, kindA, b.Content, kindB)
		}
	})
}

// FuzzTextSurvives checks the decoder against encoding/json.
func FuzzTextSurvives(f *testing.F) {
	for _, seed := range []string{`a`, `\ud83d\ude00`, `\"\\\/\b\u0000`, `é`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, escaped string) {
		var want string
		if !utf8.ValidString(escaped) || json.Unmarshal([]byte(`"`+escaped+`"`), &want) != nil {
			t.Skip()
		}
		if r, kind := parse(strings.NewReader(say(escaped) + stop)); kind != "" || string(r.Content) != want {
			t.Errorf("got %q and failure %q, want %q", r.Content, kind, want)
		}
	})
}

func TestUsageOnAnyFrame(t *testing.T) {
	const counts = `{"prompt_tokens":7,"completion_tokens":3,"prompt_tokens_details":null}`
	for _, body := range []string{
		used(7, 3) + say("a") + stop,
		used(7, 1) + say("a") + used(7, 3) + stop + used(0, 0),
		say("a") + `data: {"choices":[{"finish_reason":"stop"}],"usage":` + counts + "}\n\n",
		say("a") + stop + `data: {"choices":null,"created":1.5,"usage":` + counts + "}\n\n",
		say("a") + stop + `data: {"usage":null,"x_groq":{"usage":` + counts + "}}\n\n",
	} {
		r, kind := parse(strings.NewReader(body))
		equal(t, kind, "")
		equal(t, r.Usage, Usage{Prompt: 7, Output: 3})
	}
}

func TestStaleRunningUsageIsIgnored(t *testing.T) {
	r, _ := parse(strings.NewReader(say("a") + used(9, 1) + say(" b") + say(" c") + stop))
	n := r.Count(tokens.Count)
	equal(t, n.Total, 3)
	equal(t, n.Estimated, true)
}

func TestStreamedReasoningIsNotResent(t *testing.T) {
	r, _ := parse(strings.NewReader(frame(`{"reasoning":"one two three"}`) + say("four") + stop + used(9, 8) + used(0, 0)))
	n := r.Count(tokens.Count)
	equal(t, [...]int{n.Total, n.streamed, *n.Reasoning, n.Content}, [...]int{8, 8, 6, 2})
}
