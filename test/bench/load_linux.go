package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const model = "bench/Known-Timing-8B-Instruct"

// load is the work of one run, the same for every client.
type load struct {
	Sessions, AtOnce, Turns int
	In, Out                 int // tokens in a turn
	Ramp, Think             time.Duration
	First, Gap              time.Duration // the server's time to the first token, and between tokens
	Sampled                 bool          // measure all of the client's processes while they run

	Address string // the server's, once it listens
}

func (l load) requests() int { return l.Sessions * l.Turns }
func (l load) tokens() int   { return l.requests() * l.Out }

func (l load) json() string {
	text, _ := json.Marshal(l) // numbers and a string cannot fail
	return string(text)
}

// play runs a baseline client. The baselines know no cap on sessions and no think time.
func (l load) play(session func(l load, id int) error) error {
	var sessions errgroup.Group
	start := time.Now()
	for id := range l.Sessions {
		time.Sleep(time.Until(start.Add(l.Ramp * time.Duration(id) / time.Duration(l.Sessions))))
		sessions.Go(func() error { return session(l, id) })
	}
	return sessions.Wait()
}

// token is every token of every reply. The server counts a word as a token.
const token = " token"

func text(tokens int) string { return strings.Repeat(token, tokens) }

// requestID is as long as a UUID.
func requestID(session, turn int) string { return fmt.Sprintf("%027d-%08d", session, turn) }
