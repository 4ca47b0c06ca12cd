// Package replaytest holds the traffic and the verdict of the round trip, in which traffic is logged and then
// replayed on a fresh server. The simulator's test and those of real servers share it.
package replaytest

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A Request is a user's next message. The client adds it to the history that it keeps for the session.
type Request struct {
	Session   int    `json:"session"` // never sent
	System    string `json:"system"`
	Text      string `json:"text"`
	MaxTokens int    `json:"max_tokens"`
	Stream    bool   `json:"stream"`
}

// Traffic returns 20 requests of six interleaved sessions, in the order of sending.
// Four sessions share a system prompt, one has another, and one has none.
func Traffic() []Request {
	random := rand.New(rand.NewPCG(1, 3))
	words := strings.Fields(`the order was sent to a wrong address and I would like my money back before Friday
		please check whether our account has any open invoice, then explain each charge. Why is it late? 42`)
	text := func(length int) string {
		chosen := make([]string, length)
		for i := range chosen {
			chosen[i] = words[random.IntN(len(words))]
		}
		return strings.Join(chosen, " ")
	}
	shared := text(300)
	sessions := []struct {
		system string
		turns  int
	}{{shared, 5}, {shared, 3}, {"", 4}, {shared, 1}, {text(120), 3}, {shared, 4}}

	var requests []Request
	for turn := range 5 {
		for i, s := range sessions {
			if turn < s.turns {
				requests = append(requests, Request{
					Session: i, System: s.system, Text: text(20 + random.IntN(150)),
					MaxTokens: 10 + random.IntN(30), Stream: (i/2+turn)%2 == 0,
				})
			}
		}
	}
	return requests
}

// Usage is what a server counted for one request.
type Usage struct {
	Session int `json:"session"` // from 0, in the order of the sessions' starts
	Prompt  int `json:"prompt_tokens"`
	Cached  int `json:"cached_tokens"`
	Output  int `json:"output_tokens"`
}

// Check compares the run in folder with the usage that the original client was told. The sessions, turns and
// reply lengths must be the same, each prompt within 5% of its length, and the cache hit share within 5 points.
func Check(t *testing.T, original []Usage, folder string) {
	t.Helper()
	replayed := readRun(t, folder)
	want, got := bySession(original), bySession(replayed)
	if !slices.EqualFunc(got, want, func(a, b []Usage) bool { return len(a) == len(b) }) {
		t.Fatalf("the sessions differ:\ngot  %v\nwant %v", got, want)
	}
	var worst float64
	for session := range want {
		for turn, w := range want[session] {
			g := got[session][turn]
			off := 100 * math.Abs(float64(g.Prompt-w.Prompt)) / float64(w.Prompt)
			if off > 5 || g.Output != w.Output {
				t.Errorf("turn %d: got %+v, want %+v", turn+1, g, w)
			}
			worst = max(worst, off)
		}
	}
	before, after := hitShare(original), hitShare(replayed)
	if before == 0 || math.Abs(after-before) > 5 {
		t.Errorf("the cache hit shares differ, or are 0:\ngot  %v\nwant %v", got, want)
	}
	t.Logf("%d sessions, %d turns; worst prompt off by %.1f%%; cache hit share %.1f%%, replayed %.1f%%",
		len(want), len(original), worst, before, after)
}

func readRun(t *testing.T, folder string) (turns []Usage) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder, "turns.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var u Usage
		if err := json.Unmarshal([]byte(line), &u); err != nil {
			t.Fatal(err)
		}
		turns = append(turns, u)
	}
	return turns
}

func bySession(turns []Usage) (sessions [][]Usage) {
	for _, u := range turns {
		for len(sessions) <= u.Session {
			sessions = append(sessions, nil)
		}
		sessions[u.Session] = append(sessions[u.Session], u)
	}
	return sessions
}

// hitShare is the percentage of prompt tokens that came from the cache.
func hitShare(turns []Usage) float64 {
	var cached, prompt int
	for _, u := range turns {
		cached, prompt = cached+u.Cached, prompt+u.Prompt
	}
	return 100 * float64(cached) / float64(prompt)
}
