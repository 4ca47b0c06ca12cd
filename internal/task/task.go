// Package task walks a task: a session together with the sessions that it spawns, to any depth.
package task

import (
	"iter"
	"slices"

	"example.com/parley/dataset"
)

// Sessions yields root and then its descendants, each parent before its children.
func Sessions(root dataset.Session) iter.Seq[dataset.Session] {
	return func(yield func(dataset.Session) bool) { walk(root, yield) }
}

func walk(s dataset.Session, yield func(dataset.Session) bool) bool {
	if !yield(s) {
		return false
	}
	for i := range s.Turns {
		for _, child := range s.Turns[i].Spawn {
			if !walk(child, yield) {
				return false
			}
		}
	}
	return true
}

// Turns counts the turns of root and its descendants.
func Turns(root dataset.Session) (turns int) {
	for s := range Sessions(root) {
		turns += len(s.Turns)
	}
	return turns
}

// Map returns a copy of the task in which change has been applied to each session, each parent before its children.
// change gets a session with its own copy of Turns, and may alter those.
func Map(root dataset.Session, change func(s *dataset.Session)) dataset.Session {
	root.Turns = slices.Clone(root.Turns)
	change(&root)
	for i := range root.Turns {
		turn := &root.Turns[i]
		turn.Spawn = slices.Clone(turn.Spawn)
		for j, child := range turn.Spawn {
			turn.Spawn[j] = Map(child, change)
		}
	}
	return root
}
