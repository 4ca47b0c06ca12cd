package workload_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/workload"
)

// thinker is a session of 100-token questions and 1-token replies, with a later turn for each think time.
func thinker(id string, thinks ...time.Duration) dataset.Session {
	question := []dataset.Message{{Role: "user", Parts: []dataset.Part{{Tokens: 100}}}}
	s := dataset.Session{ID: id, Turns: []dataset.Turn{{Input: question, Output: 1}}}
	for _, think := range thinks {
		s.Turns = append(s.Turns, dataset.Turn{Input: question, Output: 1, Think: &think})
	}
	return s
}

func steadyUsers(sessions ...dataset.Session) workload.Steady {
	file := dataset.Sessions(sessions)
	return workload.Steady{Source: workload.Loop(file, math.MaxInt32, 0), Sample: file, Ratio: 1}
}

func TestResumeCatchesUsersAtARandomMoment(t *testing.T) {
	steady := steadyUsers(thinker("short", time.Minute), thinker("long", 3*time.Minute, time.Hour))
	steady.MaxDelay = 6 * time.Minute
	const users = 4000
	src := steady.Resume(users)
	type place struct {
		id     string
		played int
	}
	count, minutes, prefixes := map[place]float64{}, map[place]float64{}, map[dataset.Part]int{}
	for i := range users {
		s := src.At(i)
		count[place{s.ID, s.Played}]++
		minutes[place{s.ID, s.Played}] += s.Turns[0].Think.Minutes()
		if opening := s.Turns[0].Input[0].Parts[0]; opening.Key != 0 {
			if prefixes[opening]++; prefixes[opening] > 1 {
				t.Fatalf("session %d opens as an earlier one does, and would share its cache", i)
			}
		}
	}
	// Of every ten minutes, a user spends 1, 3 and 6 in these think times, with half of each left on average.
	for at, think := range map[place]float64{{"short", 1}: 1, {"long", 1}: 3, {"long", 2}: 6} {
		share, left := count[at]/users, minutes[at]/count[at]
		if math.Abs(share-think/10) > 0.03 || math.Abs(left/think-0.5) > 0.05 {
			t.Errorf("%v: %.2f of users, with %.2f minutes left; want %v and %v", at, share, left, think/10, think/2)
		}
	}
	if next := src.At(users); next.Played != 0 || next.Turns[0].Think != nil {
		t.Errorf("the next session is %+v, want a whole one", next)
	}
}

func TestResumedHistory(t *testing.T) {
	for name, c := range map[string]struct {
		change func(turns []dataset.Turn, steady *workload.Steady)
		want   []int // tokens in each message
	}{
		"made up": {func([]dataset.Turn, *workload.Steady) {}, []int{7, 100, 1, 100, 1, 100}},
		"recorded": {func(turns []dataset.Turn, _ *workload.Steady) {
			turns[0].Reply = &dataset.Message{Parts: []dataset.Part{{Tokens: 9}}}
		}, []int{7, 100, 9, 100, 1, 100}},
		"reset":   {func(turns []dataset.Turn, _ *workload.Steady) { turns[1].Reset = true }, []int{100, 1, 100}},
		"trimmed": {func(_ []dataset.Turn, steady *workload.Steady) { steady.Trim = 250 }, []int{7, 100, 1, 100}},
	} {
		s := thinker("s", 0, 1000*time.Hour)
		s.Turns[0].Input = append([]dataset.Message{{Role: "system", Parts: []dataset.Part{{Tokens: 7}}}}, s.Turns[0].Input...)
		steady := steadyUsers(s)
		c.change(s.Turns, &steady)
		resumed := steady.Resume(1).At(0)
		var got []int
		for _, m := range resumed.Turns[0].Input {
			got = append(got, m.Parts[0].Tokens)
		}
		if resumed.Played != 2 || len(resumed.Turns) != 1 || !slices.Equal(got, c.want) {
			t.Errorf("%s: after %d turns, got messages of %v tokens; want 2 and %v", name, resumed.Played, got, c.want)
		}
	}
}
