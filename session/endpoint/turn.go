package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/millis"
	"example.com/parley/internal/prefix"
	"example.com/parley/session"
)

// prepared is a turn that is ready to send.
type prepared struct {
	body         []byte
	model        string
	limit        *int
	capped       bool
	newTokens    int
	minNewTokens int         // a lower bound on any server's count of the turn's messages
	newPictures  bool        // the turn adds pictures, which neither count includes
	path         prefix.Path // set if the prompt starts from an empty history, or was trimmed
	recorded     *dataset.Message
	text         *session.Text
}

// Prepare adds the turn to the history and encodes its request, so that Send has only to write it.
func (c *conversation) Prepare(turn dataset.Turn) error {
	c.turns++
	if err := c.prepare(turn); err != nil {
		return fmt.Errorf("session %q, turn %d: %w", c.id, c.turns, err)
	}
	return nil
}

func (c *conversation) prepare(turn dataset.Turn) error {
	client, h, d := c.client, &c.history, c.target.dialect
	if err := c.extra.parse(client, turn.Extra); err != nil {
		return err
	}
	f := client.api.BodyFields(d, client.extra, llmapi.Options{
		Model: c.model, Stream: !client.config.NoStreaming, Extra: c.extra.fields,
		Output: turn.Output, Force: !turn.Cap && !client.config.NoForceOutput,
	})
	next := &prepared{model: llmapi.Unquote(f.Get("model"))}
	if limit := client.api.OutputLimit(f); limit > 0 {
		next.limit = &limit
	}
	// A limit from the body fields is sent as it stands, never forced.
	next.capped = next.limit != nil && (turn.Cap || *next.limit != turn.Output)
	if next.model == "" {
		return errors.New("no model: name one, or let the preflight find it")
	}
	if tools := llmapi.Unquote(f.Get("tools")); tools != c.tools.text {
		c.tools = countedText{tools, client.count(tools)}
		h.last.comparable, h.reuse = false, reuse{} // they come first in a prompt
	}
	if next.model != c.lastModel {
		c.lastModel, h.reuse = next.model, reuse{}
	}
	if turn.Reset || h.encoded == nil {
		*h = history{encoded: client.api.OpenBody(h.encoded[:0], d), separator: client.api.Separator}
		h.start = len(h.encoded)
	}
	older := h.messages
	if err := c.addInput(turn.Input, next); err != nil {
		return err
	}
	if limit := client.config.TrimHistory; limit > 0 && h.trim(limit, older, c.tools.tokens) {
		next.path = h.systemPrefix
	}
	if turn.Reply != nil {
		if err := client.checkMessage(asReply(*turn.Reply)); err != nil {
			return err
		}
		next.recorded = new(c.withKeys(*turn.Reply, len(turn.Input)))
	}
	next.body = client.api.CloseBody(h.encoded, h.system, f, d)
	h.encoded = next.body[:len(h.encoded)]
	c.next = next
	return nil
}

// addInput puts a turn's messages in the history, and what is known of them in next.
func (c *conversation) addInput(input []dataset.Message, next *prepared) error {
	h := &c.history
	opening, start, least := h.messages == 0, len(h.encoded), h.minTokens
	var pieces prefix.Pieces
	preamble := 0 // pieces of the system messages that come first
	for i, m := range input {
		m = c.withKeys(m, i)
		next.newPictures = next.newPictures || len(m.Pictures) > 0
		from := len(pieces)
		pieces = pieces.Append(c.client.count, m)
		if err := c.add(m, pieces[from:].Tokens(), false); err != nil {
			return err
		}
		if preamble == from && llmapi.IsSystem(m.Role) {
			preamble = len(pieces)
		}
	}
	next.newTokens, next.minNewTokens = c.added.Count(pieces, opening), h.minTokens-least
	if opening {
		next.path.Mark(next.model)
		if c.tools.text != "" {
			next.path.Text(c.tools.text, c.tools.tokens)
		}
		next.path.Add(pieces[:preamble])
		h.systemPrefix = next.path
		next.path.Add(pieces[preamble:])
	}
	if c.client.config.KeepText {
		next.text = &session.Text{Messages: slices.Concat([]byte("["), c.asChat(input, h.encoded[start:]), []byte("]"))}
	}
	return nil
}

// Send sends the prepared turn, measures the reply and adds it to the history.
func (c *conversation) Send(ctx context.Context) session.Result {
	client, next := c.client, c.next
	if next == nil {
		panic("endpoint: Send without Prepare")
	}
	c.next = nil
	requestID := newUUID()
	x := &exchange{target: c.target, body: next.body}
	x.header = http.Header{"X-Request-Id": {requestID}, client.config.SessionHeader: {c.uuid}}
	if c.parentUUID != "" {
		x.header.Set(parentHeader, c.parentUUID)
	}
	if c.sessionToken != "" {
		x.header.Set(sessionTokenHeader, c.sessionToken)
	}
	x.reply.OnFirstToken = func() { client.index.Add(next.path) }
	shared := client.index.Shared(next.path)

	client.do(ctx, x)

	c.sessionToken = cmp.Or(x.sessionToken, c.sessionToken)
	if x.bodyInUse {
		c.history.encoded = slices.Clone(c.history.encoded)
	}
	if client.api.HidesLength && x.reply.Finish == "stop" && next.limit != nil && x.reply.Usage.Output >= *next.limit {
		x.reply.Finish = "length"
	}
	result := x.timings()
	result.StampsMerged = x.reply.Merged || !client.dialer.KernelStamps()
	result.RequestID, result.URL, result.Model = requestID, c.target.name, next.model
	result.ResponseID, result.FinishReason = x.secrets.clean(x.reply.ID), x.secrets.clean(x.reply.Finish)
	result.NewTokens, result.MaxTokens, result.Capped = new(next.newTokens), next.limit, next.capped
	result.Error, result.Text = x.failure, next.text
	if result.Text != nil {
		result.Text.Reply = x.secrets.hide(string(x.reply.Content))
	}
	if x.failure == nil {
		if client.constantUsage > 0 && x.reply.Usage.Prompt == client.constantUsage {
			x.reply.Usage = llmapi.Usage{}
		}
		output := x.reply.Count(client.count)
		result.Truncated = c.history.recordUsage(x.reply.Usage, c.tools.tokens, c.target.window)
		c.setCounts(&result, &x.reply, output)
		own := c.history.reuse.addPrompt(*result.PromptTokens, next, c.history.endsWithUser, x.reply.Usage.Prompt > 0)
		result.ReusableTokens, result.MissingAnswers = new(min(max(own, shared), *result.PromptTokens)), c.history.unanswered
		if x.reply.Usage.Prompt == 0 && c.history.pictures > 0 { // The text alone says little of what a cache could save.
			result.PicturesUncounted, result.ReusableTokens = true, nil
		}
		c.addReply(next.recorded, &x.reply, output)
	}
	return result
}

// timings returns a Result with the times of x, as far as it came.
func (x *exchange) timings() session.Result {
	result := session.Result{Sent: x.sent, Ended: x.ended, Resent: x.resent, EndMS: ms(x.ended.Sub(x.sent))}
	if x.attempt.connect > 0 {
		result.ConnectMS = ms(x.attempt.connect)
	}
	lag, read := x.attempt.watch.Lag()
	if read {
		result.ReadLagMS = ms(lag)
	}
	r := &x.reply
	if x.failure == nil || r.Chunks > 0 {
		result.Chunks = new(r.Chunks)
	}
	if r.Chunks > 0 && x.failure == nil {
		result.LatencyMS = ms(r.LastToken().Sub(x.sent))
	}
	if r.Chunks > 0 && !r.Whole {
		result.TTFTMS = ms(r.FirstToken().Sub(x.sent))
	}
	if r.Chunks > 1 {
		result.SecondTokenMS, result.MaxGapMS = ms(r.SecondGap), ms(r.MaxGap)
		result.Buffered = r.Buffered(x.sent, lag)
	}
	return result
}

func ms(d time.Duration) *float64 { return new(millis.Of(d)) }

// setCounts fills in the token counts, and the ITL that rests on them.
func (c *conversation) setCounts(result *session.Result, r *llmapi.Reply, output llmapi.OutputCount) {
	prompt := r.Usage.Prompt
	result.TokenSource = session.CountedByServer
	if prompt == 0 || output.Estimated {
		result.TokenSource = session.CountedByTokenizer
	}
	if prompt == 0 {
		prompt = c.history.count(c.client.count) + c.tools.tokens
	}
	result.PromptTokens, result.CachedTokens = &prompt, r.Usage.Cached
	result.OutputTokens, result.ReasoningTokens = new(output.Total), output.Reasoning
	if !result.Buffered {
		result.ITLMS, result.TextlessMS = r.ITL(output, c.client.count)
	}
}

// emptyReplyText takes the place of a reply without text, at about one token. Some servers refuse an empty
// assistant message, and some templates two user messages in a row.
const emptyReplyText = "..."

// addReply puts the recorded reply in the history or, without one, the live reply.
func (c *conversation) addReply(recorded *dataset.Message, live *llmapi.Reply, output llmapi.OutputCount) {
	h := &c.history
	if recorded != nil {
		tokens := 0
		if c.client.config.TrimHistory > 0 {
			tokens = countMessage(c.client.count, *recorded)
		} else {
			h.uncounted = append(h.uncounted, *recorded)
		}
		_ = c.add(asReply(*recorded), tokens, false) // Prepare has checked it
		return
	}
	text, tokens := string(live.Content), output.Content
	blank, reasoned := len(bytes.TrimSpace(live.Content)) == 0, live.Reasoned()
	switch {
	case blank && c.client.api != llmapi.Completions:
		text, tokens = emptyReplyText, 1
	case !reasoned: // else the server has seen the answer only after reasoning that is not sent back
		h.reuse.addReply(live.Content, tokens)
	}
	_ = c.add(dataset.Message{Role: "assistant", Parts: []dataset.Part{{Text: text}}}, tokens, true) // text always encodes
	if blank && reasoned && len(live.ToolCall) == 0 {
		h.markUnanswered()
	}
}
