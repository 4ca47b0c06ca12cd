package workload

import (
	"reflect"
	"testing"
	"time"

	"example.com/parley/dataset"
)

func user(parts ...dataset.Part) []dataset.Message {
	return []dataset.Message{{Role: "user", Parts: parts}}
}

func opening(s dataset.Session, turn int) []dataset.Part { return s.Turns[turn].Input[0].Parts }

func TestLoopKeepsSharingWithinAPassOnly(t *testing.T) {
	shared := dataset.Turn{Input: user(dataset.Part{Tokens: 64, Key: 7})}
	reset := shared
	reset.Reset = true
	src := dataset.Sessions{{ID: "a", Turns: []dataset.Turn{shared, shared, reset}}, {ID: "b", Turns: []dataset.Turn{shared}}}
	looped := Loop(src, 6, 0)

	second := opening(looped.At(2), 0)
	if len(second) != 1 || second[0].Tokens != 64 || second[0].Key == 7 || second[0] == opening(looped.At(4), 0)[0] {
		t.Errorf("pass 2 opens with %v: want the same length and words of its own", second)
	}
	if second[0] != opening(looped.At(3), 0)[0] || second[0] != opening(looped.At(2), 2)[0] {
		t.Error("a prefix shared in the file must stay shared within a pass")
	}
	if !reflect.DeepEqual(looped.At(0), src[0]) || opening(src[0], 0)[0].Key != 7 {
		t.Error("the first pass and the source must stay as they are")
	}
}

func TestMeasure(t *testing.T) {
	src := dataset.Sessions{
		{Turns: []dataset.Turn{
			{Input: user(dataset.Part{Tokens: 50}), Output: 10},
			{Input: user(dataset.Part{Tokens: 50}), Output: 10, Think: new(2 * time.Second)},
			{Input: user(dataset.Part{Tokens: 100}), Output: 10, Think: new(4 * time.Second), Reset: true},
		}},
		{Turns: []dataset.Turn{{Input: user(dataset.Part{Text: "12345678"})}}},
	}
	got := Measure(t.Context(), src, func(d time.Duration) time.Duration { return d / 2 })
	want := Survey{
		Sessions: 2, Turns: 4, Input: 202, Output: 30, Estimated: true, Unlimited: true, LongestContext: 136, LongestTurn: 118, LongestOutput: 10,
		Delays: 2, Thinks: true, Thinking: 3 * time.Second, TaskThinking: 3 * time.Second, LongestTask: 3 * time.Second,
	}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestDigestTellsWorkloadsApart(t *testing.T) {
	seen := map[string]int{}
	for i, turn := range []dataset.Turn{
		{}, {Output: 1}, {Cap: true}, {Reset: true}, {Think: new(time.Second)}, {At: new(time.Second)},
		{Extra: []byte("{}")}, {Reply: &dataset.Message{}}, {Input: user()}, {Input: user(dataset.Part{Text: "1"})},
		{Input: user(dataset.Part{Tokens: 1})}, {Input: user(dataset.Part{Key: 1})},
		{Await: []string{"a"}}, {Spawn: []dataset.Session{{}}}, {Spawn: []dataset.Session{{Fork: true}}},
		{Spawn: []dataset.Session{{Turns: []dataset.Turn{{}}}}}, {Spawn: []dataset.Session{{Turns: []dataset.Turn{{Output: 1}}}}},
	} {
		digest := Digest(t.Context(), dataset.Sessions{{Turns: []dataset.Turn{turn}}})
		if earlier, ok := seen[digest]; ok {
			t.Errorf("turns %d and %d have one digest", earlier, i)
		}
		seen[digest] = i
	}
}
