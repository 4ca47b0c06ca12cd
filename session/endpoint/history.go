package endpoint

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"example.com/parley/dataset"
	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/prefix"
)

// history is the conversation so far.
type history struct {
	encoded      []byte // the start of a body; the rest of a request goes in its spare capacity
	start        int    // where the first message lies in encoded
	separator    string // see llmapi.API
	system       []byte // the messages that are encoded apart
	messages     int
	pictures     int
	tokens       int               // our own count, without chat template, pictures or uncounted
	uncounted    []dataset.Message // recorded replies, counted only if the server gives no usage
	reuse        reuse
	systemPrefix prefix.Path // the system messages that open it, which no trim changes
	spans        []span      // one for each message, kept only for trimming

	minTokens    int  // a lower bound on any server's count
	reasoned     bool // some reply holds reasoning, which a chat template may drop
	endsWithUser bool
	unanswered   int // placeholders for replies that were all reasoning
	last         serverCount
}

// span is a message as it lies in the encoded history, with the separator before it.
type span struct {
	role                     string
	bytes, tokens, minTokens int
	pictures                 int
	unanswered               bool
}

// serverCount is the server's count of the latest prompt, and ours at that time.
type serverCount struct {
	prompt                      int // 0 is unknown
	tokens, messages, minTokens int
	comparable                  bool // the next prompt holds all of this one
	truncated                   bool
}

func isUser(role string) bool { return role == "user" || role == "" }

func (h *history) count(count llmapi.Counter) int {
	for _, m := range h.uncounted {
		h.tokens += countMessage(count, m)
	}
	h.uncounted = nil
	return h.tokens
}

// markUnanswered marks the last message as the placeholder for a reply that was all reasoning.
func (h *history) markUnanswered() {
	h.unanswered++
	if len(h.spans) > 0 {
		h.spans[len(h.spans)-1].unanswered = true
	}
}

// trim drops exchanges, oldest first, until the prompt fits in limit or only system messages and
// the newest exchange are left. The first older messages are those from before this turn.
// An exchange runs from one user's turn to the next, so a tool result goes with its call.
func (h *history) trim(limit, older, toolTokens int) (trimmed bool) {
	for h.estimateServerCount(h.tokens+toolTokens) > limit {
		from := slices.IndexFunc(h.spans, func(s span) bool { return !llmapi.IsSystem(s.role) })
		to := h.nextExchange(from)
		if to < 0 || to > older && slices.ContainsFunc(h.spans[older:to], func(s span) bool { return !llmapi.IsSystem(s.role) }) {
			break
		}
		older -= h.drop(from, to)
		h.reuse, h.last.comparable, h.last.truncated = reuse{}, false, false
		trimmed = true
	}
	return trimmed
}

// nextExchange returns where the exchange after the one at from begins, or -1.
func (h *history) nextExchange(from int) int {
	answered := false
	for i := max(from, 0); i < len(h.spans); i++ {
		switch role := h.spans[i].role; {
		case isUser(role) && answered:
			return i
		case !isUser(role) && !llmapi.IsSystem(role):
			answered = true
		}
	}
	return -1
}

// drop cuts out messages from up to to, except system messages, and returns how many went.
func (h *history) drop(from, to int) (dropped int) {
	at := len(h.encoded)
	for _, s := range h.spans[from:] {
		at -= s.bytes
	}
	read, write, kept := at, at, h.spans[:from]
	opening := at == h.start
	for i, s := range h.spans[from:] {
		message := h.encoded[read : read+s.bytes]
		read += s.bytes
		if from+i < to && !llmapi.IsSystem(s.role) {
			h.tokens, h.minTokens, dropped = h.tokens-s.tokens, h.minTokens-s.minTokens, dropped+1
			h.pictures -= s.pictures
			if s.unanswered {
				h.unanswered--
			}
			continue
		}
		if opening && s.bytes > 0 { // now the first, so without its separator
			message, opening = bytes.TrimPrefix(message, []byte(h.separator)), false
			s.bytes = len(message)
		}
		write += copy(h.encoded[write:], message)
		kept = append(kept, s)
	}
	h.encoded, h.spans, h.messages = h.encoded[:write], kept, len(kept)
	return dropped
}

// estimateServerCount predicts the server's count of a prompt from our own: its last count plus the change since.
// Any surplus over our count is attributed first to the chat template around each message, and then to the tokenizer.
func (h *history) estimateServerCount(tokens int) int {
	const (
		maxTemplateTokens = 8   // for each message
		minSample         = 256 // tokens: the surplus of a shorter prompt says little of the tokenizer
	)
	last := h.last
	if last.prompt == 0 || last.messages == 0 {
		return tokens
	}
	surplus := float64(last.prompt - last.tokens)
	perMessage := min(max(surplus/float64(last.messages), 0), maxTemplateTokens)
	perToken := 1 + (surplus-perMessage*float64(last.messages))/float64(max(last.tokens, minSample))
	return last.prompt + int(math.Ceil(perToken*float64(tokens-last.tokens)+perMessage*float64(h.messages-last.messages)))
}

// recordUsage takes the server's count of the prompt just sent, and reports whether the server cut it.
// window is that of the server's context, or 0.
func (h *history) recordUsage(u llmapi.Usage, toolTokens, window int) (truncated bool) {
	const slack = 8 // tokens
	last, prompt := h.last, u.Prompt
	if prompt == 0 || u.Cached != nil && *u.Cached > prompt { // no count of the whole prompt
		h.last = serverCount{}
		return false
	}
	farBelow := prompt+slack < h.minTokens
	stalled := last.comparable && h.minTokens > last.minTokens && prompt-last.prompt <= max(h.minTokens-last.minTokens-slack, 0)
	atWindow := prompt <= window && prompt+slack > window && h.tokens > prompt+slack
	if last.truncated || farBelow || stalled || atWindow {
		h.last = serverCount{truncated: true} // a longer prompt will be cut too
		return true
	}
	h.last = serverCount{
		prompt: prompt, tokens: h.tokens + toolTokens, messages: h.messages, minTokens: h.minTokens,
		// Templates keep the reasoning of a tool loop only until the user speaks again.
		comparable: h.endsWithUser || !h.reasoned,
	}
	return false
}

// minTokens returns a lower bound on any tokenizer's count of m, given our own count.
// It rests on words, since tokenizers differ widely but all take about a token or more for each.
func (c *Client) minTokens(m dataset.Message, tokens int) int {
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
	if c.wordCostIsExact() {
		words = words*min(c.tokensPerWord, 1) + madeUp
	} else {
		words = (words + madeUp/c.tokensPerWord) * min(c.tokensPerWord, 1)
	}
	return int(max(perWord*words, perToken*float64(min(tokens, visible/2))))
}

// wordCostIsExact reports whether the one server and model in use counted the made-up words.
func (c *Client) wordCostIsExact() bool {
	return c.calibrated && len(c.targets) == 1 && len(c.config.Models) == 1
}

func hasReasoning(m dataset.Message) bool {
	return bytes.Contains(m.Extra, []byte(`"reasoning`)) || bytes.Contains(m.Extra, []byte(`"thinking`)) ||
		slices.ContainsFunc(m.Parts, func(part dataset.Part) bool {
			return strings.Contains(part.Text, "think>") || strings.Contains(part.Text, "[/THINK]") || strings.Contains(part.Text, "<|channel|>")
		})
}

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
		slack      = 8  // tokens
		minVisible = 32 // tokens of reasoning; less is lost among those that the template adds
	)
	dropped := counted && prompt+slack < r.processed+sent.minNewTokens
	if r.reasoning > 0 && fromUser {
		// Most templates drop reasoning, so it stays only if the count shows that. A new picture hides it.
		kept := counted && !sent.newPictures && r.reasoning >= minVisible && prompt > r.processed+sent.newTokens-r.reasoning/2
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

// addReply takes the content and the token count of a live reply that the server generated right after the prompt.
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
