package endpoint

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/sse"
	"example.com/parley/internal/tokens"
)

func TestStampsMerged(t *testing.T) {
	const chunk = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	const finish = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	for chunks := 1; chunks <= 2; chunks++ {
		m := serve(t, Config{Models: []string{"m"}}, func(w http.ResponseWriter, _ request) {
			write(w, strings.Repeat(chunk, chunks)+finish)
		})
		equal(t, send(t, m.Client, ask()).StampsMerged, chunks == 2 || m.Clock() != "kernel")
	}
}

func TestTimings(t *testing.T) {
	x := &exchange{attempt: new(attempt), sent: time.Now()}
	const finish = `data: {"choices":[{"finish_reason":"stop"}],"usage":{"completion_tokens":25,"reasoning_tokens":20}}` + "\n\n"
	lines := sse.NewReader(strings.NewReader(say("") + say("a") + say(" b") + say(" c d e") + finish + done))
	defer lines.Release()
	arrivals := []time.Duration{5, 100, 110, 160, 170, 170}
	equal(t, x.reply.Read(llmapi.Chat, lines, func() time.Time {
		at := x.sent.Add(arrivals[0] * time.Millisecond)
		arrivals = arrivals[1:]
		return at
	}), nil)
	x.ended = x.reply.Ended
	r := x.timings()
	itl, _ := x.reply.ITL(x.reply.Count(tokens.Count), tokens.Count) // 5 tokens: the reasoning was hidden
	equal(t, [...]float64{*r.TTFTMS, *r.SecondTokenMS, *r.MaxGapMS, *r.LatencyMS, *r.EndMS, *itl}, [...]float64{100, 10, 50, 160, 170, 15})
}

func TestSessionTokenIsEchoedAndHidden(t *testing.T) {
	given := []string{"first-pod", "", "second-pod", "third-pod", ""}
	m := serve(t, Config{Models: []string{"m"}}, func(w http.ResponseWriter, q request) {
		token := given[0]
		if given = given[1:]; token != "" {
			w.Header().Set("x-session-token", token)
		}
		if token == "third-pod" {
			http.Error(w, q.http.Header.Get("x-session-token")+" became "+token, http.StatusBadGateway)
			return
		}
		write(w, stop)
	})
	conversation := m.Open("a")
	for range 3 {
		play(t, conversation, ask())
	}
	must(t, conversation.Prepare(ask()))
	if message := conversation.Send(t.Context()).Error.Message; !strings.Contains(message, "*** became ***") {
		t.Errorf("the error is %q", message)
	}
	play(t, m.Open("b"), ask())
	var sent []string
	for _, q := range m.seen() {
		sent = append(sent, q.http.Header.Get("x-session-token"))
	}
	equal(t, fmt.Sprintf("%q", sent), `["" "first-pod" "first-pod" "second-pod" ""]`)
}
