package dataset

import (
	"slices"

	"example.com/parley/dataset/internal/rows"
)

var (
	shareGPTKeys     = []string{"conversations", "conversation"}
	conversationKeys = append([]string{"messages", "turns"}, shareGPTKeys...)
)

func matchesShareGPT(first rows.Record) bool {
	return slices.ContainsFunc(shareGPTKeys, func(key string) bool { return first.List(key) != nil })
}

func newShareGPTReader(t *table, o Options) reader {
	r := newChatBuilder(t, o)
	return &conversationReader{chatBuilder: r, keys: shareGPTKeys, list: r.messages, guessed: o.Format == ""}
}
