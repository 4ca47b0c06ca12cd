package dataset

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/llmapi/apijson"
	"example.com/parley/internal/picture"
	"example.com/parley/internal/words"
)

// WriteAnonymous writes f as native JSONL that holds only its lengths, its times from the first request,
// and what its prompts share. Ids and keys are numbered in order of appearance. Text is measured with count.
func WriteAnonymous(w io.Writer, f *File, count func(string) int) error {
	a := anonymizer{
		count: count, start: sync.OnceValue(func() time.Duration { return earliestTurn(f) }),
		ids: map[string]int{}, keys: map[keySource]uint64{}, lengths: map[digest]int{}, tools: map[digest]string{},
	}
	if f.HasHashIDs() {
		a.mask = blockMask
	}
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	hasDelays := sync.OnceValue(func() bool { return anyDelay(f) })
	for at, s := range allSessions(f) {
		fresh := a.session(s)
		for n, origin := range origins(f, at, s) {
			if err := encoder.Encode(encodeRow(fresh, n, a.origin(origin), hasDelays)); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// anonymizer builds each value anew from what may be kept, so that a field that is added later cannot leak.
type anonymizer struct {
	count func(string) int
	start func() time.Duration
	mask  uint64 // blockMask if keys are written as hash_ids

	ids     map[string]int
	keys    map[keySource]uint64
	lengths map[digest]int
	tools   map[digest]string
}

// digest stands for a text in memory. It is never written.
type digest [16]byte

// with returns the digest of d followed by text.
func (d digest) with(text string) digest {
	sum := sha256.Sum256(append(d[:], text...))
	return digest(sum[:len(d)])
}

// keySource is what a new key stands for: a text or an old key.
type keySource struct {
	text digest
	key  uint64
	// dropped covers what came just before and is not written, such as a role or a tool call's id.
	// Prompts that differ there must still differ.
	dropped digest
}

func (a *anonymizer) key(source keySource) uint64 {
	if a.keys[source] == 0 {
		a.keys[source] = uint64(len(a.keys) + 1)
	}
	return a.keys[source] ^ a.mask
}

func (a *anonymizer) id(old string) string {
	if a.ids[old] == 0 {
		a.ids[old] = len(a.ids) + 1
	}
	return "s" + strconv.Itoa(a.ids[old])
}

// session returns s with only the ids of its children, which are written in their turn.
func (a *anonymizer) session(s Session) Session {
	fresh := Session{ID: a.id(s.ID), Fork: s.Fork}
	for _, old := range s.Turns {
		turn := Turn{Input: a.messages(old.Input), Reset: old.Reset, Output: old.Output, Cap: old.Cap, Think: old.Think, Extra: a.extra(old.Extra)}
		if old.Reply != nil {
			turn.Reply = &a.messages([]Message{*old.Reply})[0]
		}
		if old.At != nil {
			turn.At = new(*old.At - a.start())
		}
		for _, child := range old.Spawn {
			turn.Spawn = append(turn.Spawn, Session{ID: a.id(child.ID)})
		}
		for _, id := range old.Await {
			turn.Await = append(turn.Await, a.id(id))
		}
		fresh.Turns = append(fresh.Turns, turn)
	}
	return fresh
}

// origin returns a row that makes its turn be written as hash_ids, if old was.
func (a *anonymizer) origin(old *row) *row {
	if a.mask == 0 || !new(rowJSON).setBlocks(old) {
		return new(row)
	}
	fresh := &row{input: old.input, blockSize: old.blockSize}
	for _, key := range old.blocks {
		fresh.blocks = append(fresh.blocks, a.key(keySource{key: key}))
	}
	return fresh
}

// messages turns text and tool calls into recipes. A tool's result becomes a user's message, as it has no call to answer.
func (a *anonymizer) messages(old []Message) (fresh []Message) {
	var dropped digest
	for _, m := range old {
		role := m.Role
		if !slices.Contains([]string{"system", "developer", "user", "assistant"}, role) {
			role, dropped = "user", dropped.with(role)
		}
		// Some chat templates refuse two user messages in a row.
		if last := len(fresh) - 1; last < 0 || role == m.Role || fresh[last].Role != role || len(fresh[last].Pictures) > 0 {
			fresh = append(fresh, Message{Role: role})
		}
		out := &fresh[len(fresh)-1]
		addText := func(identity, text string) {
			id := digest{}.with(identity)
			if _, known := a.lengths[id]; !known {
				a.lengths[id] = a.count(text)
			}
			if a.lengths[id] == 0 {
				dropped = dropped.with(identity)
				return
			}
			out.Parts, dropped = append(out.Parts, Part{Tokens: a.lengths[id], Key: a.key(keySource{text: id, dropped: dropped})}), digest{}
		}
		for _, p := range m.Parts {
			switch {
			case p.Text != "":
				addText("text "+p.Text, p.Text)
			case p.Key != 0:
				out.Parts, dropped = append(out.Parts, Part{Tokens: p.Tokens, Key: a.key(keySource{key: p.Key, dropped: dropped})}), digest{}
			default:
				out.Parts = append(out.Parts, Part{Tokens: p.Tokens})
			}
		}
		for _, p := range m.Pictures {
			out.Pictures = append(out.Pictures, a.picture(p))
		}
		if len(m.Extra) > 0 {
			text, _ := apijson.MessageText(m.Extra) // Chat templates drop the reasoning.
			addText("fields "+string(m.Extra), text)
		}
	}
	return fresh
}

// picture returns a recipe for made-up pixels of the size of p.
func (a *anonymizer) picture(p Picture) Picture {
	fresh := Picture{Format: p.Format, Width: p.Width, Height: p.Height}
	if p.Data != "" {
		size, _, _ := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(p.Data))) // Open has checked it.
		fresh.Width, fresh.Height = min(max(size.Width, 1), picture.MaxSide), min(max(size.Height, 1), picture.MaxSide)
	}
	if p.Data != "" || p.Key != 0 {
		fresh.Key = a.key(keySource{text: digest{}.with(p.Data), key: p.Key})
	}
	return fresh
}

// extra keeps the two lengths among a turn's body fields: the limit on the reply, and that of the tool definitions.
func (a *anonymizer) extra(old json.RawMessage) json.RawMessage {
	if len(old) == 0 {
		return nil
	}
	var fields []rows.Field
	if limit := apijson.OutputLimit(old); limit > 0 {
		fields = append(fields, rows.NewField([]byte("max_tokens"), rows.Value(strconv.Itoa(limit))))
	}
	if tools := rows.Value(old).Member("tools"); tools != nil {
		fields = append(fields, rows.NewField([]byte("tools"), rows.Value(a.madeUpTools(string(tools)))))
	}
	if fields == nil {
		return nil
	}
	return rows.Object(fields)
}

// madeUpTools returns the definition of one tool that is as long as all of old, unless old is shorter than any can be.
func (a *anonymizer) madeUpTools(old string) string {
	if old == "[]" {
		return old
	}
	id := digest{}.with(old)
	if a.tools[id] == "" {
		number := len(a.tools) + 1
		define := func(tokens int) string {
			return fmt.Sprintf(`[{"type":"function","function":{"name":"tool_%d","description":"a %s","parameters":{"type":"object"}}}]`,
				number, words.Maker{}.Append(nil, uint64(number), tokens))
		}
		// A word is one token, so the second try is exact with the usual tokenizers.
		want := a.count(old)
		tokens := max(want+1-a.count(define(1)), 1)
		a.tools[id] = define(max(tokens+want-a.count(define(tokens)), 1))
	}
	return a.tools[id]
}
