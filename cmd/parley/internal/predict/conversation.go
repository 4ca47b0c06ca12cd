package predict

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/engine"
	"example.com/parley/internal/kvcache"
	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/llmapi/apijson"
	"example.com/parley/internal/prefix"
	"example.com/parley/internal/words"
	"example.com/parley/session"
)

// defaultOutput is the length of a reply of which nothing is known, in tokens.
const defaultOutput = 256

// conversation is a session's history, by the rules of a live one but with no text and no chat template.
type conversation struct {
	server *Server
	id     string
	route  uint64 // what sticky routing goes by; a task's sessions share it
	turns  int    // prepared so far
	turn   turn   // the latest

	// segments[0] stands for the tool definitions, and the rest for the pieces of messages.
	segments     []kvcache.Segment
	messages     []message
	processed    int         // tokens at the start that the server has seen in this order
	systemPrefix prefix.Path // the system messages that open the history, which no trim changes
	added        prefix.NewTokens
	fields       *fields // the last turn's
}

type message struct {
	role     string
	segments int
	pictures bool
}

// fields is what matters here of a turn's body fields.
type fields struct {
	extra      json.RawMessage
	tools      string
	toolTokens int
	limit      int // the turn's own, which overrides its Output
	bodyLimit  int // that of every request, which Output overrides
}

// turn is one request, from Prepare to its end.
type turn struct {
	prompt, output, limit       int
	newTokens, reusable, cached int
	assumed                     bool // the workload does not fix the reply's length
	pictures                    bool
	path                        prefix.Path   // set if the prompt starts from an empty history, or was trimmed
	recorded                    prefix.Pieces // the reply that enters the history, if it is not the generated one
	hasRecorded                 bool

	job              *engine.Job
	sent, firstToken time.Duration
	inFlight         inFlight // on its replica, once it was sent
}

// Open starts the conversation of one session.
func (s *Server) Open(id string) session.Conversation {
	s.opened++
	return &conversation{server: s, id: id, route: words.Key("route", s.requests.Seed, s.opened), segments: make([]kvcache.Segment, 1, 8)}
}

// Spawn opens a child's conversation.
func (c *conversation) Spawn(id string, fork bool) session.Conversation {
	if !fork {
		return &conversation{server: c.server, id: id, route: c.route, segments: make([]kvcache.Segment, 1, 8)}
	}
	child := *c
	child.id, child.turns, child.segments, child.messages = id, 0, slices.Clone(c.segments), slices.Clone(c.messages)
	return &child
}

func (c *conversation) Close() {}

// Prepare adds the turn to the history, and works out its lengths.
func (c *conversation) Prepare(next dataset.Turn) error {
	c.turns++
	c.turn = turn{}
	if err := c.setFields(next.Extra); err != nil {
		return fmt.Errorf("session %q, turn %d: %w", c.id, c.turns, err)
	}
	if next.Reset {
		c.segments, c.messages, c.processed = c.segments[:1], c.messages[:0], 0
	}
	t, older := &c.turn, len(c.messages)
	c.addInput(next.Input)
	if limit := c.server.requests.TrimHistory; limit > 0 && c.trim(limit, older) {
		t.path, c.processed = c.systemPrefix, 0
	}
	t.prompt, t.pictures = max(c.tokens(), 1), slices.ContainsFunc(c.messages, func(m message) bool { return m.pictures })

	t.limit = cmp.Or(c.fields.limit, next.Output, c.fields.bodyLimit)
	t.assumed, t.output = t.limit == 0 || next.Cap || t.limit != next.Output, cmp.Or(t.limit, defaultOutput)
	if t.hasRecorded = next.Reply != nil; t.hasRecorded {
		reply := *next.Reply
		reply.Role = cmp.Or(reply.Role, "assistant")
		t.recorded = c.measure(nil, reply, len(next.Input))
		if n := t.recorded.Tokens(); t.assumed && n > 0 {
			t.output = min(n, cmp.Or(t.limit, n))
		}
	}
	return nil
}

func (c *conversation) setFields(extra json.RawMessage) error {
	if c.fields != nil && bytes.Equal(extra, c.fields.extra) {
		return nil
	}
	requests := &c.server.requests
	f := &fields{extra: extra}
	for _, object := range []json.RawMessage{requests.Extra, extra} {
		parsed, err := llmapi.Chat.ParseExtra(object)
		if err != nil {
			return err
		}
		if parsed.HasAny("tools") {
			f.tools = llmapi.Unquote(parsed.Get("tools"))
		}
	}
	if len(extra)+len(requests.Extra) > 0 {
		f.limit, f.bodyLimit = apijson.OutputLimit(extra), apijson.OutputLimit(requests.Extra)
	}
	if c.fields != nil && f.tools == c.fields.tools {
		f.toolTokens = c.fields.toolTokens
	} else { // They come first in a prompt, so nothing after them is reusable.
		if f.tools != "" {
			f.toolTokens = requests.CountTokens(f.tools)
		}
		c.segments[0], c.processed = kvcache.Segment{Key: words.Key(f.tools), Tokens: f.toolTokens}, 0
	}
	c.fields = f
	return nil
}

func (c *conversation) addInput(input []dataset.Message) {
	t, opening := &c.turn, len(c.messages) == 0
	var pieces prefix.Pieces
	preamble := 0 // pieces of the system messages that come first
	for i, m := range input {
		from := len(pieces)
		pieces = c.measure(pieces, m, i)
		c.add(m.Role, pieces[from:])
		if preamble == from && llmapi.IsSystem(m.Role) {
			preamble = len(pieces)
		}
	}
	t.newTokens = c.added.Count(pieces, opening)
	if opening {
		if c.fields.tools != "" {
			t.path.Text(c.fields.tools, c.fields.toolTokens)
		}
		t.path.Add(pieces[:preamble])
		c.systemPrefix = t.path
		t.path.Add(pieces[preamble:])
	}
}

// measure appends the pieces of message i of this turn. Those that have no key get one for their place in this session.
func (c *conversation) measure(pieces prefix.Pieces, m dataset.Message, i int) prefix.Pieces {
	from := len(pieces)
	pieces = pieces.Append(c.server.requests.CountTokens, m)
	for j := range pieces[from:] {
		if piece := &pieces[from+j]; piece.Private() {
			piece.Key = words.Key(c.id, uint64(c.turns-1), uint64(i), uint64(j))
		}
	}
	return pieces
}

func (c *conversation) add(role string, pieces prefix.Pieces) {
	m := message{role: role, segments: len(pieces)}
	for _, piece := range pieces {
		key := piece.Key
		if piece.Text != "" {
			key = words.Key(piece.Text)
		}
		c.segments = append(c.segments, kvcache.Segment{Key: words.Key(piece.Role, key), Tokens: piece.Tokens})
		m.pictures = m.pictures || piece.Role == prefix.PictureRole
	}
	c.messages = append(c.messages, m)
}

func (c *conversation) tokens() (total int) {
	for _, s := range c.segments {
		total += s.Tokens
	}
	return total
}

// trim drops exchanges, oldest first, until the prompt fits in limit or only system messages and the newest exchange
// are left. The first older messages are those from before this turn.
func (c *conversation) trim(limit, older int) (trimmed bool) {
	droppable := func(m message) bool { return !llmapi.IsSystem(m.role) }
	for c.tokens() > limit {
		to := c.secondExchange()
		if to < 0 || to > older && slices.ContainsFunc(c.messages[older:to], droppable) {
			break
		}
		at := 1
		for _, m := range c.messages[:to] {
			if droppable(m) {
				c.segments, older = slices.Delete(c.segments, at, at+m.segments), older-1
			} else {
				at += m.segments
			}
		}
		c.messages, trimmed = append(slices.DeleteFunc(c.messages[:to], droppable), c.messages[to:]...), true
	}
	return trimmed
}

// secondExchange returns the first message of the user that follows an answer, or -1.
func (c *conversation) secondExchange() int {
	answered := false
	for i, m := range c.messages {
		user := m.role == "user" || m.role == ""
		if user && answered {
			return i
		}
		answered = answered || !user && !llmapi.IsSystem(m.role)
	}
	return -1
}

// Send submits the prepared turn. Server.Advance returns its result.
func (c *conversation) Send(context.Context) session.Result {
	s, t := c.server, &c.turn
	t.reusable = min(max(c.processed, s.index.Shared(t.path)), t.prompt)
	// No two generated replies are alike.
	c.segments = append(c.segments, kvcache.Segment{Key: words.Key("reply", uint64(s.first+len(s.flights))), Tokens: t.output})
	s.submit(c, engine.Request{Session: c.route, Prompt: t.prompt, Output: t.output, Segments: c.segments})
	return session.Result{}
}

// addReply keeps the generated reply in the history, or puts the recorded one in its place.
func (c *conversation) addReply() {
	t := &c.turn
	if c.processed = t.prompt; t.hasRecorded {
		c.segments = c.segments[:len(c.segments)-1]
		c.add("assistant", t.recorded)
		return
	}
	c.messages, c.processed = append(c.messages, message{role: "assistant", segments: 1}), t.prompt+t.output
}
