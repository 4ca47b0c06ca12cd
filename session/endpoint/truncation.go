package endpoint

import (
	"bytes"
	"slices"
	"strings"

	"example.com/parley/dataset"
)

// noteCount takes the server's count of the prompt just sent, and reports whether the server cut it.
// window is that of the server's context, or 0.
func (h *history) noteCount(u usage, toolTokens, window int) (truncated bool) {
	const slack = 8 // tokens
	last, prompt := h.last, u.prompt
	if prompt == 0 || u.cached != nil && *u.cached > prompt { // no count of the whole prompt
		h.last = serverCount{}
		return false
	}
	farBelow := prompt+slack < h.least
	stalled := last.comparable && h.least > last.least && prompt-last.prompt <= max(h.least-last.least-slack, 0)
	atWindow := prompt <= window && prompt+slack > window && h.tokens > prompt+slack
	if last.truncated || farBelow || stalled || atWindow {
		h.last = serverCount{truncated: true} // a longer prompt will be cut too
		return true
	}
	h.last = serverCount{
		prompt: prompt, tokens: h.tokens + toolTokens, messages: h.messages, least: h.least,
		// Templates keep the reasoning of a tool loop only until the user speaks again.
		comparable: h.endsWithUser || !h.reasoned,
	}
	return false
}

// leastTokens returns a floor under what any tokenizer makes of m, in which we count so many tokens.
// It rests on words, since tokenizers differ widely but all take about a token or more for each.
func (c *Client) leastTokens(m dataset.Message, tokens int) int {
	const (
		perWord  = 0.75
		perToken = 0.2 // for text without spaces
	)
	var words, madeUp float64
	visible := 0 // bytes; a reply may count tokens that have no text
	for _, part := range m.Parts {
		if part.Text == "" {
			madeUp += float64(max(part.Tokens, 0))
		}
		for word := range strings.FieldsSeq(part.Text) {
			words, visible = words+1, visible+len(word)
		}
	}
	if c.wordCostIsSure() {
		words = words*min(c.tokensPerWord, 1) + madeUp
	} else {
		words = (words + madeUp/c.tokensPerWord) * min(c.tokensPerWord, 1)
	}
	return int(max(perWord*words, perToken*float64(min(tokens, visible/2))))
}

// wordCostIsSure reports whether the one server and model in use weighed the made-up words.
func (c *Client) wordCostIsSure() bool {
	return c.weighedByServer && len(c.targets) == 1 && len(c.config.Models) == 1
}

func hasReasoning(m dataset.Message) bool {
	return bytes.Contains(m.Extra, []byte(`"reasoning`)) || bytes.Contains(m.Extra, []byte(`"thinking`)) ||
		slices.ContainsFunc(m.Parts, func(part dataset.Part) bool {
			return strings.Contains(part.Text, "think>") || strings.Contains(part.Text, "[/THINK]") || strings.Contains(part.Text, "<|channel|>")
		})
}
