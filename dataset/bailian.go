package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	bailianBlock = 16 // tokens
	noParent     = -1
)

// bailianReader reads Alibaba's Bailian traces, where a session is a chain of requests that name their parents.
// A file may list them in any order, so finish links the rows.
type bailianReader struct {
	trace
	chats chunked[bailianChat]
}

type bailianChat struct {
	id, parent int64
	at         time.Duration
	line       int32
	row        int32 // -1 if the request failed
}

func matchesBailian(r record) bool { return r.has("chat_id", "parent_chat_id") }

func newBailianReader(t *table, _ Options) reader {
	return &bailianReader{trace: trace{table: t, input: "input_length", output: "output_length", time: "timestamp"}}
}

func (b *bailianReader) read(rec record) error {
	b.noteUnused(rec, "chat_id", "parent_chat_id", "hash_ids", "turn")
	r, err := b.lengths(rec)
	if err != nil {
		return err
	}
	if r.at, err = needSeconds(rec, b.time); err != nil {
		return err
	}
	chat := bailianChat{at: r.at, line: r.line, row: -1}
	if chat.id, chat.parent, err = chatIDs(rec); err != nil {
		return err
	}
	if !b.skips(r) {
		v, err := need(rec, "hash_ids")
		if err != nil {
			return err
		}
		if err := r.readBlocks(v, bailianBlock); err != nil {
			return err
		}
		chat.row = b.table.rows.push(r)
	}
	b.chats.push(chat)
	return nil
}

func chatIDs(rec record) (id, parent int64, err error) {
	read := func(v value, what string) (int64, error) {
		n, err := strconv.ParseInt(strings.TrimSuffix(string(v.unquoted()), ".0"), 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%s is %v; write a whole number", what, v)
		}
		return n, nil
	}
	v, err := need(rec, "chat_id")
	if err != nil {
		return 0, 0, err
	}
	if id, err = read(v, "chat_id"); err != nil {
		return 0, 0, err
	}
	v, ok := rec.get("parent_chat_id")
	if !ok {
		return id, noParent, nil
	}
	parent, err = read(v, "parent_chat_id")
	return id, parent, err
}

func (b *bailianReader) finish() ([]string, error) {
	chats := slices.AppendSeq(make([]*bailianChat, 0, b.chats.len()), b.chats.all())
	slices.SortStableFunc(chats, func(x, y *bailianChat) int { return cmp.Compare(x.at, y.at) })

	const none = -1                               // all of the chain so far has failed
	sessions := make(map[int64]int32, len(chats)) // by chat id
	orphans := 0
	for _, c := range chats {
		if _, repeated := sessions[c.id]; repeated {
			return nil, lineError{int(c.line), fmt.Errorf("chat_id %d appears twice; give each request an id of its own", c.id)}
		}
		session, found := sessions[c.parent]
		if !found || c.parent == noParent {
			session = none
		}
		if !found && c.parent != noParent {
			orphans++
		}
		switch {
		case c.row < 0:
		case session == none:
			session = b.table.open(strconv.FormatInt(c.id, 10), c.row)
		default:
			b.table.link(session, c.row)
		}
		sessions[c.id] = session
	}
	notes, err := b.trace.finish()
	if orphans > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d requests have no earlier parent in the file, and start sessions", orphans, len(chats)))
	}
	return notes, err
}
