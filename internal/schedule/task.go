package schedule

import (
	"fmt"
	"time"
)

// task is what a root session shares with its descendants. It holds one slot until the last of them has finished.
type task struct {
	live   int // sessions
	failed bool
}

// links ties a session to its parent and its children.
type links struct {
	Parent     *Session // nil for a root
	ParentTurn int      // the index in Parent.Turns of the turn that spawned it

	task     *task
	children map[string]*Session
	finished bool
	awaited  bool     // the parent's queued turn is waiting for it
	pending  int      // children that its queued turn is waiting for
	joined   *Session // the awaited child that ended last, if that was after its own last reply
}

// Spawn returns the children of the session's latest turn, which has ended OK. The driver queues each of them.
func (s *Schedule) Spawn(parent *Session) []*Session {
	n := parent.Sent - 1
	var children []*Session
	for _, spawned := range parent.Turns[n].Spawn {
		child := &Session{
			Session: spawned, Ordinal: parent.Ordinal, Ready: parent.Ready,
			links: links{Parent: parent, ParentTurn: n, task: parent.task},
		}
		if parent.children == nil {
			parent.children = map[string]*Session{}
		}
		parent.children[child.ID] = child
		children = append(children, child)
	}
	parent.task.live += len(children)
	return children
}

// await joins those of the children that have finished, and counts the others as pending.
func (session *Session) await(ids []string) error {
	for _, id := range ids {
		if session.children[id] == nil {
			return fmt.Errorf("session %q, turn %d: it awaits %q, which no earlier turn of it spawns", session.ID, session.Sent+1, id)
		}
	}
	for _, id := range ids {
		if child := session.children[id]; child.finished {
			session.join(child)
		} else if !child.awaited {
			child.awaited = true
			session.pending++
		}
	}
	return nil
}

func (session *Session) join(child *Session) {
	session.failed = session.failed || child.failed
	if child.Ready > session.thinksFrom() {
		session.joined = child
	}
}

// thinksFrom returns when the think time before the session's next turn begins.
func (session *Session) thinksFrom() time.Duration {
	if session.joined != nil {
		return session.joined.Ready
	}
	return session.Ready
}
