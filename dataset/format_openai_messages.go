package dataset

import "example.com/parley/dataset/internal/rows"

// matchesMessages leaves a row that is one turn of a trace, or gives its input another way too, to
// the formats that know those keys.
func matchesMessages(first rows.Record) bool {
	return first.List("messages") != nil && !first.Has("timestamp", "output_length") &&
		!first.HasAny("input_length", "text_input", "hash_ids", "parley", "delay")
}

func newMessagesReader(t *table, o Options) reader {
	r := newChatBuilder(t, o)
	return &conversationReader{chatBuilder: r, keys: []string{"messages"}, list: r.messages, guessed: o.Format == ""}
}
