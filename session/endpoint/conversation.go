package endpoint

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/parley/dataset"
	"example.com/parley/internal/prefix"
	"example.com/parley/internal/words"
	"example.com/parley/session"
)

// conversation is one session's side of the talk.
type conversation struct {
	client          *Client
	target          *target
	id, uuid, model string
	sessionToken    string // the latest that the server gave

	turns   int // prepared so far
	history history
	added   prefix.NewTokens
	sentTo  string      // the last turn's model
	tools   countedText // the last turn's tool definitions
	extra   parsedExtra // the last turn's, as the next often has the same
	next    *prepared
}

type parsedExtra struct {
	object []byte
	fields fields
}

type countedText struct {
	text   string
	tokens int
}

func (p *parsedExtra) parse(c *Client, object []byte) error {
	if bytes.Equal(object, p.object) {
		return nil
	}
	f, err := c.parseExtra(object)
	if err == nil {
		*p = parsedExtra{object, f}
	}
	return err
}

// prepared is a turn that is ready to send.
type prepared struct {
	body       []byte
	model      string
	limit      *int
	capped     bool
	newTokens  int
	leastAdded int         // the fewest tokens that any server could make of the turn's messages
	path       prefix.Path // set if the prompt starts from an empty history, or was trimmed
	recorded   *dataset.Message
	text       *session.Text
}

func (c *conversation) Prepare(turn dataset.Turn) error {
	c.turns++
	if err := c.prepare(turn); err != nil {
		return fmt.Errorf("session %q, turn %d: %w", c.id, c.turns, err)
	}
	return nil
}

func (c *conversation) prepare(turn dataset.Turn) error {
	client, h, d := c.client, &c.history, c.target.dialect
	if err := c.extra.parse(client, turn.Extra); err != nil {
		return err
	}
	f := client.bodyFields(d, options{
		model: c.model, stream: !client.config.NoStreaming, extra: c.extra.fields,
		output: turn.Output, force: !turn.Cap && !client.config.NoForceOutput,
	})
	next := &prepared{model: unquote(f.get("model")), limit: client.limitIn(f)}
	// A limit from the body fields is sent as it stands, never forced.
	next.capped = next.limit != nil && (turn.Cap || *next.limit != turn.Output)
	if next.model == "" {
		return errors.New("no model: name one, or let the preflight find it")
	}
	if tools := unquote(f.get("tools")); tools != c.tools.text {
		c.tools = countedText{tools, client.count(tools)}
		h.last.comparable, h.reuse = false, reuse{} // they come first in a prompt
	}
	if next.model != c.sentTo {
		c.sentTo, h.reuse = next.model, reuse{}
	}
	if turn.Reset || h.encoded == nil {
		*h = history{encoded: client.api.openBody(h.encoded[:0], d), separator: client.api.traits().separator}
		h.start = len(h.encoded)
	}
	older := h.messages
	if err := c.addInput(turn.Input, next); err != nil {
		return err
	}
	if limit := client.config.TrimHistory; limit > 0 && h.trim(limit, older, c.tools.tokens) {
		next.path = h.preamble
	}
	if turn.Reply != nil {
		if err := client.checkMessage(asReply(*turn.Reply)); err != nil {
			return err
		}
		next.recorded = new(c.withKeys(*turn.Reply, len(turn.Input)))
	}
	next.body = client.api.closeBody(h.encoded, h.system, f, d)
	h.encoded = next.body[:len(h.encoded)]
	c.next = next
	return nil
}

// addInput puts a turn's messages in the history, and what is known of them in next.
func (c *conversation) addInput(input []dataset.Message, next *prepared) error {
	h := &c.history
	opening, start, least := h.messages == 0, len(h.encoded), h.least
	var pieces prefix.Pieces
	preamble := 0 // pieces of the system messages that come first
	for i, m := range input {
		m = c.withKeys(m, i)
		from := len(pieces)
		pieces = pieces.Append(c.client.count, m)
		if err := c.add(m, pieces[from:].Tokens(), false); err != nil {
			return err
		}
		if preamble == from && isSystem(m.Role) {
			preamble = len(pieces)
		}
	}
	next.newTokens, next.leastAdded = c.added.Count(pieces, opening), h.least-least
	if opening {
		next.path.Mark(next.model)
		if c.tools.text != "" {
			next.path.Text(c.tools.text, c.tools.tokens)
		}
		next.path.Add(pieces[:preamble])
		h.preamble = next.path
		next.path.Add(pieces[preamble:])
	}
	if c.client.config.KeepText {
		next.text = &session.Text{Messages: slices.Concat([]byte("["), c.asChat(input, h.encoded[start:]), []byte("]"))}
	}
	return nil
}

// asChat returns a turn's messages, which went into the history as encoded, in the form of chat
// completions: saved text has one form for every API.
func (c *conversation) asChat(input []dataset.Message, encoded []byte) (list []byte) {
	if c.client.api == (chat{}) {
		return bytes.TrimPrefix(encoded, []byte(","))
	}
	for i, m := range input {
		list, _ = chat{}.appendMessage(list, c.withKeys(m, i), place{first: i == 0}, c.client.maker) // add has checked it
	}
	return list
}

// withKeys gives each recipe of this turn's message i that has no key one of its own.
func (c *conversation) withKeys(m dataset.Message, i int) dataset.Message {
	m.Parts = slices.Clone(m.Parts)
	for j, part := range m.Parts {
		if part.Text == "" && part.Key == 0 {
			m.Parts[j].Key = words.Key(c.id, uint64(c.turns-1), uint64(i), uint64(j))
		}
	}
	return m
}

// add appends m, which has so many tokens, to the history.
func (c *conversation) add(m dataset.Message, tokens int, live bool) (err error) {
	client, h := c.client, &c.history
	start := len(h.encoded)
	if start == h.start && isSystem(m.Role) && client.api.traits().systemApart {
		h.system, err = client.api.appendMessage(h.system, m, place{first: len(h.system) == 0, apart: true}, client.maker)
	} else {
		h.encoded, err = client.api.appendMessage(h.encoded, m, place{first: start == h.start, live: live}, client.maker)
	}
	least := 0
	if m.Role == "assistant" && hasReasoning(m) {
		h.reasoned = true
	} else {
		least = client.leastTokens(m, tokens)
	}
	h.messages, h.tokens, h.least = h.messages+1, h.tokens+tokens, h.least+least
	h.endsWithUser = isUser(m.Role)
	if client.config.TrimHistory > 0 {
		h.spans = append(h.spans, span{role: m.Role, bytes: len(h.encoded) - start, tokens: tokens, least: least})
	}
	return err
}

// message returns the tokens of m.
func (count counter) message(m dataset.Message) int {
	return prefix.Pieces(nil).Append(count, m).Tokens()
}

func asReply(m dataset.Message) dataset.Message {
	m.Role = cmp.Or(m.Role, "assistant")
	return m
}

func (c *conversation) Close() { c.history, c.added, c.next = history{}, prefix.NewTokens{}, nil }
