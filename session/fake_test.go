package session_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/session"
)

// fakeServer answers a turn after Output milliseconds, and keeps its own log of what it saw.
type fakeServer struct {
	start time.Time
	fail  func(id string, turn int) session.Kind // "" is no failure

	mu          sync.Mutex
	live, peak  int
	sent, ended map[string][]time.Duration // by session, from the start
}

func newFakeServer() *fakeServer {
	return &fakeServer{start: time.Now(), sent: map[string][]time.Duration{}, ended: map[string][]time.Duration{}}
}

func (f *fakeServer) Open(id string) session.Conversation {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.live++
	f.peak = max(f.peak, f.live)
	return &fakeConversation{server: f, id: id}
}

type fakeConversation struct {
	server *fakeServer
	id     string
	turn   int
	takes  time.Duration
}

func (c *fakeConversation) Prepare(t dataset.Turn) error {
	c.turn++
	c.takes = time.Duration(t.Output) * time.Millisecond
	return nil
}

func (c *fakeConversation) Send(ctx context.Context) session.Result {
	f := c.server
	res := session.Result{Sent: time.Now()}
	f.mu.Lock()
	f.sent[c.id] = append(f.sent[c.id], time.Since(f.start))
	f.mu.Unlock()
	select {
	case <-time.After(c.takes):
		if f.fail != nil && f.fail(c.id, c.turn) != "" {
			res.Error = &session.Failure{Kind: f.fail(c.id, c.turn), Message: "no luck"}
		}
	case <-ctx.Done():
		res.Error = &session.Failure{Kind: session.KindStreamCut}
	}
	res.Ended = time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended[c.id] = append(f.ended[c.id], time.Since(f.start))
	return res
}

func (c *fakeConversation) Close() {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.server.live--
}

// chat makes a session whose replies take replyMS, with a later turn for each think time.
func chat(id string, replyMS int, thinks ...time.Duration) dataset.Session {
	s := dataset.Session{ID: id, Turns: []dataset.Turn{{Output: replyMS}}}
	for _, think := range thinks {
		s.Turns = append(s.Turns, dataset.Turn{Output: replyMS, Think: &think})
	}
	return s
}

// chats makes n such sessions, named by their ordinals.
func chats(n, replyMS int, thinks ...time.Duration) dataset.Sessions {
	var all dataset.Sessions
	for i := range n {
		all = append(all, chat(strconv.Itoa(i), replyMS, thinks...))
	}
	return all
}

func collect(ctx context.Context, src dataset.Source, load session.Load, f *fakeServer) ([]session.Record, error) {
	var records []session.Record
	err := session.Run(ctx, src, load, f, func(r session.Record) error {
		records = append(records, r)
		return nil
	})
	return records, err
}

func mustRun(t *testing.T, src dataset.Source, load session.Load, f *fakeServer) []session.Record {
	t.Helper()
	records, err := collect(t.Context(), src, load, f)
	if err != nil {
		t.Fatal(err)
	}
	return records
}

// wantSent checks when the server saw the turns of a session, in milliseconds.
func (f *fakeServer) wantSent(t *testing.T, id string, want ...int) {
	t.Helper()
	got := f.sent[id]
	same := len(got) == len(want)
	for i := 0; same && i < len(want); i++ {
		same = got[i] == time.Duration(want[i])*time.Millisecond
	}
	if !same {
		t.Errorf("session %s was sent at %v, want %v ms", id, got, want)
	}
}

func countByStatus(records []session.Record) map[session.Status]int {
	counts := map[session.Status]int{}
	for _, r := range records {
		counts[r.Status]++
	}
	return counts
}
