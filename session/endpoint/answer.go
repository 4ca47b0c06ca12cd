package endpoint

import (
	"bytes"

	"example.com/parley/dataset"
)

// standIn takes the place of a reply without text, at about one token. Some servers refuse an empty
// assistant message, and some templates two user messages in a row.
const standIn = "..."

// addReply puts the recorded reply in the history or, without one, the live reply.
func (c *conversation) addReply(recorded *dataset.Message, live *reply, output outputCount) {
	h := &c.history
	if recorded != nil {
		tokens := 0
		if c.client.config.TrimHistory > 0 {
			tokens = c.client.count.message(*recorded)
		} else {
			h.uncounted = append(h.uncounted, *recorded)
		}
		_ = c.add(asReply(*recorded), tokens, false) // Prepare has checked it
		return
	}
	text, tokens := string(live.content), output.content
	blank, reasoned := len(bytes.TrimSpace(live.content)) == 0, live.reasoned()
	switch {
	case blank && c.client.api != (completions{}):
		text, tokens = standIn, 1
	case !reasoned: // else the server has seen the answer only after reasoning that is not sent back
		h.reuse.noteReply(live.content, tokens)
	}
	_ = c.add(dataset.Message{Role: "assistant", Parts: []dataset.Part{{Text: text}}}, tokens, true) // text always encodes
	if blank && reasoned && len(live.toolCall) == 0 {
		h.noteUnanswered()
	}
}

// reasoned reports whether the model reasoned apart from its content, in the open or not.
func (r *reply) reasoned() bool {
	return len(r.reasoning) > 0 || r.usage.thought || r.usage.reasoning != nil && *r.usage.reasoning > 0
}

// loadTokenizer loads the tokenizer if replies like this one of the preflight need it. During the run,
// that would make turns late.
func (c *Client) loadTokenizer(r *reply) {
	if r.chunks > 0 && (r.usage.prompt == 0 || r.usage.output == 0) || r.reasoned() {
		c.count("load")
	}
}
