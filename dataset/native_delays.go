package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"example.com/parley/dataset/internal/rows"
)

// GenAI-Perf's delay is the wait after its row, and AIPerf's the wait before it. The rows look alike,
// so each delay stays in its row's think until the whole file is known.

// delayPattern is which rows have a delay, over the sessions of several turns.
type delayPattern struct {
	sessions, firsts int // how many there are, and how many have a delay on their first row
	laterMissing     bool
	hasParleyKeys    bool // some row has parley.think or parley.no_delay, which go with delays after
}

func findDelayPattern(t *table) (p delayPattern) {
	for s := range t.sessions.all() {
		for r := range t.rowsOf(s) {
			p.hasParleyKeys = p.hasParleyKeys || r.details != nil && (r.details.noDelay || r.details.think != nil)
			switch {
			case r != t.rows.at(s.first):
				p.laterMissing = p.laterMissing || r.think == unset
			case s.turns > 1:
				p.sessions++
				if r.think != unset {
					p.firsts++
				}
			}
		}
	}
	return p
}

// placeDelays makes each row's think the wait before it.
func (n *nativeReader) placeDelays() (notes []string, err error) {
	if !n.hasDelay {
		shiftDelays(n.table)
		return nil, nil
	}
	position := n.options.DelayPosition
	if n.isAIPerf {
		position = cmp.Or(position, "before")
	}
	if position == "" {
		switch p := findDelayPattern(n.table); {
		case p.sessions == 0:
			notes = append(notes, "no session has a second turn, so the delays are unused; rows with the same session_id make a session")
		case p.laterMissing || p.hasParleyKeys:
		case p.firsts == p.sessions:
			notes = append(notes, "every row has a delay: each is taken as the wait after its row, as in GenAI-Perf; "+
				"for AIPerf's meaning, give --delay-position before")
		case p.firsts == 0 && n.options.Format == "":
			position, n.isAIPerf = "before", true
			notes = append(notes, "only first turns lack a delay: each is taken as the wait before its row, as in AIPerf")
		}
	}
	if position == "before" {
		return append(notes, keepDelays(n.table)...), nil
	}
	if err := n.checkDelays(); err != nil {
		return nil, err
	}
	shiftDelays(n.table)
	return notes, nil
}

// keepDelays follows AIPerf: the delay before a root's first turn is unused, and a missing one is 0.
func keepDelays(t *table) (notes []string) {
	unused := 0
	for s := range t.sessions.all() {
		first := t.rows.at(s.first)
		for r := range t.rowsOf(s) {
			if r.think == unset && r.at == unset && (r.details == nil || !r.details.noDelay) {
				r.think = 0
			}
		}
		if s.isChild && first.firstThink() == unset {
			continue
		}
		if first.think > 0 {
			unused++
		}
		first.think = first.firstThink()
	}
	if unused == 0 {
		return nil
	}
	return []string{fmt.Sprintf("a delay before a session's first turn is unused, as in AIPerf (sessions with one: %d)", unused)}
}

// checkDelays finds the first row that lacks the delay before its next turn.
func (n *nativeReader) checkDelays() error {
	for r := range n.table.rows.all() {
		if r.next != 0 && r.think == unset && (r.details == nil || !r.details.noDelay) {
			return rows.AtLine(int(r.line), errors.New(
				`delay is missing, though the session goes on and other rows have one; add the milliseconds to wait after `+
					`this row's reply ("delay": 0 for none), or give --delay-position before if delays come before their rows`))
		}
	}
	return nil
}

// shiftDelays turns each row's wait after it into the next row's wait before it.
func shiftDelays(t *table) {
	for s := range t.sessions.all() {
		before := t.rows.at(s.first).firstThink()
		for r := range t.rowsOf(s) {
			r.think, before = before, r.think
		}
	}
}

// firstThink returns the wait before r, which is a session's first row.
func (r *row) firstThink() time.Duration {
	if r.details == nil || r.details.think == nil {
		return unset
	}
	return *r.details.think
}

// checkStarts refuses a file in which only some root sessions say when they start.
func checkStarts(t *table) error {
	var untimed *row
	timed := false
	for s := range t.sessions.all() {
		if s.isChild {
			continue
		}
		if first := t.rows.at(s.first); first.at != unset {
			timed = true
		} else {
			untimed = cmp.Or(untimed, first)
		}
	}
	if timed && untimed != nil {
		return rows.AtLine(int(untimed.line), errors.New("timestamp is missing, though other sessions start with one; "+
			"add it, or give --input-format native to start such sessions at once"))
	}
	return nil
}
