package endpoint

import "bytes"

// reuse tracks how much of a history a perfect prefix cache could serve. That is what the server has
// already processed, unless its chat template now renders that differently. Templates do so by dropping
// the reasoning that followed the user's last message, and a cache can serve nothing after the gap.
type reuse struct {
	processed int // tokens that the server has seen in this order
	stable    int // those of them up to the user's last message
	reasoning int // tokens of reasoning within the content of the replies since
}

// addPrompt takes the count of the prompt just sent, and returns how much of it was reusable.
// fromUser says that the prompt ends with the user's message, and counted that the count is the server's.
func (r *reuse) addPrompt(prompt int, sent *prepared, fromUser, counted bool) (reusable int) {
	const (
		slack        = 8  // tokens
		leastVisible = 32 // tokens of reasoning; less is lost among those that the template adds
	)
	dropped := counted && prompt+slack < r.processed+sent.minNewTokens
	if r.reasoning > 0 && fromUser {
		// Most templates drop reasoning, so it stays only if the count shows that.
		kept := counted && r.reasoning >= leastVisible && prompt > r.processed+sent.newTokens-r.reasoning/2
		dropped = dropped || !kept
	}
	reusable = r.processed
	if dropped {
		reusable = r.stable
	}
	if r.processed = prompt; fromUser || dropped || r.stable == 0 {
		r.stable, r.reasoning = prompt, 0
	}
	return reusable
}

// addReply takes a live reply's content, of so many tokens, that the server generated right after the prompt.
func (r *reuse) addReply(content []byte, tokens int) {
	r.processed += tokens
	if n := inlineReasoning(content); n > 0 {
		r.reasoning += max(tokens*n/len(content), 1)
	}
}

// reasoningEnds close the reasoning that a server without a reasoning parser leaves in the content.
var reasoningEnds = []string{"</think>", ":think>", "[/THINK]", "<|channel|>final"}

// inlineReasoning returns how many bytes at the start of content are reasoning that a template would recognise.
func inlineReasoning(content []byte) int {
	for _, mark := range reasoningEnds {
		if end := bytes.LastIndex(content, []byte(mark)); end >= 0 {
			return end + len(mark)
		}
	}
	return 0
}
