package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/parley/report"
	"example.com/parley/session"
)

// witness is two servers, and what they were sent.
type witness struct {
	urls []string

	mu       sync.Mutex
	sessions map[string]string // by X-Session-ID: the server and the body of each request
	probes   []string
	requests map[string]int // by X-Request-ID
}

func newWitness(t *testing.T) *witness {
	w := &witness{sessions: map[string]string{}, requests: map[string]int{}}
	for _, name := range []string{"first", "second"} {
		handler := quickSim()
		server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				body, _ := io.ReadAll(r.Body)
				w.note(name, r.Header, string(body))
				r.Body = io.NopCloser(strings.NewReader(strings.Replace(string(body), `"other"`, `"simulated"`, 1)))
			}
			handler.ServeHTTP(out, r)
		}))
		t.Cleanup(server.Close)
		w.urls = append(w.urls, server.URL)
	}
	return w
}

func (w *witness) note(server string, header http.Header, body string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests[header.Get("X-Request-Id")]++
	if id := header.Get("X-Session-Id"); id != "" {
		w.sessions[id] += server + " " + body + "\n"
	} else {
		w.probes = append(w.probes, body)
	}
}

// play runs the commands at once, and returns the merged summary and its turns.
func (w *witness) play(t *testing.T, flags string, shards ...string) (*report.Summary, []string) {
	dir := t.TempDir()
	var running sync.WaitGroup
	for _, shard := range shards {
		args := append(strings.Fields("profile --salt s --osl 2 "+flags+" "+shard), "--artifact-dir", dir, "-u", w.urls[0], "-u", w.urls[1])
		running.Go(func() {
			var log bytes.Buffer
			if code := run(t.Context(), args, io.Discard, &log); code != 0 {
				t.Errorf("%s: exit %d: %s", shard, code, &log)
			}
		})
	}
	running.Wait()
	summary, err := report.Merge([]string{dir}, false)
	if err != nil {
		t.Fatal(err)
	}
	var turns []string
	if err := summary.EachRecord(func(r *session.Record) {
		turns = append(turns, fmt.Sprint(r.Session, " ", r.SessionID, " ", r.Turn, " ", r.Model, " ", r.Warmup))
	}); err != nil {
		t.Fatal(err)
	}
	slices.Sort(turns)
	return summary, turns
}

func TestShardsSendWhatOneProcessSends(t *testing.T) {
	file := filepath.Join(t.TempDir(), "trace.jsonl")
	var rows []byte
	for i := range 7 {
		rows = fmt.Appendf(rows, `{"session_id":"s%d","timestamp":%d,"text":"Question %[1]d"}`+"\n", i, 3*i)
	}
	if err := os.WriteFile(file, rows, 0o600); err != nil {
		t.Fatal(err)
	}
	const chats = "--num-sessions 13 --isl 9 --session-turns-mean 2 --session-turns-stddev 1 --num-prefix-prompts 2 "
	for name, flags := range map[string]string{
		"slots that do not divide": chats + "--session-concurrency 5 -m simulated other",
		"fewer slots than shards":  chats + "--session-concurrency 2 --warmup-request-count 3 -m simulated other",
		"ramp":                     chats + "--session-concurrency 6 --ramp-up 20ms",
		"Poisson":                  chats + "--session-rate 500 -m simulated other --model-selection-strategy random",
		"even, with warm-up":       "--isl 9 --request-rate 500 --request-count 11 --warmup-request-count 5 -m simulated other",
		"timestamps, looping":      "--input-file " + file + " --num-sessions 17 --warmup-request-count 3 -m simulated other",
		"fewer sessions":           "--input-file " + file + " --num-sessions 2 --session-concurrency 8 --mark-text",
	} {
		t.Run(name, func(t *testing.T) {
			one, many := newWitness(t), newWitness(t)
			whole, wantTurns := one.play(t, flags, "")
			merged, turns := many.play(t, flags, "--shard 0/4", "--shard 1/4", "--shard 2/4", "--shard 3/4")
			want, got := slices.Sorted(maps.Values(one.sessions)), slices.Sorted(maps.Values(many.sessions))
			if len(want) < 2 || !slices.Equal(got, want) {
				t.Errorf("the servers received\n%s\nwant\n%s", got, want)
			}
			if !slices.Equal(turns, wantTurns) || merged.Counts != whole.Counts || merged.Run.Digest != whole.Run.Digest {
				t.Errorf("recorded %q\nwant %q", turns, wantTurns)
			}
			if most := slices.Max(slices.Collect(maps.Values(many.requests))); most > 1 {
				t.Errorf("an X-Request-ID came %d times", most)
			}
			openings := map[string]bool{}
			for _, probe := range many.probes {
				var body struct{ Messages []struct{ Content string } }
				if err := json.Unmarshal([]byte(probe), &body); err != nil {
					t.Fatal(err)
				}
				opening, _, _ := strings.Cut(body.Messages[0].Content, " ")
				openings[opening] = true
				if strings.Contains(strings.Join(got, ""), opening) {
					t.Errorf("a session has %q, which opens a probe", opening)
				}
			}
			if len(openings) != 4*2 {
				t.Errorf("the probes of 4 shards to 2 servers have %d openings", len(openings))
			}
		})
	}
}

func TestShardGoesOnWithEstimatedWords(t *testing.T) {
	handler := quickSim()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > 500 { // only the probes that measure words are as long
			http.Error(w, "busy", http.StatusTooManyRequests)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	args := append(strings.Fields("profile --salt s --isl 5 --osl 1 --shard 0/2"), "-u", server.URL, "--artifact-dir", t.TempDir())
	var log bytes.Buffer
	if code := run(t.Context(), args, io.Discard, &log); code != 0 || !strings.Contains(log.String(), "estimates") {
		t.Errorf("exit %d: %s", code, &log)
	}
}
