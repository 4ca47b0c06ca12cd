package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/parley/dataset"
	"example.com/parley/internal/llmapi"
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

	turns     int // prepared so far
	history   history
	added     prefix.NewTokens
	lastModel string      // the last turn's model
	tools     countedText // the last turn's tool definitions
	extra     parsedExtra // the last turn's, as the next often has the same
	next      *prepared
}

type parsedExtra struct {
	object []byte
	fields llmapi.Fields
}

type countedText struct {
	text   string
	tokens int
}

func (p *parsedExtra) parse(c *Client, object []byte) error {
	if bytes.Equal(object, p.object) {
		return nil
	}
	f, err := c.api.ParseExtra(object)
	if err == nil {
		*p = parsedExtra{object, f}
	}
	return err
}

// prepared is a turn that is ready to send.
type prepared struct {
	body         []byte
	model        string
	limit        *int
	capped       bool
	newTokens    int
	minNewTokens int         // the fewest tokens that any server could make of the turn's messages
	path         prefix.Path // set if the prompt starts from an empty history, or was trimmed
	recorded     *dataset.Message
	text         *session.Text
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
	f := client.api.BodyFields(d, client.extra, llmapi.Options{
		Model: c.model, Stream: !client.config.NoStreaming, Extra: c.extra.fields,
		Output: turn.Output, Force: !turn.Cap && !client.config.NoForceOutput,
	})
	next := &prepared{model: llmapi.Unquote(f.Get("model"))}
	if limit := client.api.OutputLimit(f); limit > 0 {
		next.limit = &limit
	}
	// A limit from the body fields is sent as it stands, never forced.
	next.capped = next.limit != nil && (turn.Cap || *next.limit != turn.Output)
	if next.model == "" {
		return errors.New("no model: name one, or let the preflight find it")
	}
	if tools := llmapi.Unquote(f.Get("tools")); tools != c.tools.text {
		c.tools = countedText{tools, client.count(tools)}
		h.last.comparable, h.reuse = false, reuse{} // they come first in a prompt
	}
	if next.model != c.lastModel {
		c.lastModel, h.reuse = next.model, reuse{}
	}
	if turn.Reset || h.encoded == nil {
		*h = history{encoded: client.api.OpenBody(h.encoded[:0], d), separator: client.api.Separator}
		h.start = len(h.encoded)
	}
	older := h.messages
	if err := c.addInput(turn.Input, next); err != nil {
		return err
	}
	if limit := client.config.TrimHistory; limit > 0 && h.trim(limit, older, c.tools.tokens) {
		next.path = h.systemPrefix
	}
	if turn.Reply != nil {
		if err := client.checkMessage(asReply(*turn.Reply)); err != nil {
			return err
		}
		next.recorded = new(c.withKeys(*turn.Reply, len(turn.Input)))
	}
	next.body = client.api.CloseBody(h.encoded, h.system, f, d)
	h.encoded = next.body[:len(h.encoded)]
	c.next = next
	return nil
}

// addInput puts a turn's messages in the history, and what is known of them in next.
func (c *conversation) addInput(input []dataset.Message, next *prepared) error {
	h := &c.history
	opening, start, least := h.messages == 0, len(h.encoded), h.minTokens
	var pieces prefix.Pieces
	preamble := 0 // pieces of the system messages that come first
	for i, m := range input {
		m = c.withKeys(m, i)
		from := len(pieces)
		pieces = pieces.Append(c.client.count, m)
		if err := c.add(m, pieces[from:].Tokens(), false); err != nil {
			return err
		}
		if preamble == from && llmapi.IsSystem(m.Role) {
			preamble = len(pieces)
		}
	}
	next.newTokens, next.minNewTokens = c.added.Count(pieces, opening), h.minTokens-least
	if opening {
		next.path.Mark(next.model)
		if c.tools.text != "" {
			next.path.Text(c.tools.text, c.tools.tokens)
		}
		next.path.Add(pieces[:preamble])
		h.systemPrefix = next.path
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
	if c.client.api == llmapi.Chat {
		return bytes.TrimPrefix(encoded, []byte(","))
	}
	for i, m := range input {
		list, _ = llmapi.Chat.AppendMessage(list, c.withKeys(m, i), llmapi.Place{First: i == 0}, c.client.maker) // add has checked it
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
	if start == h.start && llmapi.IsSystem(m.Role) && client.api.SystemApart {
		h.system, err = client.api.AppendMessage(h.system, m, llmapi.Place{First: len(h.system) == 0, Apart: true}, client.maker)
	} else {
		h.encoded, err = client.api.AppendMessage(h.encoded, m, llmapi.Place{First: start == h.start, Live: live}, client.maker)
	}
	least := 0
	if m.Role == "assistant" && hasReasoning(m) {
		h.reasoned = true
	} else {
		least = client.minTokens(m, tokens)
	}
	h.messages, h.tokens, h.minTokens = h.messages+1, h.tokens+tokens, h.minTokens+least
	h.endsWithUser = isUser(m.Role)
	if client.config.TrimHistory > 0 {
		h.spans = append(h.spans, span{role: m.Role, bytes: len(h.encoded) - start, tokens: tokens, minTokens: least})
	}
	return err
}

func countMessage(count llmapi.Counter, m dataset.Message) int {
	return prefix.Pieces(nil).Append(count, m).Tokens()
}

func asReply(m dataset.Message) dataset.Message {
	m.Role = cmp.Or(m.Role, "assistant")
	return m
}

func (c *conversation) Close() { c.history, c.added, c.next = history{}, prefix.NewTokens{}, nil }

// Check returns an error for the first turn of src that the API cannot express. It sends nothing.
func (c *Client) Check(ctx context.Context, src dataset.Source) error {
	if c.api == llmapi.Chat {
		return nil
	}
	var extra parsedExtra
	for i := 0; i < src.Len() && ctx.Err() == nil; i++ {
		s := src.At(i)
		for n, turn := range s.Turns {
			err := extra.parse(c, turn.Extra)
			for _, m := range turn.Input {
				err = cmp.Or(err, c.checkMessage(m))
			}
			if turn.Reply != nil {
				err = cmp.Or(err, c.checkMessage(asReply(*turn.Reply)))
			}
			if err != nil {
				return fmt.Errorf("session %q, turn %d: %w", s.ID, n+1, err)
			}
		}
	}
	return nil
}

func (c *Client) checkMessage(m dataset.Message) error {
	m.Parts = nil // text always encodes
	_, err := c.api.AppendMessage(nil, m, llmapi.Place{}, c.maker)
	return err
}
