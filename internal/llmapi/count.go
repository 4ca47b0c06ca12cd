package llmapi

import "bytes"

// Counter is a tokenizer: it returns the number of tokens in a text.
type Counter func(string) int

// maxTokenRatio is the most tokens that a server's tokenizer is likely to count for one of ours, or for a word.
const maxTokenRatio = 1.5

// OutputCount is a reply's tokens, split by kind.
type OutputCount struct {
	Total     int
	streamed  int  // the tokens that may have come as text; 0 is unknown
	Content   int  // what goes back in the history
	Reasoning *int // nil if there is no sign of any, or its amount is unknown
	Estimated bool // total is the tokenizer's

	answerOnly bool // streamed leaves out the reasoning, which was hidden or summarised
}

// Count returns the tokens of r. It uses the tokenizer only for what the server's usage leaves out.
func (r *Reply) Count(count Counter) OutputCount {
	n := OutputCount{Total: r.Usage.generated(), Reasoning: r.Usage.Reasoning}
	shown := len(r.Reasoning) > 0
	if shown && n.Reasoning != nil && *n.Reasoning == 0 {
		n.Reasoning = nil // a server that does not count it
	}
	if n.Total == 0 {
		return r.estimate(count)
	}
	if n.Reasoning == nil && (shown || r.Usage.reasoned) {
		if !shown || !count.covers(n.Total, r.Chunks, r.Reasoning, r.Content, r.ToolCall) {
			n.Content = min(n.Total, count(string(r.Content))) // an unknown part of the total was never sent
			return n
		}
		n.Reasoning = new(count.share(n.Total, r.Reasoning, r.Content, r.ToolCall))
	}
	answer := n.Total
	if n.Reasoning != nil && *n.Reasoning <= n.Total { // else the total cannot include it
		answer -= *n.Reasoning
	}
	n.streamed, n.Content = n.Total, answer
	if !shown || *n.Reasoning > n.Total || !count.covers(*n.Reasoning, r.Chunks-r.answerChunks, r.Reasoning) {
		n.streamed, n.answerOnly = answer, true
	}
	if len(r.ToolCall) > 0 || len(r.Content) == 0 {
		n.Content = count.share(answer, r.Content, r.ToolCall)
	}
	return n
}

// covers reports whether texts, which came in so many chunks, can be all of the server's tokens
// and no mere summary of them.
func (count Counter) covers(tokens, chunks int, texts ...[]byte) bool {
	const marks = 4 // tokens without text, such as those around reasoning
	least := int(float64(tokens-marks) / maxTokenRatio)
	return chunks >= least || count(string(bytes.Join(texts, nil))) >= least
}

func (r *Reply) estimate(count Counter) OutputCount {
	n := OutputCount{Content: count(string(r.Content)), Estimated: r.Chunks > 0}
	n.Total = n.Content + count(string(r.ToolCall))
	if len(r.Reasoning) > 0 {
		n.Reasoning = new(count(string(r.Reasoning)))
		n.Total += *n.Reasoning
	}
	n.streamed = n.Total
	return n
}

// share returns how many of the server's total tokens fall to part, by the tokenizer's proportions.
func (count Counter) share(total int, part []byte, others ...[]byte) int {
	own := count(string(part))
	if own == 0 {
		return 0
	}
	all := own
	for _, other := range others {
		all += count(string(other))
	}
	return (total*own + all/2) / all
}
