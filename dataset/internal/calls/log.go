package calls

import (
	"bytes"
	"slices"
	"strings"
	"time"
	"unsafe"

	"example.com/parley/internal/calllog"
	"example.com/parley/internal/words"
)

// Log collects calls, in any order. The zero value is an empty log.
// Each request repeats its history, so the prompts are kept as one tree, and a call holds only its last node.
type Log struct {
	calls    []*call
	root     node
	messages map[string]*message // by hash
	nodes    map[edge]*node
	byID     map[string]*call
	skipped  map[string]int // by reason
	bytes    int64
}

// message is a distinct message of the log.
type message struct {
	hash  string
	role  string
	key   uint64 // picks the words that stand for it
	bytes int
	json  []byte // nil if the log has no text
}

// node is a message in its place, and so stands for the prompt that ends with it.
type node struct {
	*message
	json    []byte // the message as this prompt has it, with the ids of tool calls, which the hash leaves out
	parent  *node  // nil for the root, which has no message
	lacking bool   // the text of this message or an earlier one is missing

	generated int    // the tokens of a reply that the next prompt holds whole, or 0
	total     int    // the tokens of the prompt up to here, with the chat template; 0 until it is known
	parts     []Part // the made-up text
	resent    bool   // some turn sends it as a part of its input
}

// edge is a prompt and the message that comes next.
type edge struct {
	prompt *node
	next   *message
}

// call is what the inference needs of a calllog.Call.
type call struct {
	agent          agentID
	parent         string
	previous       string
	model          string
	traced         bool // agent.session is a trace id
	estimated      bool
	start, end     time.Time
	tokens, output int
	cached         int // -1 is unknown
	prompt         *node
	reply          *message

	next *call // in its session
}

// agentID names a session by the log's own ids.
type agentID struct{ session, agent string }

// Skip counts a call that is not replayed. The reason completes "left out 3 of 20 calls: ".
func (l *Log) Skip(_ calllog.Call, reason string) {
	if l.skipped == nil {
		l.skipped = map[string]int{}
	}
	l.skipped[reason]++
}

// Bytes returns about how much memory the log holds.
func (l *Log) Bytes() int64 { return l.bytes }

// Add takes a call, and keeps no reference to its memory. It leaves out one that failed, and one whose ID it has seen.
func (l *Log) Add(c calllog.Call) {
	if l.byID == nil {
		l.nodes, l.byID = map[edge]*node{}, map[string]*call{}
	}
	switch {
	case c.Failed:
		l.Skip(c, "they failed")
		return
	case c.PromptTokens <= 0 && len(c.Prompt) == 0:
		l.Skip(c, "they have neither messages nor a prompt's length")
		return
	}
	added := &call{
		agent: agentID{c.Session, c.Agent}, parent: c.Parent, previous: c.Previous, model: c.Model,
		traced: c.Traced, estimated: c.Estimated, start: c.Start, end: c.End,
		tokens: max(c.PromptTokens, 0), output: max(c.OutputTokens, 0), cached: -1, prompt: l.path(c.Prompt),
	}
	if added.start.IsZero() {
		added.start, added.end = c.End, time.Time{}
	}
	if c.CachedTokens != nil {
		added.cached = min(max(*c.CachedTokens, 0), added.tokens)
	}
	if c.Reply != nil {
		added.reply = l.intern(*c.Reply)
	}
	if c.ID != "" {
		// Some servers draw their ids from a small set, so a copy must have the same prompt too.
		id := c.ID
		for ; l.byID[id] != nil; id += "+" {
			if first := l.byID[id]; first.tokens == added.tokens && (first.prompt == added.prompt || first.prompt == nil || added.prompt == nil) {
				l.Skip(c, "they repeat another call")
				return
			}
			if len(id) > len(c.ID)+maxIDReuse {
				break
			}
		}
		l.byID[id] = added
	}
	l.calls = append(l.calls, added)
	l.bytes += int64(unsafe.Sizeof(call{})) + int64(len(c.ID)+len(c.Session)+len(c.Agent)+len(c.Model)) + mapEntryBytes
}

const (
	maxIDReuse    = 8 // different calls with one id that are each checked for copies
	mapEntryBytes = 64
)

// path returns the node of a prompt, or nil if it has no messages.
func (l *Log) path(prompt []calllog.Message) *node {
	if len(prompt) == 0 {
		return nil
	}
	at := &l.root
	for _, m := range prompt {
		e := edge{at, l.intern(m)}
		if at = l.nodes[e]; at == nil {
			at = &node{message: e.next, json: e.next.json, parent: e.prompt, lacking: e.prompt.lacking || e.next.json == nil}
			if len(m.JSON) > 0 && !bytes.Equal(m.JSON, at.json) {
				at.json = bytes.Clone(m.JSON)
				l.bytes += int64(len(m.JSON))
			}
			l.nodes[e] = at
			l.bytes += int64(unsafe.Sizeof(node{})) + mapEntryBytes
		}
	}
	return at
}

func (l *Log) intern(m calllog.Message) *message {
	if l.messages == nil {
		l.messages = map[string]*message{}
	}
	kept := l.messages[m.Hash]
	if kept == nil {
		kept = &message{hash: strings.Clone(m.Hash), role: m.Role, key: words.Key(m.Hash), bytes: max(m.Bytes, 0)}
		l.messages[kept.hash] = kept
		l.bytes += int64(unsafe.Sizeof(message{})) + mapEntryBytes
	}
	if kept.json == nil && len(m.JSON) > 0 {
		kept.json = bytes.Clone(m.JSON)
		l.bytes += int64(len(m.JSON))
	}
	return kept
}

// isRoot reports whether n is the empty prompt.
func (n *node) isRoot() bool { return n.parent == nil }

// after returns the nodes of the prompt n that follow the prompt from, in order. It is false if n does not extend from.
func (n *node) after(from *node) (path []*node, extends bool) {
	for ; n != from && !n.isRoot(); n = n.parent {
		path = append(path, n)
	}
	slices.Reverse(path)
	return path, n == from
}

// ended returns the end of c, or its start if that is unknown.
func (c *call) ended() time.Time {
	if c.end.After(c.start) {
		return c.end
	}
	return c.start
}
