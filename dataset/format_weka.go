package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/parley/dataset/internal/rows"
)

const (
	wekaBlock     = 64 // tokens, unless the trace says otherwise
	maxAgentDepth = 100
)

// wekaReader reads WEKA's coding-agent traces. A record is a whole conversation, with its sub-agents nested in it.
type wekaReader struct {
	trace
	options           Options
	traces, subAgents int
	timeNotes         []string // of the first agent that has any
	dated             bool     // the times are not counted from 0

	// Of the current conversation:
	line      int
	blockSize int32
	idOffset  uint64 // moves local hash ids clear of those of other conversations
}

// wekaAgent is the main agent of a conversation, or a sub-agent.
type wekaAgent struct {
	id     string
	start  time.Duration // on the conversation's clock
	origin time.Duration // what its requests' times count from; unset until the first is seen
	depth  int

	timed    timedSession   // its requests so far
	children []timedSession // its sub-agents so far
}

func matchesWEKA(r rows.Record) bool {
	return r.List("requests") != nil && r.HasAny("block_size", "hash_id_scope", "tool_tokens")
}

func newWEKAReader(t *table, o Options) reader {
	return &wekaReader{trace: trace{table: t, input: "in", output: "out"}, options: o}
}

func (w *wekaReader) read(rec rows.Record) (err error) {
	w.traces++
	w.line = rec.Line
	if err := w.readScope(rec); err != nil {
		return err
	}
	w.blockSize = cmp.Or(int32(w.options.BlockSize), wekaBlock)
	if v, ok := rec.Get("block_size"); ok {
		if w.blockSize, err = v.Tokens("block_size"); err != nil {
			return err
		}
		if w.blockSize == 0 {
			return errors.New("block_size is 0; write the tokens that each hash id stands for")
		}
	}
	id, err := nameOr(rec, "id", "trace-"+strconv.Itoa(w.traces))
	if err != nil {
		return err
	}
	return w.readAgent(rec, &wekaAgent{id: id})
}

func (w *wekaReader) readScope(rec rows.Record) error {
	switch v, ok := rec.Get("hash_id_scope"); {
	case !ok || string(v) == `"local"`:
		w.idOffset = uint64(w.traces) << 32
	case string(v) == `"global"`:
		w.idOffset = 0
	default:
		return fmt.Errorf(`hash_id_scope is %v; write "local" or "global"`, v)
	}
	return nil
}

func nameOr(rec rows.Record, key, fallback string) (string, error) {
	v, ok := rec.Get(key)
	if !ok {
		return fallback, nil
	}
	id, err := v.ID(key)
	return string(id), err
}

// readAgent makes a session of the requests in rec.
func (w *wekaReader) readAgent(rec rows.Record, agent *wekaAgent) error {
	v, err := rec.Require("requests")
	if err != nil {
		return err
	}
	values, err := v.Elements("requests")
	if err != nil {
		return err
	}
	// Each agent may have a clock of its own, so the unit is chosen for each.
	times := newTimestamps(w.options, rows.Seconds)
	entries, placeholders := make([]rows.Record, len(values)), make([]time.Duration, len(values))
	for i, v := range values {
		entries[i].Line = w.line
		if entries[i].Fields, err = v.AppendFields(nil, "the entry"); err == nil {
			placeholders[i], err = times.require(entries[i], "t")
		}
		if err != nil {
			return fmt.Errorf("requests[%d]: %w", i, v.Locate(err))
		}
	}
	notes, err := times.chooseUnit()
	if err != nil {
		return err
	}
	if w.timeNotes == nil {
		w.timeNotes = notes
	}
	_, isUnix := rows.UnixUnit(times.earliest.Whole)
	w.dated = w.dated || isUnix
	agent.id = w.table.freeID(agent.id)
	agent.timed = timedSession{id: agent.id, slack: time.Second - time.Millisecond} // until a request shows a finer clock
	for i, entry := range entries {
		if err := w.readEntry(entry, times.at(placeholders[i]), agent, i); err != nil {
			return fmt.Errorf("requests[%d]: %w", i, values[i].Locate(err))
		}
	}
	if len(agent.timed.rows) > 0 {
		w.table.attach(agent.timed, agent.children)
	}
	return nil
}

func (w *wekaReader) readEntry(entry rows.Record, t time.Duration, agent *wekaAgent, index int) (err error) {
	kind, _ := entry.Get("type")
	isAgent := string(kind) == `"subagent"` || entry.List("requests") != nil
	// A sub-agent's entry is logged when it ends. One launched in the background is logged at once, with no duration.
	var ran time.Duration
	if v, ok := entry.Get("duration_ms"); ok && isAgent {
		if ran, err = v.Duration("duration_ms"); err != nil {
			return err
		}
		ran = min(ran, t)
		t -= ran
	}
	at := agent.conversationTime(t)
	if at < 0 || at > rows.MaxMillis*time.Millisecond {
		return errors.New("t is out of range; write seconds from the start of the conversation")
	}
	if !isAgent {
		if t%time.Second != 0 {
			agent.timed.slack = 0
		}
		return w.readRequest(entry, agent, at)
	}
	if agent.depth == maxAgentDepth {
		return fmt.Errorf("sub-agents nest over %d deep; flatten them", maxAgentDepth)
	}
	name, err := nameOr(entry, "agent_id", "agent-"+strconv.Itoa(index))
	if err != nil {
		return err
	}
	w.subAgents++
	child := wekaAgent{id: agent.id + "/" + name, start: at, origin: unset, depth: agent.depth + 1}
	if err := w.readAgent(entry, &child); err != nil {
		return err
	}
	if len(child.timed.rows) == 0 { // it is no session, so its own sub-agents move up
		agent.children = append(agent.children, child.children...)
		return nil
	}
	if ran > 0 {
		child.timed.end = at + ran
	}
	agent.children = append(agent.children, child.timed)
	return nil
}

// conversationTime puts the time of one of the agent's entries on the conversation's clock. Some traces count a
// sub-agent's times from its own start, others from the conversation's: then none is before its start.
func (a *wekaAgent) conversationTime(t time.Duration) time.Duration {
	if a.origin == unset {
		a.origin = 0
		if t < a.start-time.Millisecond { // more than rounding
			a.origin = a.start
		}
	}
	return a.origin + t
}

func (w *wekaReader) readRequest(entry rows.Record, agent *wekaAgent, at time.Duration) error {
	session := []byte(agent.id)
	r, err := w.lengths(entry)
	if err != nil || w.skipIfFailed(r) {
		return err
	}
	r.at = at
	if r.think, err = optionalSeconds(entry, "think_time"); err != nil {
		return err
	}
	if v, ok := entry.Get("hash_ids"); ok {
		if err := r.readBlocks(v, w.blockSize); err != nil {
			return err
		}
	}
	for i, key := range r.blocks {
		r.blocks[i] = cmp.Or(((key^blockMask)+w.idOffset)^blockMask, key)
	}
	if i, found := w.table.find(session); found {
		r.blocks = reusePrefix(w.table.rows.at(w.table.sessions.at(i).last).blocks, r.blocks)
	} else {
		r.think = unset // no reply came before it
	}
	w.table.add(session, r)
	if !w.options.Tasks {
		return nil
	}
	took, err := optionalSeconds(entry, "api_time")
	agent.addTimedRow(w.table.rows.at(w.table.rows.n-1), took)
	return err
}

// addTimedRow notes when the agent's latest request ran. If the one before had no api_time, this one's think time shows its end.
func (a *wekaAgent) addTimedRow(r *row, took time.Duration) {
	if n := len(a.timed.rows); n > 0 && r.think != unset {
		if before := &a.timed.rows[n-1]; before.end == before.start {
			before.end = max(r.at-r.think, before.start)
		}
	}
	a.timed.end = r.at + max(took, 0)
	a.timed.rows = append(a.timed.rows, timedRow{r, r.at, a.timed.end})
}

// reusePrefix returns blocks, in the memory of before if it only adds to that. An agent's
// prompts mostly do, and a list for each would take memory in the square of its turns.
func reusePrefix(before, blocks []uint64) []uint64 {
	if n := len(before); n <= len(blocks) && slices.Equal(before, blocks[:n]) {
		return append(before, blocks[n:]...)
	}
	return blocks
}

func (w *wekaReader) finish() ([]string, error) {
	if err := w.table.resolveLinks(); err != nil {
		return nil, err
	}
	notes, err := w.trace.finish(w.timeNotes)
	if w.table.hasLinks {
		notes = append(notes, fmt.Sprintf("a conversation with sub-agents (%d in all) keeps only its first timestamp, "+
			"and then goes by replies and think times", w.subAgents))
	} else if w.subAgents > 0 {
		notes = append(notes, fmt.Sprintf("each sub-agent (%d in all) is a session of its own, which its parent does not wait for", w.subAgents))
	}
	if w.traces > 1 && !w.dated {
		notes = append(notes, fmt.Sprintf("all %d conversations count time from 0, so on the trace's clock they start together", w.traces))
	}
	return notes, err
}
