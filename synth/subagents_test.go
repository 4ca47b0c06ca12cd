package synth

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"example.com/parley/dataset"
)

func TestSubAgentsFollowTheirSpecAndLeaveTheRootsAlone(t *testing.T) {
	spec := Spec{Sessions: 1000, Turns: Dist{Mean: 4}, Input: Dist{Mean: 50, Stddev: 9}, Prefixes: 1, PrefixTokens: 20}
	plain := New(spec)
	spec.SubAgents = SubAgents{Probability: 0.25, Count: Dist{Mean: 2}, Turns: Dist{Mean: 3}, PrefixTokens: 7}
	spawns, ids, prefixes := 0, map[string]bool{}, map[dataset.Part]bool{}
	for i := range spec.Sessions {
		root := New(spec).At(i)
		prefixes[root.Turns[0].Input[0].Parts[0]] = true
		var spawned []string
		for n, turn := range root.Turns {
			if !slices.Equal(turn.Await, spawned) {
				t.Fatalf("turn %d awaits %v, want %v", n+1, turn.Await, spawned)
			}
			spawned = nil
			for _, child := range turn.Spawn {
				opening := child.Turns[0].Input[0].Parts[0]
				if len(child.Turns) != 3 || opening.Tokens != 7 {
					t.Fatalf("child %+v: want 3 turns and a prefix of 7 tokens", child)
				}
				spawned, ids[child.ID], prefixes[opening] = append(spawned, child.ID), true, true
			}
			spawns += min(len(spawned), 1)
			root.Turns[n].Spawn, root.Turns[n].Await = nil, nil
		}
		if !reflect.DeepEqual(root, plain.At(i)) {
			t.Fatalf("sub-agents changed session %d", i)
		}
	}
	// A quarter of 4,000 turns, within four standard deviations.
	if math.Abs(float64(spawns)-1000) > 110 || len(ids) != 2*spawns || len(prefixes) != 2 {
		t.Errorf("%d spawns, %d ids, %d prefixes; want about 1,000, twice that, and 2", spawns, len(ids), len(prefixes))
	}
}

func TestFillReachesSubAgents(t *testing.T) {
	src := dataset.Sessions{{Turns: []dataset.Turn{{Spawn: []dataset.Session{{Turns: []dataset.Turn{{}}}}}}}}
	got := Fill(src, Spec{Output: Dist{Mean: 9}}).At(0).Turns[0].Spawn[0].Turns[0].Output
	if own := src[0].Turns[0].Spawn[0].Turns[0].Output; got != 9 || own != 0 {
		t.Errorf("the child asks for %d tokens, and the source's for %d; want 9 and 0", got, own)
	}
}
