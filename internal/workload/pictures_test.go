package workload

import (
	"testing"

	"example.com/parley/dataset"
	"example.com/parley/internal/task"
)

func TestEachPassHasItsOwnPictures(t *testing.T) {
	input := []dataset.Message{{Role: "user", Pictures: []dataset.Picture{{Format: "png", Width: 9, Height: 9}}}}
	child := dataset.Session{ID: "child", Turns: []dataset.Turn{{Input: input}}}
	src := Loop(dataset.Sessions{{ID: "a", Turns: []dataset.Turn{{Input: input, Spawn: []dataset.Session{child}}, {Input: input}}}}, 3, 0)
	keys := map[uint64]bool{}
	for pass := 1; pass < 3; pass++ {
		for s := range task.Sessions(src.At(pass)) {
			for _, turn := range s.Turns {
				keys[turn.Input[len(turn.Input)-1].Pictures[0].Key] = true
			}
		}
	}
	if len(keys) != 6 || keys[0] || input[0].Pictures[0].Key != 0 {
		t.Errorf("two later passes of three pictures have the keys %v, and the first pass %d", keys, input[0].Pictures[0].Key)
	}
}
