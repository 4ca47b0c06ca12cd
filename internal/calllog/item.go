package calllog

import (
	"cmp"
	"encoding/json"
	"strings"
)

// item is a message or a part of one, with the fields that any API gives it.
type item struct {
	Type, Role     string
	Text, Refusal  string
	Content, Parts content

	// These describe a tool call or its result.
	ID, Name                 string
	CallID                   string `json:"call_id"`
	ToolCallID               string `json:"tool_call_id"`
	ToolUseID                string `json:"tool_use_id"`
	Arguments, Input         json.RawMessage
	Output, Response, Result content
	Function                 *item
	FunctionCall             *item  `json:"function_call"`
	ToolCalls                []item `json:"tool_calls"`

	// These describe an image.
	ImageURL json.RawMessage `json:"image_url"`
	Source   struct {
		Data, URL string
		MediaType string `json:"media_type"`
	}
}

func (it item) isEmpty() bool {
	return it.Role+it.Type == "" && len(it.Content)+len(it.Parts)+len(it.ToolCalls) == 0
}

func (it item) isCall() bool {
	return strings.HasSuffix(it.Type, "tool_use") || it.Type == "tool_call" || it.Type == "function_call" || it.Type == "custom_tool_call"
}

func (it item) isResult() bool {
	return it.Type == "tool_result" || it.Type == "tool_call_response" || strings.HasSuffix(it.Type, "_call_output")
}

func (it item) isReasoning() bool {
	return it.Type == "reasoning" || strings.HasSuffix(it.Type, "thinking")
}

// image returns the URL of an image, which may hold its data.
func (it item) image() string {
	if it.Source.Data != "" {
		return "data:" + it.Source.MediaType + ";base64," + it.Source.Data
	}
	if len(it.ImageURL) == 0 || it.ImageURL[0] != '{' {
		return cmp.Or(text(it.ImageURL), it.Source.URL)
	}
	var image struct{ URL string }
	_ = json.Unmarshal(it.ImageURL, &image) // It is valid JSON already.
	return image.URL
}

// content is a list of parts. Any other value stands for its text.
type content []item

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		if s := text(data); s != "" {
			*c = content{{Text: s}}
		}
		return nil
	}
	var parts []json.RawMessage
	err := json.Unmarshal(data, &parts)
	for _, raw := range parts {
		var it item
		if raw[0] == '{' {
			_ = json.Unmarshal(raw, &it) // It skips a field of another shape and reads the rest.
		}
		if it.isEmpty() && it.Text == "" {
			it.Text = text(raw)
		}
		*c = append(*c, it)
	}
	return err
}

// items is a list of messages, one message, or the text of a user's message.
type items []item

func (list *items) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '[':
		return unmarshal(data, (*[]item)(list))
	case '{':
		*list = make(items, 1)
		return unmarshal(data, &(*list)[0])
	case '"':
		*list = items{{Role: "user", Text: text(data)}}
	}
	return nil
}

// message is what all APIs' messages are reduced to.
type message struct {
	role, callID string
	parts        []part
	calls        []toolCall
}

// part is text or an image.
type part struct{ Text, Image string }

type toolCall struct{ id, name, arguments string }

// billingHeader opens a system block of Claude Code's that may change with every request.
const billingHeader = "x-anthropic-billing-header:"

// add takes the text, images and tool calls of an item and of all that it holds.
func (m *message) add(it item) {
	switch {
	case it.isReasoning():
		return
	case it.isCall():
		m.addCall(it)
		return
	}
	said := it.Text + it.Refusal
	if m.role == "system" && strings.HasPrefix(said, billingHeader) {
		_, said, _ = strings.Cut(said, "\n")
	}
	if p := (part{said, it.image()}); p != (part{}) {
		m.parts = append(m.parts, p)
	}
	for _, list := range []content{it.Content, it.Parts, it.Output, it.Response, it.Result} {
		for _, inner := range list {
			if !inner.isResult() {
				m.add(inner)
			}
		}
	}
	if it.FunctionCall != nil {
		m.addCall(*it.FunctionCall)
	}
	for _, call := range it.ToolCalls {
		m.addCall(call)
	}
}

func (m *message) addCall(it item) {
	f := cmp.Or(it.Function, &it)
	m.calls = append(m.calls, toolCall{cmp.Or(it.CallID, it.ID), f.Name, text(f.Arguments) + text(f.Input)})
}

var roles = map[string]string{
	"system": "system", "developer": "system", "assistant": "assistant", "ai": "assistant", "model": "assistant",
	"tool": "tool", "function": "tool",
}

// reduce arranges items as chat completions does: a message for each tool result, and one for all the items of a reply.
func reduce(list items) (all []message) {
	addResult := func(it item) {
		m := message{role: "tool", callID: cmp.Or(it.ToolUseID, it.CallID, it.ID)}
		m.add(it)
		all = append(all, m)
	}
	for _, it := range list {
		role := cmp.Or(roles[it.Role], "user")
		if it.Role == "" && (it.isCall() || it.isReasoning() || strings.HasSuffix(it.Type, "_call")) {
			role = "assistant"
		}
		if it.isResult() {
			addResult(it)
			continue
		}
		before := len(all)
		for _, parts := range []content{it.Content, it.Parts} {
			for _, inner := range parts {
				if inner.isResult() {
					addResult(inner)
				}
			}
		}
		if role == "assistant" && it.Type != "" && len(all) > 0 && all[len(all)-1].role == role {
			all[len(all)-1].add(it)
			continue
		}
		m := message{role: role, callID: it.ToolCallID}
		if m.add(it); len(m.parts)+len(m.calls) > 0 || len(all) == before && role != "system" {
			all = append(all, m)
		}
	}
	return all
}

// tool is the definition of a tool, in the form of any API.
type tool struct {
	Function    *tool           `json:"function,omitempty"`
	Type        string          `json:"type,omitempty"`
	Name        string          `json:"name,omitempty"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Schema      json.RawMessage `json:"input_schema,omitempty"`
}
