package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/parley/dataset/internal/rows"
)

const (
	bailianBlock = 16 // tokens
	noParent     = -1
)

// bailianReader reads Alibaba's Bailian traces, where a session is a chain of requests that name their parents.
// A file may list them in any order, so finish links the rows.
type bailianReader struct {
	trace
	chats     chunked[bailianChat]
	blockSize int32
}

type bailianChat struct {
	id, parent int64
	at         time.Duration // a placeholder
	line       int32
	row        int32 // -1 if the request failed
}

func matchesBailian(r rows.Record) bool { return r.Has("chat_id", "parent_chat_id") }

func newBailianReader(t *table, o Options) reader {
	return &bailianReader{
		trace:     trace{table: t, input: "input_length", output: "output_length", time: "timestamp", times: newTimestamps(o, rows.Seconds)},
		blockSize: cmp.Or(int32(o.BlockSize), bailianBlock),
	}
}

func (b *bailianReader) read(rec rows.Record) error {
	b.noteUnused(rec, "chat_id", "parent_chat_id", "hash_ids", "turn")
	r, err := b.request(rec)
	if err != nil {
		return err
	}
	chat := bailianChat{at: r.at, line: r.line, row: -1, parent: noParent}
	if chat.id, err = chatID(rec, "chat_id"); err == nil && rec.HasValue("parent_chat_id") {
		chat.parent, err = chatID(rec, "parent_chat_id")
	}
	if err != nil {
		return err
	}
	if !b.skipIfFailed(r) {
		v, err := rec.Require("hash_ids")
		if err != nil {
			return err
		}
		if err := r.readBlocks(v, b.blockSize); err != nil {
			return err
		}
		chat.row = b.table.rows.push(r)
	}
	b.chats.push(chat)
	return nil
}

// chatID reads the whole number under key.
func chatID(rec rows.Record, key string) (int64, error) {
	v, err := rec.Require(key)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(string(v.Unquoted()), ".0"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is %v; write a whole number", key, v)
	}
	return n, nil
}

// finish links each request to its parent. A session cannot branch, so a second child starts one of its own.
func (b *bailianReader) finish() ([]string, error) {
	notes, err := b.times.resolve(&b.table.rows)
	if err != nil {
		return nil, err
	}
	chats := slices.AppendSeq(make([]*bailianChat, 0, b.chats.len()), b.chats.all())
	slices.SortStableFunc(chats, func(x, y *bailianChat) int { return cmp.Compare(b.times.at(x.at), b.times.at(y.at)) })

	// A failed request has the place of its parent, so that its child can follow that.
	type place struct{ session, row int32 }
	nowhere := place{-1, -1}
	places := make(map[int64]place, len(chats)) // by chat id
	orphans, branches := 0, 0
	for _, c := range chats {
		if _, repeated := places[c.id]; repeated {
			return nil, rows.AtLine(int(c.line), fmt.Errorf("chat_id %d appears twice; give each request an id of its own", c.id))
		}
		parent, found := places[c.parent]
		if !found || c.parent == noParent {
			parent = nowhere
		}
		if !found && c.parent != noParent {
			orphans++
		}
		switch {
		case c.row < 0:
			places[c.id] = parent
		case parent != nowhere && b.table.sessions.at(parent.session).last == parent.row:
			b.table.link(parent.session, c.row)
			places[c.id] = place{parent.session, c.row}
		default:
			if parent != nowhere {
				branches++
			}
			places[c.id] = place{b.table.open(strconv.FormatInt(c.id, 10), c.row), c.row}
		}
	}
	if orphans > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d requests have no earlier parent in the file, and start sessions", orphans, len(chats)))
	}
	if branches > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d requests branch from a parent that has a child already, and start sessions", branches, len(chats)))
	}
	return b.trace.finish(notes)
}
