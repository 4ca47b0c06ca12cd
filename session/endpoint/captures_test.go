package endpoint

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"example.com/parley/dataset"
	"example.com/parley/session"
)

// TestCaptures replays recorded answers of real servers. Those of other APIs must not pass for chat.
// The package comment of test/real says how to record them again.
func TestCaptures(t *testing.T) {
	paths, err := filepath.Glob("testdata/captures/*.http")
	must(t, err)
	if len(paths) == 0 {
		t.Fatal("testdata/captures is empty")
	}
	failures := map[string]session.Kind{
		"llamaserver-inband-error": session.KindServerError, "llamaserver-overflow-stream": session.KindContextOverflow,
		"llamacpppython-overflow": session.KindContextOverflow, "llamacpppython-overflow-stream": session.KindStreamCut,
		"llamacpppython-interrupted": session.KindStreamCut, "llamaserver-metrics": session.KindBadResponse,
		"llamaserver-messages-stream": session.KindStreamCut, "llamaserver-responses-stream": session.KindStreamCut,
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".http")
		t.Run(name, func(t *testing.T) {
			c := replay(t, path, "")
			if strings.HasSuffix(name, "-models") {
				listed, f := c.listModels(t.Context(), c.targets[0])
				equal(t, f == nil && len(listed) > 0, true)
				return
			}
			cut, sent := name == "ollama-overflow-stream", 5
			if cut {
				sent = 6000
			}
			r := send(t, c, ask(dataset.Part{Tokens: sent}))
			equal(t, kindOf(r), failures[name])
			equal(t, r.Truncated, cut)
			if r.Error == nil && !strings.Contains(name, "-completions-") {
				equal(t, r.Text.Reply != "" && *r.OutputTokens > 0, true)
			}
		})
	}
}

func TestCapturesOfOtherAPIs(t *testing.T) {
	for name, want := range map[string]string{
		"llamaserver-completions": `" how on" length 4 2`, "ollama-completions": `" him was" length 15 2`,
		"llamaserver-responses": `" him was" stop 13 2`, "llamaserver-messages": `" him was" length 13 2`,
	} {
		t.Run(name, func(t *testing.T) {
			_, api, _ := strings.Cut(name, "-")
			r := play(t, replay(t, "testdata/captures/"+name+"-stream.http", api).Open("a"), ask(dataset.Part{Tokens: 2}))
			equal(t, fmt.Sprintf("%q %s %d %d", r.Text.Reply, r.FinishReason, *r.PromptTokens, *r.OutputTokens), want)
		})
	}
}

// replay returns a client of a server that gives every request the answer in a file.
func replay(t *testing.T, path, api string) *Client {
	raw, err := os.ReadFile(path)
	must(t, err)
	head, body, _ := strings.Cut(string(raw), "\r\n\r\n")
	status, err := strconv.Atoi(strings.Fields(head)[1])
	must(t, err)
	server := listen(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		write(w, body)
	})
	return connect(t, Config{URLs: []string{server.URL}, KeepText: true, API: api})
}
