package session_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/sim"
	"example.com/parley/session"
	"example.com/parley/session/endpoint"
)

// randomTree returns a task in which each turn's text names its session and its number.
func randomTree(rng *rand.Rand, id string, depth int, forks bool) dataset.Session {
	s := dataset.Session{ID: id, Fork: forks && depth > 0 && rng.IntN(2) == 0}
	var spawned []string
	for n := range 1 + rng.IntN(3) {
		turn := dataset.Turn{
			Input:  []dataset.Message{{Role: "user", Parts: []dataset.Part{{Text: turnName(id, n)}}}},
			Output: 2 + rng.IntN(9), Think: new(time.Duration(rng.IntN(20)) * time.Millisecond),
		}
		for _, child := range spawned {
			if rng.IntN(2) == 0 {
				turn.Await = append(turn.Await, child)
			}
		}
		for range rng.IntN(4 - depth) {
			child := randomTree(rng, id+"."+strconv.Itoa(len(spawned)), depth+1, forks)
			turn.Spawn, spawned = append(turn.Spawn, child), append(spawned, child.ID)
		}
		s.Turns = append(s.Turns, turn)
	}
	return s
}

func turnName(id string, n int) string { return fmt.Sprintf("%s/%d", id, n) }

// span is when a server saw a request, and when it ended its reply.
type span struct{ from, to time.Duration }

// walkTree passes check each turn with the time that it was due, going by the ends in the server's log.
// It returns the ends of the session and of all that it spawned.
func walkTree(s dataset.Session, start time.Duration, log func(id string, n int) span, check func(id string, n int, due time.Duration)) (end, taskEnd time.Duration) {
	ends := map[string]time.Duration{}
	end = start
	for n, turn := range s.Turns {
		for _, child := range turn.Await {
			end = max(end, ends[child])
		}
		check(s.ID, n, end+*turn.Think)
		end = log(s.ID, n).to
		for _, child := range turn.Spawn {
			childEnd, treeEnd := walkTree(child, end, log, check)
			ends[child.ID], taskEnd = childEnd, max(taskEnd, treeEnd)
		}
	}
	return end, max(taskEnd, end)
}

func TestRandomTreesKeepTheirGapsExactly(t *testing.T) {
	for seed := range uint64(50) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			src := dataset.Sessions{randomTree(rng, "a", 0, false), randomTree(rng, "b", 0, false)}
			f := newFakeServer()
			records := mustRun(t, src, session.Load{Concurrency: 1}, f)
			var start time.Duration
			turns := 0
			for _, root := range src {
				_, start = walkTree(root, start,
					func(id string, n int) span { return span{f.sent[id][n], f.ended[id][n]} },
					func(id string, n int, due time.Duration) {
						if turns++; f.sent[id][n] != due {
							t.Errorf("seed %d: %s was sent at %v, want %v", seed, turnName(id, n), f.sent[id][n], due)
						}
					})
			}
			if len(records) != turns || f.live != 0 {
				t.Errorf("seed %d: %d records of %d turns, and %d sessions left open", seed, len(records), turns, f.live)
			}
		})
	}
}

type message struct{ Role, Content string }

// loggedRequest is a line of loggingServer's log.
type loggedRequest struct {
	span
	session, parent string // the headers
	messages        []message
}

// loggingServer is the simulator with a log of its requests, by the text of their last message.
type loggingServer struct {
	http.Handler
	start time.Time
	mu    sync.Mutex
	log   map[string]*loggedRequest
}

func (s *loggingServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	entry := &loggedRequest{session: r.Header.Get("X-Session-ID"), parent: r.Header.Get("X-Parent-Session-ID")}
	entry.from = time.Since(s.start)
	body, _ := io.ReadAll(r.Body)
	var request struct{ Messages []message }
	if json.Unmarshal(body, &request) != nil {
		return
	}
	entry.messages, r.Body = request.Messages, io.NopCloser(bytes.NewReader(body))
	s.mu.Lock()
	s.log[entry.messages[len(entry.messages)-1].Content] = entry
	s.mu.Unlock()
	s.Handler.ServeHTTP(timedWriter{w, func() { entry.to = time.Since(s.start) }}, r)
}

type timedWriter struct {
	http.ResponseWriter
	beforeWrite func()
}

func (w timedWriter) Write(p []byte) (int, error) { w.beforeWrite(); return w.ResponseWriter.Write(p) }
func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// In real time only the lower bound of a gap holds on every machine.
func TestRandomTreesAgainstTheSimulator(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			config := sim.Default()
			logger := &loggingServer{Handler: sim.New(config), start: time.Now(), log: map[string]*loggedRequest{}}
			server := httptest.NewServer(logger)
			defer server.Close()
			client, err := endpoint.New(endpoint.Config{URLs: []string{server.URL}, Models: []string{config.Model}, KeepText: true})
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			root := randomTree(rand.New(rand.NewPCG(seed, 1)), "a", 0, true)
			replies := map[string]string{}
			err = session.Run(t.Context(), dataset.Sessions{root}, session.Load{}, client, func(r session.Record) error {
				if r.Status != session.OK {
					return fmt.Errorf("%+v", r)
				}
				replies[turnName(r.SessionID, r.Turn-1)] = r.Text.Reply
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
			server.Close()

			logged := func(id string, n int) span { return logger.log[turnName(id, n)].span }
			walkTree(root, 0, logged, func(id string, n int, due time.Duration) {
				if sent := logged(id, n).from; sent < due {
					t.Errorf("%s arrived at %v, before %v", turnName(id, n), sent, due)
				}
			})
			checkRequests(t, root, "", nil, logger.log, replies)
		})
	}
}

// checkRequests compares each request's headers and messages with what its session and its ancestors said.
func checkRequests(t *testing.T, s dataset.Session, parent string, history []message, log map[string]*loggedRequest, replies map[string]string) {
	if !s.Fork {
		history = nil
	}
	own := log[turnName(s.ID, 0)].session
	for n, turn := range s.Turns {
		name := turnName(s.ID, n)
		history = append(slices.Clip(history), message{"user", name})
		if got := log[name]; got.session != own || own == parent || got.parent != parent || !slices.Equal(got.messages, history) {
			t.Errorf("%s was %+v, want the session %q, the parent %q and %v", name, got, own, parent, history)
		}
		history = append(history, message{"assistant", replies[name]})
		for _, child := range turn.Spawn {
			checkRequests(t, child, own, history, log, replies)
		}
	}
}

// BenchmarkTask shows that time and memory follow a task's size, however wide or deep it is.
func BenchmarkTask(b *testing.B) {
	wide := func(n int) dataset.Session {
		s := chat("lead", 0, 0)
		s.Turns[0].Spawn = chats(n, 0)
		for _, child := range s.Turns[0].Spawn {
			s.Turns[1].Await = append(s.Turns[1].Await, child.ID)
		}
		return s
	}
	for _, c := range []struct {
		name string
		task dataset.Session
	}{{"wide=1000", wide(1000)}, {"wide=10000", wide(10_000)}, {"deep=100", chain(100)}, {"deep=1000", chain(1000)}} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := collect(b.Context(), dataset.Sessions{c.task}, session.Load{}, newFakeServer()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
