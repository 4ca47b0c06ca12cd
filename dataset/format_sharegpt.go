package dataset

import (
	"slices"

	"example.com/parley/dataset/internal/rows"
)

// shareGPTKeys are the names under which ShareGPT's files keep a conversation.
var shareGPTKeys = []string{"conversations", "conversation"}

func matchesShareGPT(first rows.Record) bool {
	return slices.ContainsFunc(shareGPTKeys, func(key string) bool { return first.List(key) != nil })
}

func newShareGPTReader(t *table, o Options) reader {
	r := newChatBuilder(t, o)
	return &conversationReader{chatBuilder: r, keys: shareGPTKeys, list: r.messages, guessed: o.Format == ""}
}
