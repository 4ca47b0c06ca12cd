package schedule

import "testing"

func TestOnlyTheFirstTurnOfAResumedChildIsWarmup(t *testing.T) {
	w := newWarmup(Config{WarmupSessions: 1})
	for _, c := range []struct {
		played, sent int
		want         bool
	}{{0, 1, false}, {2, 1, true}, {2, 2, false}} {
		child := &Session{Sent: c.sent, links: links{Parent: new(Session)}}
		child.Played = c.played
		if got := w.covers(child, 0); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
