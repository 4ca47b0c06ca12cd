package sim

import "fmt"

func (c *chatRequest) whole(r *reply) string {
	return fmt.Sprintf(`%s[{"index":0,"message":{"role":"assistant","content":"%s"},"finish_reason":%q}],"usage":%s}`,
		r.head("chatcmpl", "chat.completion"), r.text, r.ending("stop", "length"), r.chatUsage())
}

func (c *chatRequest) frames(r *reply) (opening, before, after string) {
	head := "data: " + r.head("chatcmpl", "chat.completion.chunk")
	after = `"},"finish_reason":null}]}` + "\n\n"
	return head + `[{"index":0,"delta":{"role":"assistant","content":"` + after, head + `[{"index":0,"delta":{"content":"`, after
}

func (c *chatRequest) closing(r *reply) string {
	return c.StreamOptions.closing(r, r.head("chatcmpl", "chat.completion.chunk"), `"delta":{}`)
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

// closing ends a stream of chat or text completions. noText is what a choice holds in place of text.
func (o streamOptions) closing(r *reply, head, noText string) string {
	frames := fmt.Sprintf(`data: %s[{"index":0,%s,"finish_reason":%q}]}`+"\n\n", head, noText, r.ending("stop", "length"))
	if o.IncludeUsage {
		frames += fmt.Sprintf(`data: %s[],"usage":%s}`+"\n\n", head, r.chatUsage())
	}
	return frames + "data: [DONE]\n\n"
}

// head opens a completion, up to the value of its choices.
func (r *reply) head(idPrefix, object string) string {
	return fmt.Sprintf(`{"id":"%s-parley-sim-%d","object":%q,"created":%d,"model":%s,"choices":`,
		idPrefix, r.number, object, r.arrived.Unix(), r.model)
}

func (r *reply) chatUsage() string {
	return fmt.Sprintf(
		`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		r.tokens.length, r.output, r.tokens.length+r.output, r.cached)
}
