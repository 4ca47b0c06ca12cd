package session_test

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/session"
)

func TestDelaysAreCappedThenScaled(t *testing.T) {
	for name, tc := range map[string]struct {
		load session.Load
		want []int
	}{
		"as given":   {session.Load{}, []int{0, 1100, 3200}},
		"halved":     {session.Load{DelayRatio: new(0.5)}, []int{0, 600, 1700}},
		"no waiting": {session.Load{DelayRatio: new(0.0)}, []int{0, 100, 200}},
		"capped":     {session.Load{DelayRatio: new(2.0), MaxDelay: 1500 * time.Millisecond}, []int{0, 2100, 5200}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFakeServer()
				records := mustRun(t, dataset.Sessions{chat("a", 100, time.Second, 2*time.Second)}, tc.load, f)
				f.wantSent(t, "a", tc.want...)
				gap := float64(tc.want[2] - tc.want[1] - 100)
				if last := records[2]; *last.DelayMS != gap || *last.IdleMS != gap || *last.LagMS != 0 {
					t.Errorf("delay %v, idle %v, lag %v; want %v, %[4]v, 0", *last.DelayMS, *last.IdleMS, *last.LagMS, gap)
				}
				if records[0].DelayMS != nil || records[0].IdleMS != nil {
					t.Error("a first turn has no delay and no idle gap")
				}
			})
		})
	}
}

func TestSlotIsHeldWhileThinking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		mustRun(t, chats(2, 100, time.Hour), session.Load{Concurrency: 1}, f)
		f.wantSent(t, "1", 3_600_200, 7_200_300)
	})
}

func TestBurstIsPacedAndShowsAsLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		for _, r := range mustRun(t, chats(40, 100), session.Load{Concurrency: 40}, f) {
			if want := float64(r.Session / 16); *r.LagMS != want || *r.WaitMS != 0 {
				t.Errorf("session %d: lag %v, wait %v; want %v, 0", r.Session, *r.LagMS, *r.WaitMS, want)
			}
		}
	})
}

func TestFailureSkipsTheRestAndRestsTheSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		f.fail = func(_ string, turn int) session.Kind {
			return map[int]session.Kind{2: session.KindRateLimited}[turn]
		}
		records := mustRun(t, chats(2, 100, 0, 0, 0), session.Load{Concurrency: 1}, f)
		f.wantSent(t, "1", 1200, 1300)
		want := map[session.Status]int{session.OK: 2, session.Failed: 2, session.Skipped: 4}
		if got := countByStatus(records); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if took := time.Since(f.start); took != 1400*time.Millisecond {
			t.Errorf("the run took %v: the last rest must not hold it up", took)
		}
	})
}

func TestCancelPlansOnlyStartedSessions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		src := dataset.Sessions{chat("streaming", 5000, 0), chat("thinking", 10, time.Hour), chat("waiting", 10)}
		records, err := collect(ctx, src, session.Load{Concurrency: 2}, newFakeServer())
		want := map[session.Status]int{session.OK: 1, session.Cancelled: 1, session.Skipped: 2}
		if got := countByStatus(records); !errors.Is(err, context.DeadlineExceeded) || !maps.Equal(got, want) {
			t.Errorf("got %v and %v, want %v and the context's error", got, err, want)
		}
	})
}

func TestEmitErrorEndsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, full := newFakeServer(), errors.New("disk full")
		err := session.Run(t.Context(), chats(9, 10), session.Load{Concurrency: 1}, f, func(session.Record) error { return full })
		if !errors.Is(err, full) || len(f.sent) != 1 {
			t.Errorf("got %v after %d sessions, want the error after 1", err, len(f.sent))
		}
	})
}

func TestRandomDatasetsKeepCapOrderAndDelays(t *testing.T) {
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			var src dataset.Sessions
			planned := 0
			for i := range 1 + rng.IntN(60) {
				thinks := make([]time.Duration, rng.IntN(6))
				for n := range thinks {
					thinks[n] = time.Duration(rng.IntN(600)) * time.Second
				}
				src = append(src, chat(strconv.Itoa(i), 10+rng.IntN(5000), thinks...))
				planned += len(thinks) + 1
			}
			limit, quarters := 1+rng.IntN(40), rng.IntN(9)
			f := newFakeServer()
			records := mustRun(t, src, session.Load{Concurrency: limit, DelayRatio: new(float64(quarters) / 4)}, f)

			if ok := countByStatus(records)[session.OK]; ok != planned || len(records) != planned {
				t.Fatalf("seed %d: %d ok of %d records, want %d", seed, ok, len(records), planned)
			}
			if f.peak != min(limit, len(src)) || f.live != 0 {
				t.Errorf("seed %d: peak %d under a cap of %d with %d sessions; %d left open", seed, f.peak, limit, len(src), f.live)
			}
			for i, s := range src {
				sent := f.sent[s.ID]
				if i > 0 && sent[0] < f.sent[src[i-1].ID][0] {
					t.Errorf("seed %d: session %d started out of order", seed, i)
				}
				for n := 1; n < len(sent); n++ {
					want := time.Duration(s.Turns[n].Output)*time.Millisecond + *s.Turns[n].Think*time.Duration(quarters)/4
					if got := sent[n] - sent[n-1]; got != want {
						t.Errorf("seed %d: session %d, turn %d came %v after the last, want %v", seed, i, n+1, got, want)
					}
				}
			}
		})
	}
}

func TestRampOpensSlotsEvenly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		records := mustRun(t, chats(6, 2500), session.Load{Concurrency: 4, RampUp: 4 * time.Second}, f)
		// Slots open at 0, 1, 2 and 3 s, and the first two come free again at 2.5 and 3.5 s.
		for i, at := range []int{0, 1000, 2000, 2500, 3000, 3500} {
			f.wantSent(t, strconv.Itoa(i), at)
		}
		for _, r := range records {
			if *r.LagMS != 0 || *r.WaitMS != 0 {
				t.Errorf("session %d: the ramp shows as lag %v or wait %v", r.Session, *r.LagMS, *r.WaitMS)
			}
		}
	})
}

func TestDeadServerEndsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		f.fail = func(id string, _ int) session.Kind {
			return cmp.Or(map[string]session.Kind{"5": session.KindHTTP}[id], session.KindConnect)
		}
		// Session n fails at n seconds. Session 5 got an answer, so the 10 s count from session 6.
		records, err := collect(t.Context(), chats(100, 0), session.Load{Concurrency: 1}, f)
		if err == nil || !strings.Contains(err.Error(), "down") || len(records) != 17 {
			t.Errorf("got %v after %d turns, want to give up after 17", err, len(records))
		}
	})
}

// fullServer refuses connections, but a reply arrives from it until the given time.
type fullServer struct {
	*fakeServer
	streamsFor time.Duration
}

func (f fullServer) Received() int64 { return int64(min(time.Since(f.start), f.streamsFor)) }

func TestArrivingTokensShowThatTheServerIsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		f.fail = func(string, int) session.Kind { return session.KindConnect }
		err := session.Run(t.Context(), chats(100, 0), session.Load{Concurrency: 1}, fullServer{f, 30 * time.Second},
			func(session.Record) error { return nil })
		if took := time.Since(f.start); err == nil || took != 40*time.Second {
			t.Errorf("got %v after %v, want to give up 10 s after the last token", err, took)
		}
	})
}
