package schedule

import (
	"slices"
	"testing"
	"time"

	"example.com/parley/dataset"
)

const ms = time.Millisecond

type sentTurn struct {
	ordinal     int
	sent, ended time.Duration
	Timing
}

// simulate drives a schedule in virtual time. The server says when a turn that is sent now will end.
func simulate(src dataset.Source, config Config, server func(now time.Duration) time.Duration) (turns []sentTurn) {
	config.Speedup, config.Shards = 1, 1
	config.Delay = func(think time.Duration) time.Duration { return think }
	config.Plays = func(int) bool { return true }
	type flight struct {
		session *Session
		sent    time.Duration
	}
	var inFlight timeQueue[flight]
	s := New(src, config)
	for now := time.Duration(0); !s.Done(); now = max(now, min(s.NextStart(now), s.NextDue(), inFlight.earliest())) {
		for inFlight.earliest() <= now {
			f := inFlight.pop()
			turns = append(turns, sentTurn{f.session.Ordinal, f.sent, now, s.Ended(f.session, f.sent, now, OK)})
			if f.session.Sent < len(f.session.Turns) {
				_ = s.Queue(f.session) // Nothing is awaited.
			} else {
				s.Finish(f.session, now)
			}
		}
		for session := s.Start(now); session != nil; session = s.Start(now) {
			_ = s.Queue(session)
		}
		for session, action := s.Next(now); session != nil; session, action = s.Next(now) {
			if action == Send {
				inFlight.push(server(now), flight{session, now})
			} else {
				s.Finish(session, now)
			}
		}
	}
	return turns
}

func requests(n int) dataset.Sessions {
	return slices.Repeat(dataset.Sessions{{Turns: []dataset.Turn{{}}}}, n)
}

func takes(d time.Duration) func(time.Duration) time.Duration {
	return func(now time.Duration) time.Duration { return now + d }
}

func TestMeasuringStartsUnderTheRunningLoad(t *testing.T) {
	// The server reads one prompt at a time in 50 ms, and then writes for a second.
	var free time.Duration
	server := func(now time.Duration) time.Duration {
		free = max(free, now) + 50*ms
		return free + time.Second
	}
	measured := 0
	for _, turn := range simulate(requests(16+64), Config{Concurrency: 16, WarmupRequests: 16}, server) {
		if turn.Warmup != (turn.ordinal < 16) {
			t.Errorf("request %d: warm-up is %v", turn.ordinal, turn.Warmup)
		}
		if !turn.Warmup {
			measured++
			if took := turn.ended - turn.sent; took != 1050*ms {
				t.Errorf("request %d took %v, so it queued", turn.ordinal, took)
			}
		}
	}
	if measured != 64 {
		t.Errorf("%d requests were measured, want 64", measured)
	}
}

func TestDurationCountsFromTheFirstMeasuredSession(t *testing.T) {
	config := Config{Concurrency: 1, WarmupRequests: 3, Warmup: 150 * ms, Duration: 350 * ms}
	var measured []time.Duration
	for _, turn := range simulate(requests(100), config, takes(100*ms)) {
		if !turn.Warmup {
			measured = append(measured, turn.sent)
		}
	}
	if want := []time.Duration{500 * ms, 600 * ms}; !slices.Equal(measured, want) {
		t.Errorf("measured turns were sent at %v, want %v", measured, want)
	}
}

func TestSpareSlotsWaitForAWarmServer(t *testing.T) {
	turns := simulate(requests(4), Config{Concurrency: 3, WarmupRequests: 1}, takes(100*ms))
	if len(turns) != 4 {
		t.Fatalf("%d turns, want 4", len(turns))
	}
	for _, turn := range turns[1:] {
		if turn.sent != 100*ms || turn.Due != 100*ms {
			t.Errorf("request %d was due at %v and sent at %v, want 100ms", turn.ordinal, turn.Due, turn.sent)
		}
	}
}
