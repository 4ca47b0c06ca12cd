// Package session schedules chat sessions: who starts when, and how long each thinks between turns.
// It knows no file format and no HTTP.
package session

import (
	"context"

	"example.com/parley/dataset"
)

// Endpoint is a server that holds conversations.
//
// If it has a method Received() int64, a count that grows while replies arrive, Run does not take
// connect failures for an outage as long as that count grows.
type Endpoint interface {
	// Open starts the conversation of one session. Run calls it from one goroutine,
	// in the order of the sessions, so it must not block. If a Conversation is no Spawner,
	// its children are opened here too, from other goroutines; calls never overlap.
	Open(id string) Conversation
}

// Conversation owns the history of one session. One goroutine uses it.
type Conversation interface {
	// Prepare makes the text of the next turn and encodes it, off the clock.
	// An error ends the whole run.
	Prepare(dataset.Turn) error
	// Send plays the prepared turn. A failure is a Result too.
	Send(context.Context) Result
	Close()
}

// Spawner is a Conversation that opens its own children. Sessions with Fork need one.
type Spawner interface {
	// Spawn starts the conversation of a child. Run calls it after Send and before the next Prepare.
	// With fork, the child begins with a copy of this conversation's history.
	Spawn(id string, fork bool) Conversation
}
