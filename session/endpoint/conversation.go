package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/parley/dataset"
	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/prefix"
	"example.com/parley/internal/task"
	"example.com/parley/internal/words"
	"example.com/parley/session"
)

// conversation is the state of one session: its server, its model and its history.
type conversation struct {
	client          *Client
	target          *target
	id, uuid, model string
	parentUUID      string // empty for a root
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

// withKeys gives a key to each made-up part or picture that has none, in message i of this turn.
func (c *conversation) withKeys(m dataset.Message, i int) dataset.Message {
	m.Parts = slices.Clone(m.Parts)
	for j, part := range m.Parts {
		if part.Text == "" && part.Key == 0 {
			m.Parts[j].Key = words.Key(c.id, uint64(c.turns-1), uint64(i), uint64(j))
		}
	}
	m.Pictures = slices.Clone(m.Pictures)
	for j, picture := range m.Pictures {
		if picture.Key == 0 {
			m.Pictures[j].Key = words.Key(c.id, uint64(c.turns-1), uint64(i), uint64(len(m.Parts)+j))
		}
	}
	return m
}

// add appends m to the history, with our count of its tokens.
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
	h.endsWithUser, h.pictures = isUser(m.Role), h.pictures+len(m.Pictures)
	if client.config.TrimHistory > 0 {
		h.spans = append(h.spans, span{role: m.Role, bytes: len(h.encoded) - start, tokens: tokens, minTokens: least, pictures: len(m.Pictures)})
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
		for s := range task.Sessions(src.At(i)) {
			for n, turn := range s.Turns {
				if err := c.checkTurn(turn, &extra); err != nil {
					return fmt.Errorf("session %q, turn %d: %w", s.ID, n+1, err)
				}
			}
		}
	}
	return nil
}

func (c *Client) checkTurn(turn dataset.Turn, extra *parsedExtra) error {
	err := extra.parse(c, turn.Extra)
	for _, m := range turn.Input {
		err = cmp.Or(err, c.checkMessage(m))
	}
	if turn.Reply != nil {
		err = cmp.Or(err, c.checkMessage(asReply(*turn.Reply)))
	}
	return err
}

func (c *Client) checkMessage(m dataset.Message) error {
	m.Parts = nil            // text always encodes
	if len(m.Pictures) > 0 { // A small one tells whether the API takes any.
		m.Pictures = []dataset.Picture{{Format: "png", Width: 1, Height: 1}}
	}
	_, err := c.api.AppendMessage(nil, m, llmapi.Place{}, c.maker)
	return err
}

// Open starts the conversation of one session.
func (c *Client) Open(id string) session.Conversation {
	n := c.opened.Add(1) - 1
	conv := &conversation{client: c, id: id, uuid: newUUID(), target: c.targets[n%uint64(len(c.targets))]}
	switch models := c.config.Models; {
	case len(models) == 0:
	case c.config.RandomModel:
		conv.model = models[words.Key("model", c.config.Seed, n)%uint64(len(models))]
	default:
		// Each time URLs and models come round together the models move on by one, so every pair occurs.
		round := len(models)
		for round%len(c.targets) != 0 {
			round += len(models)
		}
		conv.model = models[(n+n/uint64(round))%uint64(len(models))]
	}
	return conv
}

// Skip counts sessions that another shard runs, so that later ones get the URL and model of an unsharded run.
func (c *Client) Skip(sessions int) { c.opened.Add(uint64(sessions)) }
