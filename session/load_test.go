package session_test

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/session"
)

func TestArrivalsArePoissonWhateverTheServerDoes(t *testing.T) {
	const n = 4000
	starts := func(replyMS int) (at []time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeServer()
			mustRun(t, chats(n, replyMS), session.Load{Rate: 2, Seed: 1}, f)
			for i := range n {
				at = append(at, f.sent[strconv.Itoa(i)][0])
			}
		})
		return at
	}
	quick, slow := starts(1), starts(600_000)
	long := 0
	for i := 1; i < n; i++ {
		if quick[i] != slow[i] {
			t.Fatalf("session %d came at %v, but at %v on a slow server", i, quick[i], slow[i])
		}
		if quick[i]-quick[i-1] > 500*time.Millisecond {
			long++
		}
	}
	// Of exponential gaps, 1/e are longer than the mean.
	if mean, share := quick[n-1].Seconds()/n, float64(long)/n; math.Abs(mean-0.5) > 0.025 || math.Abs(share-1/math.E) > 0.025 {
		t.Errorf("gaps average %.3f s and %.3f are longer; want 0.5 and 0.368", mean, share)
	}
}

func timed(s dataset.Session, atMS ...int) dataset.Session {
	for n, at := range atMS {
		s.Turns[n].At = new(time.Duration(at) * time.Millisecond)
	}
	return s
}

func TestTurnIsDueAtTheLaterOfTimestampAndDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		src := dataset.Sessions{timed(chat("a", 100, time.Second, 4*time.Second), 0, 4000, 5000), timed(chat("b", 100), 3000)}
		for _, r := range mustRun(t, src, session.Load{Speedup: 2, DelayRatio: new(0.5)}, f) {
			if *r.LagMS != 0 || *r.WaitMS != 0 {
				t.Errorf("%s, turn %d: lag %v, wait %v", r.SessionID, r.Turn, *r.LagMS, *r.WaitMS)
			}
		}
		f.wantSent(t, "a", 0, 2000, 4100)
		f.wantSent(t, "b", 1500)
	})
}

func TestWaitForASlotIsNotLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := dataset.Sessions{timed(chat("a", 1000), 0), timed(chat("b", 1000, 0), 300), timed(chat("c", 10), 9000)}
		want := []float64{0, 700, 0, 0}
		for i, r := range mustRun(t, src, session.Load{Concurrency: 1}, newFakeServer()) {
			if *r.WaitMS != want[i] || *r.LagMS != 0 {
				t.Errorf("%s, turn %d: wait %v, lag %v; want %v, 0", r.SessionID, r.Turn, *r.WaitMS, *r.LagMS, want[i])
			}
		}
	})
}

func TestDurationAndWarmup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		src := dataset.Sessions{chat("busy", 400, 0, 0, 0, 0), chat("thinking", 10, time.Hour), chat("waiting", 10)}
		load := session.Load{Concurrency: 2, Duration: time.Second, Warmup: 401 * time.Millisecond}
		records := mustRun(t, src, load, f)
		f.wantSent(t, "busy", 0, 400, 800)
		f.wantSent(t, "waiting") // a session that thinks past the end keeps its slot
		if got := countByStatus(records); !maps.Equal(got, map[session.Status]int{session.OK: 4}) {
			t.Errorf("got %v, want the 4 turns that were sent, all ok", got)
		}
		for _, r := range records {
			if r.Warmup != (r.Turn < 3) {
				t.Errorf("%s, turn %d: warm-up is %v", r.SessionID, r.Turn, r.Warmup)
			}
		}
		if took := time.Since(f.start); took != 1200*time.Millisecond {
			t.Errorf("the run took %v, want 1.2s", took)
		}
	})
}

func TestStepRunsOnUntilItHasItsTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		src := chats(9, 100, 900*time.Millisecond)
		src[0].Played = 4
		records := mustRun(t, src, session.Load{Concurrency: 1, Duration: time.Second, MinTurns: 3, WarmupSessions: 1}, f)
		f.wantSent(t, "1", 1100, 2100)
		if first := records[0]; len(records) != 4 || first.Turn != 5 || !first.Resumed || !first.Warmup || first.IdleMS != nil {
			t.Errorf("got %d records, the first %+v; want 4, opening with a resumed turn 5 as warm-up", len(records), first)
		}
	})
}

func TestWarmupLastsUntilTheOpeningTurnsHaveEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		late := chat("late", 10)
		late.Turns[0].Think = new(time.Hour) // not due within the warm-up, so nobody waits for it
		src := dataset.Sessions{chat("cold", 2500, time.Hour), chat("quick", 400, slices.Repeat([]time.Duration{600 * time.Millisecond}, 9)...), late}
		records := mustRun(t, src, session.Load{Concurrency: 3, Warmup: time.Second, Duration: 3 * time.Second, WarmupSessions: 3}, f)
		f.wantSent(t, "quick", 0, 1000, 2000, 3000, 4000)
		for _, r := range records {
			if r.Warmup != (r.Turn <= 3) {
				t.Errorf("%s, turn %d: warm-up is %v", r.SessionID, r.Turn, r.Warmup)
			}
		}
		if took := time.Since(f.start); took != 4500*time.Millisecond {
			t.Errorf("the run took %v, want the 2.5s of the cold turn and 2s more", took)
		}
	})
}

func TestStepEndsThoughEveryTurnFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		f.fail = func(string, int) session.Kind { return session.KindTimeout }
		records := mustRun(t, chats(1000, 100, time.Hour), session.Load{Concurrency: 1, Duration: time.Second, MinTurns: 5, WarmupSessions: 1}, f)
		if failed := countByStatus(records)[session.Failed]; failed != 6 {
			t.Errorf("%d turns failed, want 1 of warm-up and 5 more", failed)
		}
	})
}

func TestSessionsStillQueuedAtTheDeadlineAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var src dataset.Sessions
		for i := range 10 {
			src = append(src, timed(chat(strconv.Itoa(i), 5000), 300*i))
		}
		queued := 0
		load := session.Load{Concurrency: 1, Duration: time.Second, Queued: func(n int) { queued = n }}
		if records := mustRun(t, src, load, newFakeServer()); len(records) != 1 || queued != 3 {
			t.Errorf("%d turns and %d queued; want 1, and the 3 due at 300, 600 and 900 ms", len(records), queued)
		}
	})
}

func TestEvenArrivalsWhateverTheServerDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		mustRun(t, chats(1000, 5000), session.Load{Rate: 8, Even: true}, f)
		for i := range 1000 {
			if at := f.sent[strconv.Itoa(i)][0]; at != time.Duration(i)*125*time.Millisecond {
				t.Fatalf("session %d came at %v", i, at)
			}
		}
	})
}
