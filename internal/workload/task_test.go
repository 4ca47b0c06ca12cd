package workload

import (
	"slices"
	"testing"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/task"
)

// team has a lead that spawns a fresh child and a fork, and awaits both. With instant replies it takes 3 + 4 + 1 s.
func team() dataset.Session {
	turn := func(tokens int, key uint64, think time.Duration) dataset.Turn {
		return dataset.Turn{Input: user(dataset.Part{Tokens: tokens, Key: key}), Output: 10, Think: new(think * time.Second)}
	}
	lead := dataset.Session{ID: "lead", Turns: []dataset.Turn{turn(100, 0, 0), turn(20, 0, 1)}}
	lead.Turns[0].Spawn = []dataset.Session{
		{ID: "fresh", Turns: []dataset.Turn{turn(30, 7, 3), turn(5, 0, 4)}},
		{ID: "fork", Fork: true, Turns: []dataset.Turn{turn(200, 0, 2)}},
	}
	lead.Turns[1].Await = []string{"fresh", "fork"}
	return lead
}

func TestSurveySeesSubAgents(t *testing.T) {
	got, footprint := NewSample(dataset.Sessions{team()}, 0).Measure(t.Context(), func(d time.Duration) time.Duration { return d })
	want := Survey{
		Sessions: 1, SubAgents: 2, Turns: 5, Input: 355, Output: 50, LongestContext: 118 + 218, LongestTurn: 218, LongestOutput: 10,
		Delays: 5, Thinks: true, Thinking: 10 * time.Second, TaskThinking: 8 * time.Second, LongestTask: 8 * time.Second,
	}
	if got != want || footprint.Width != 3 {
		t.Errorf("got %+v and a width of %v, want %+v and 3", got, footprint.Width, want)
	}
}

func TestLoopGivesFreshChildrenNewWordsAndLeavesForks(t *testing.T) {
	src := dataset.Sessions{team()}
	children := Loop(src, 2, 0).At(1).Turns[0].Spawn
	if fresh := opening(children[0], 0); fresh[0].Key == 7 || opening(src[0].Turns[0].Spawn[0], 0)[0].Key != 7 {
		t.Errorf("the fresh child of pass 2 opens with %v: want new words, and the source as it was", fresh)
	}
	if fork := opening(children[1], 0); !slices.Equal(fork, []dataset.Part{{Tokens: 200}}) {
		t.Errorf("the fork's own input became %v", fork)
	}
}

func TestFirstTurnsAndWarmupCountChildren(t *testing.T) {
	src := Repeat(dataset.Sessions{team()}, 100, 0)
	for n := 1; n <= 16; n++ {
		if got := Measure(t.Context(), FirstTurns(src, n, 1), time.Duration.Abs).Turns; got != n {
			t.Errorf("the first %d turns are %d", n, got)
		}
	}
	if got := task.Turns(Warmup(src, 1).At(0)); got != 1 {
		t.Errorf("a warm-up request has %d turns", got)
	}
}

func TestGapsOfATaskBecomeThinkTimes(t *testing.T) {
	at := func(s time.Duration) *time.Duration { return new(s * time.Second) }
	child := dataset.Session{ID: "a", Turns: []dataset.Turn{{At: at(12)}, {At: at(17)}}}
	src := dataset.Sessions{{Turns: []dataset.Turn{{At: at(10), Spawn: []dataset.Session{child}}, {At: at(20), Await: []string{"a"}}}}}
	root := DropTimestamps(src).At(0)
	first := root.Turns[0].Spawn[0].Turns[0]
	if first.At != nil || *first.Think != 2*time.Second || *root.Turns[1].Think != 3*time.Second {
		t.Errorf("the child starts after %v and the parent goes on after %v; want 2s and 3s", first.Think, root.Turns[1].Think)
	}
	if got := *Repeat(src, 2, time.Minute).At(1).Turns[0].Spawn[0].Turns[0].At; got != 72*time.Second {
		t.Errorf("the child of pass 2 starts at %v, want 1m12s", got)
	}
}

func TestResumeCatchesTasksWithTheirRunningChildren(t *testing.T) {
	const users = 2000
	steady := Steady{Source: Repeat(dataset.Sessions{team()}, 1e6, 0), Sample: dataset.Sessions{team()}, Ratio: 1}
	resumed, partWay := steady.Resume(users), 0
	for i := range users {
		var spawned []string
		for _, turn := range resumed.At(i).Turns {
			if !slices.Equal(turn.Await, spawned) {
				t.Fatalf("user %d awaits %v, but spawned %v", i, turn.Await, spawned)
			}
			for _, child := range turn.Spawn {
				spawned, partWay = append(spawned, child.ID), partWay+child.Played
			}
		}
	}
	// With 0.2 s for each reply, the fresh child's second turn takes 4.2 s of 8.8. That is 955 users, give or take 22.
	if partWay < 865 || partWay > 1045 {
		t.Errorf("%d users are in the fresh child's second turn, want about 955", partWay)
	}
}
