package session_test

import (
	"maps"
	"reflect"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/session"
)

// playShards plays each shard from time 0, and returns when the servers saw each session, and how many were left queued.
func playShards(t *testing.T, src dataset.Source, load session.Load, count int) (sent map[string][]time.Duration, queued int) {
	sent = map[string][]time.Duration{}
	load.Queued = func(n int) { queued += n }
	for i := range max(count, 1) {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeServer()
			load.Shard = session.Shard{Index: i, Count: count}
			for _, r := range mustRun(t, src, load, f) {
				if _, twice := sent[r.SessionID]; twice || r.SessionID != strconv.Itoa(r.Session) {
					t.Errorf("shard %d: session %s has the ordinal %d; played before: %v", i, r.SessionID, r.Session, twice)
				}
			}
			maps.Copy(sent, f.sent)
		})
	}
	return sent, queued
}

func TestShardsKeepTheWholeSchedule(t *testing.T) {
	plain, timed := chats(41, 130, 700*time.Millisecond), chats(41, 130, time.Second)
	for i := range timed {
		timed[i].Turns[0].At = new(time.Duration(i*i) * time.Millisecond)
	}
	for name, c := range map[string]struct {
		src  dataset.Source
		load session.Load
	}{
		"slots that divide":       {plain, session.Load{Concurrency: 12}},
		"slots that do not":       {plain, session.Load{Concurrency: 5}},
		"fewer slots than shards": {plain, session.Load{Concurrency: 2}},
		"fewer sessions":          {plain[:2], session.Load{Concurrency: 8}},
		"ramp":                    {plain, session.Load{Concurrency: 7, RampUp: 700 * time.Millisecond}},
		"Poisson":                 {plain, session.Load{Rate: 9, Seed: 3}},
		"even":                    {plain, session.Load{Rate: 9, Even: true}},
		"Poisson for a time":      {plain, session.Load{Rate: 9, Seed: 3, Duration: 2 * time.Second}},
		"slots for a time":        {plain, session.Load{Concurrency: 5, Duration: 3 * time.Second}},
		"backlog":                 {plain, session.Load{Rate: 11, Even: true, Concurrency: 5, Duration: 3 * time.Second}},
		"timestamps":              {timed, session.Load{Speedup: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			want, wantQueued := playShards(t, c.src, c.load, 0)
			if len(want) < 2 || (name == "backlog") != (wantQueued > 0) {
				t.Fatalf("the whole run played %d sessions, and left %d", len(want), wantQueued)
			}
			for _, count := range []int{1, 3, 4} {
				if got, queued := playShards(t, c.src, c.load, count); !reflect.DeepEqual(got, want) || queued != wantQueued {
					t.Errorf("%d shards left %d queued and sent %v\nwant %d and %v", count, queued, got, wantQueued, want)
				}
			}
		})
	}
}

func TestShardOutOfRange(t *testing.T) {
	for _, shard := range []session.Shard{{Index: 2, Count: 2}, {Index: -1, Count: 2}, {Index: 1}, {Count: -1}} {
		if _, err := collect(t.Context(), chats(1, 0), session.Load{Shard: shard}, newFakeServer()); err == nil {
			t.Errorf("%+v was accepted", shard)
		}
	}
}
