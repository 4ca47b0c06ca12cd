package endpoint

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"example.com/parley/session"
)

func (c *conversation) Send(ctx context.Context) session.Result {
	client, next := c.client, c.next
	if next == nil {
		panic("endpoint: Send without Prepare")
	}
	c.next = nil
	requestID := newUUID()
	x := &exchange{target: c.target, body: next.body}
	x.header = http.Header{"X-Request-Id": {requestID}, client.config.SessionHeader: {c.uuid}}
	if c.sessionToken != "" {
		x.header.Set(sessionTokenHeader, c.sessionToken)
	}
	x.reply.onFirstToken = func() { client.index.Add(next.path) }
	shared := client.index.Shared(next.path)

	client.run(ctx, x)

	c.sessionToken = cmp.Or(x.sessionToken, c.sessionToken)
	if x.bodyInUse {
		c.history.encoded = slices.Clone(c.history.encoded)
	}
	if client.api.traits().hidesLength && x.reply.finish == "stop" && next.limit != nil && x.reply.usage.output >= *next.limit {
		x.reply.finish = "length"
	}
	result := x.timings()
	result.StampsMerged = x.reply.merged || !client.dialer.KernelStamps()
	result.RequestID, result.URL, result.Model = requestID, c.target.name, next.model
	result.ResponseID, result.FinishReason = x.secrets.clean(x.reply.id), x.secrets.clean(x.reply.finish)
	result.NewTokens, result.MaxTokens, result.Capped = new(next.newTokens), next.limit, next.capped
	result.Error, result.Text = x.failure, next.text
	if result.Text != nil {
		result.Text.Reply = x.secrets.hide(string(x.reply.content))
	}
	if x.failure == nil {
		if client.fakePrompt > 0 && x.reply.usage.prompt == client.fakePrompt {
			x.reply.usage = usage{}
		}
		output := x.reply.count(client.count)
		result.Truncated = c.history.noteCount(x.reply.usage, c.tools.tokens, c.target.window)
		c.setCounts(&result, &x.reply, output)
		own := c.history.reuse.notePrompt(*result.PromptTokens, next, c.history.endsWithUser, x.reply.usage.prompt > 0)
		result.ReusableTokens, result.MissingAnswers = new(min(max(own, shared), *result.PromptTokens)), c.history.unanswered
		c.addReply(next.recorded, &x.reply, output)
	}
	return result
}

func (c *conversation) setCounts(result *session.Result, r *reply, output outputCount) {
	prompt := r.usage.prompt
	result.TokenSource = session.CountedByServer
	if prompt == 0 || output.estimated {
		result.TokenSource = session.CountedByTokenizer
	}
	if prompt == 0 {
		prompt = c.history.count(c.client.count) + c.tools.tokens
	}
	result.PromptTokens, result.CachedTokens = &prompt, r.usage.cached
	result.OutputTokens, result.ReasoningTokens = new(output.total), output.reasoning
	if !result.Buffered {
		result.ITLMS, result.TextlessMS = r.pace(output, c.client.count)
	}
}
