package session_test

import (
	"context"
	"maps"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/session"
)

// team is a lead whose first turn spawns a and b, and whose second awaits those named. Its replies take 100 ms,
// and it thinks for 50 ms. a takes 300 ms, and b thinks for 20 ms and then has two turns of 500 ms.
func team(await ...string) dataset.Session {
	lead, b := chat("lead", 100, 50*time.Millisecond), chat("b", 500, 0)
	b.Turns[0].Think = new(20 * time.Millisecond)
	lead.Turns[0].Spawn, lead.Turns[1].Await = []dataset.Session{chat("a", 300), b}, await
	return lead
}

func statuses(records []session.Record) map[string]session.Status {
	all := map[string]session.Status{}
	for _, r := range records {
		all[r.SessionID+strconv.Itoa(r.Turn)] += r.Status // A turn that is counted twice shows as "okok".
	}
	return all
}

func TestThinkTimeCountsFromTheLastAwaitedChild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		records := mustRun(t, dataset.Sessions{team("a", "b"), chat("next", 10)}, session.Load{Concurrency: 1}, f)
		f.wantSent(t, "a", 100)
		f.wantSent(t, "b", 120, 620)
		f.wantSent(t, "lead", 0, 1170)
		f.wantSent(t, "next", 1270)
		first, a, last := records[0], records[1], records[4]
		if first.TaskTurns != 5 || a.ParentID != "lead" || a.ParentTurn != 1 || a.Session != 0 || a.Turn != 1 || a.TaskTurns != 0 {
			t.Errorf("the first records are %+v and %+v", first, a)
		}
		if last.AwaitedID != "b" || *last.DelayMS != 50 || *last.IdleMS != 1070 || *last.LagMS != 0 {
			t.Errorf("awaited %q, delay %v, idle %v, lag %v; want b, 50, 1070, 0", last.AwaitedID, *last.DelayMS, *last.IdleMS, *last.LagMS)
		}
	})
}

func TestBackgroundChildHoldsTheSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		mustRun(t, dataset.Sessions{team("a"), chat("next", 10)}, session.Load{Concurrency: 1}, f)
		f.wantSent(t, "lead", 0, 450)
		f.wantSent(t, "next", 1120)
	})
}

func TestEveryTurnOfATaskThatEndsEarlyIsCountedOnce(t *testing.T) {
	const ok, failed, cancelled, skipped = session.OK, session.Failed, session.Cancelled, session.Skipped
	type want = map[string]session.Status
	for name, c := range map[string]struct {
		fails            string
		cancel, duration time.Duration
		want             want
	}{
		"an awaited child fails":   {fails: "b", want: want{"lead1": ok, "a1": ok, "b1": failed, "b2": skipped, "lead2": skipped}},
		"a background child fails": {fails: "a", want: want{"lead1": ok, "a1": failed, "b1": ok, "b2": ok, "lead2": ok}},
		"the spawning turn fails":  {fails: "lead", want: want{"lead1": failed, "a1": skipped, "b1": skipped, "b2": skipped, "lead2": skipped}},
		"cancelled":                {cancel: 500 * time.Millisecond, want: want{"lead1": ok, "a1": ok, "b1": cancelled, "b2": skipped, "lead2": skipped}},
		"the duration is over":     {duration: 500 * time.Millisecond, want: want{"lead1": ok, "a1": ok, "b1": ok}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				if c.cancel > 0 {
					time.AfterFunc(c.cancel, cancel)
				}
				f := newFakeServer()
				f.fail = func(id string, _ int) session.Kind { return map[string]session.Kind{c.fails: session.KindHTTP}[id] }
				records, _ := collect(ctx, dataset.Sessions{team("b")}, session.Load{Duration: c.duration}, f)
				if got := statuses(records); !maps.Equal(got, c.want) || f.live != 0 {
					t.Errorf("got %v with %d left open, want %v", got, f.live, c.want)
				}
			})
		})
	}
}

// chain returns a task in which each session, named by its depth, spawns and awaits the next.
func chain(depth int) dataset.Session {
	s := chat(strconv.Itoa(depth), 0)
	for depth--; depth >= 0; depth-- {
		parent := chat(strconv.Itoa(depth), 0, 0)
		parent.Turns[0].Spawn, parent.Turns[1].Await = []dataset.Session{s}, []string{s.ID}
		s = parent
	}
	return s
}

func TestFailurePassesUpAChainOfAwaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeServer()
		f.fail = func(id string, _ int) session.Kind { return map[string]session.Kind{"100": session.KindHTTP}[id] }
		want := map[session.Status]int{session.OK: 100, session.Failed: 1, session.Skipped: 100}
		if got := countByStatus(mustRun(t, dataset.Sessions{chain(100)}, session.Load{}, f)); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestLinksThatCannotBePlayedEndTheRun(t *testing.T) {
	fork := team("a")
	fork.Turns[0].Spawn[0].Fork = true
	for want, s := range map[string]dataset.Session{`awaits "c"`: team("c"), `"a" is a fork`: fork} {
		synctest.Test(t, func(t *testing.T) {
			records, err := collect(t.Context(), dataset.Sessions{s}, session.Load{}, newFakeServer())
			if err == nil || !strings.Contains(err.Error(), want) || len(records) != 5 {
				t.Errorf("got %v and %d records, want %s and 5", err, len(records), want)
			}
		})
	}
}
