package calllog

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

// Parser reads the bodies of chat completions, completions, Responses and Messages, and tells them apart by their
// fields. The zero Parser keeps no text and hashes without a key.
type Parser struct {
	Key      []byte // keeps a reader of the log from testing guesses at the text
	KeepText bool
}

// ErrNoMessages is returned for JSON that is no request or reply of any of the APIs.
var ErrNoMessages = errors.New("it holds no messages")

// Request sets the Prompt of c from a request's body, and its Model, Session and Previous unless it has them.
// The Prompt stays nil if the server holds the earlier messages.
func (p Parser) Request(c *Call, body []byte) error {
	var r struct {
		Model                string
		Tools, Functions     []tool
		System, Instructions content
		Messages, Input      items
		Prompt, Conversation json.RawMessage
		Previous             string `json:"previous_response_id"`
		LiteLLMSession       string `json:"litellm_session_id"`
		Metadata             struct {
			User    string `json:"user_id"`
			Session string `json:"session_id"`
		}
	}
	if err := unmarshal(body, &r); err != nil {
		return err
	}
	var conversation struct{ ID string }
	if unmarshal(r.Conversation, &conversation) == nil && conversation.ID == "" {
		_ = json.Unmarshal(r.Conversation, &conversation.ID) // It is an object or a bare id.
	}
	c.Model, c.Previous = cmp.Or(c.Model, r.Model), cmp.Or(c.Previous, r.Previous)
	c.Session = cmp.Or(c.Session, sessionInUserID(r.Metadata.User), r.Metadata.Session, r.LiteLLMSession, conversation.ID)
	if r.Previous != "" || conversation.ID != "" {
		return nil
	}
	list := append(r.Messages, r.Input...)
	if len(list) == 0 && text(r.Prompt) != "" {
		var prompt content
		if _ = prompt.UnmarshalJSON(r.Prompt); len(prompt) != 1 { // A batch or a list of token ids is hashed as it is written.
			prompt = content{{Text: string(r.Prompt)}}
		}
		list = items{{Role: "user", Content: prompt}}
	}
	if len(list) == 0 {
		return ErrNoMessages
	}
	c.Prompt = nil
	if tools := append(r.Tools, r.Functions...); len(tools) > 0 {
		c.Prompt = append(c.Prompt, p.tools(tools))
	}
	system := item{Role: "system", Content: append(r.System, r.Instructions...)}
	c.Prompt = append(c.Prompt, p.messages(append(items{system}, list...))...)
	return nil
}

// sessionInUserID returns the session that Claude Code names in metadata.user_id, in its old form or its new one.
func sessionInUserID(user string) string {
	var ids struct {
		Session string `json:"session_id"`
	}
	if json.Unmarshal([]byte(user), &ids) != nil && strings.HasPrefix(user, "user_") {
		_, ids.Session, _ = strings.Cut(user, "_session_")
	}
	return ids.Session
}

// Messages reads a list of messages, or a single one, as any of the APIs or OpenTelemetry writes them.
// A string is a user's message. A message with tool results becomes one for each result.
func (p Parser) Messages(list []byte) ([]Message, error) {
	var all items
	if err := unmarshal(list, &all); err != nil {
		return nil, err
	}
	return p.messages(all), nil
}

// Tools reads a list of tool definitions. It returns nil if there are none.
func (p Parser) Tools(list []byte) *Message {
	var tools []tool
	if unmarshal(list, &tools) != nil || len(tools) == 0 {
		return nil
	}
	return new(p.tools(tools))
}

// Reply sets the Reply of c from the whole body of a response, the counts that it gives, and the ID and Model
// unless c has them. It also reads a bare message or a list of output items. An error's body sets Failed.
func (p Parser) Reply(c *Call, body []byte) error {
	var r struct {
		ID, Model string
		Error     json.RawMessage
		Usage     json.RawMessage
		Choices   []struct {
			Text    string
			Message items
		}
		Output items
	}
	if err := unmarshal(body, &r); err != nil {
		return err
	}
	c.ID, c.Model = cmp.Or(c.ID, r.ID), cmp.Or(c.Model, r.Model)
	c.SetUsage(r.Usage)
	list := r.Output
	switch {
	case text(r.Error) != "":
		c.Failed = true
		return nil
	case len(r.Choices) > 0:
		list = append(r.Choices[0].Message, item{Content: content{{Text: r.Choices[0].Text}}})
	case list == nil:
		if _ = unmarshal(body, &list); len(list) == 0 || list[0].isEmpty() {
			return ErrNoMessages
		}
	}
	reply := message{role: "assistant"}
	for _, it := range list {
		reply.add(it)
	}
	c.Reply = new(p.finish(reply))
	return nil
}

// Streamed returns the reply that a stream made up: its content, and the name and arguments of each tool call
// in turn, with nothing between them.
func (p Parser) Streamed(said, toolCalls string) Message {
	return p.finish(message{role: "assistant", parts: []part{{Text: said}}, calls: splitCalls(toolCalls)})
}

// SetUsage sets the counts that a usage object of any of the APIs gives.
func (c *Call) SetUsage(usage []byte) {
	type details struct {
		Cached *float64 `json:"cached_tokens"`
	}
	var u struct { // Some servers write 24.0.
		details
		Prompt        float64  `json:"prompt_tokens"`
		Completion    float64  `json:"completion_tokens"`
		Input         float64  `json:"input_tokens"`
		Output        float64  `json:"output_tokens"`
		CacheRead     *float64 `json:"cache_read_input_tokens"`
		CacheWritten  float64  `json:"cache_creation_input_tokens"`
		CacheHits     *float64 `json:"prompt_cache_hit_tokens"`
		PromptDetails details  `json:"prompt_tokens_details"`
		InputDetails  details  `json:"input_tokens_details"`
	}
	if unmarshal(usage, &u) != nil {
		return
	}
	count := func(n float64) int { return int(min(max(n, 0), 1<<31-1)) }
	u.Input += u.CacheWritten // Only Anthropic's input leaves out what the cache gave and took.
	if u.CacheRead != nil {
		u.Input += *u.CacheRead
	}
	c.PromptTokens = cmp.Or(count(u.Prompt), count(u.Input), c.PromptTokens)
	c.OutputTokens = cmp.Or(count(u.Completion), count(u.Output), c.OutputTokens)
	if cached := cmp.Or(u.PromptDetails.Cached, u.InputDetails.Cached, u.CacheRead, u.CacheHits, u.Cached); cached != nil {
		c.CachedTokens = new(count(*cached))
	}
}

// unmarshal skips a field of an unexpected type and reads the rest.
func unmarshal[T any](data []byte, into *T) error {
	err := json.Unmarshal(data, into)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
		return nil
	}
	return err
}

// text returns the text of a JSON string, nothing for null, and any other value as it is written.
func text(value json.RawMessage) (s string) {
	if len(value) > 0 && json.Unmarshal(value, &s) != nil {
		return string(value)
	}
	return s
}
