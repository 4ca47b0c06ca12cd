package wire

import (
	"testing"
	"time"
)

func TestMergedStampsShowTheStall(t *testing.T) {
	const ms = int64(time.Millisecond)
	for name, tc := range map[string]struct {
		beats  []int64
		merged bool
		want   time.Duration
	}{
		// The request left at 100 ms. At 500 ms a read finds data whose newest segment is 2 ms old.
		"idle, chunks sent together":  {[]int64{485, 495}, true, 2 * time.Millisecond},
		"stalled from 200 ms":         {[]int64{180, 190}, true, 300 * time.Millisecond},
		"the heartbeat woke first":    {[]int64{180, 190, 499}, true, 300 * time.Millisecond},
		"stalled before the request":  {[]int64{10}, true, 400 * time.Millisecond},
		"stalled, but the stamp held": {[]int64{180, 190}, false, 2 * time.Millisecond},
	} {
		p, w := new(heartbeat), new(Watch)
		p.last.Store(tc.beats[0] * ms)
		for _, beat := range tc.beats {
			p.beat(beat * ms)
		}
		w.sent.Store(100 * ms)
		w.note(500*ms, 2*ms, p.stalledSince(500*ms))
		if tc.merged {
			w.Merged()
		}
		if got, _ := w.Lag(); got != tc.want {
			t.Errorf("%s: lag %v, want %v", name, got, tc.want)
		}
	}
}

func TestALongStallShowsDespiteAFreshStamp(t *testing.T) {
	const ms = int64(time.Millisecond)
	p, w := new(heartbeat), new(Watch)
	p.last.Store(190 * ms) // the next beat was due at 200 ms
	w.sent.Store(100 * ms)
	w.note(6200*ms, 2*ms, p.stalledSince(6200*ms))
	if got, _ := w.Lag(); got != 6*time.Second {
		t.Errorf("lag %v, want 6s", got)
	}
}
