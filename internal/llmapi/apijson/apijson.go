// Package apijson reads the text of a message and the output limit of a request from their JSON fields.
// It is apart from llmapi, which imports dataset, so that dataset can use it too.
package apijson

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// MessageText returns the text in a chat message's fields: its content, refusal and tool calls, without the
// JSON around them or the bytes of an image. The reasoning comes apart, because it counts as output when a
// model generates the message, but chat templates drop it from later prompts.
func MessageText(fields []byte) (text, reasoning string) {
	type function struct{ Name, Arguments json.RawMessage }
	var m struct {
		Content, Refusal, Reasoning json.RawMessage
		ReasoningContent            json.RawMessage `json:"reasoning_content"`
		FunctionCall                function        `json:"function_call"`
		ToolCalls                   []struct {
			Function function
			function // Some logs leave out the "function" level.
		} `json:"tool_calls"`
	}
	_ = json.Unmarshal(fields, &m) // It skips a field of another shape and reads the rest.
	var all strings.Builder
	all.WriteString(contentText(m.Content) + plain(m.Refusal) + plain(m.FunctionCall.Name) + plain(m.FunctionCall.Arguments))
	for _, call := range m.ToolCalls {
		all.WriteString(cmp.Or(plain(call.Function.Name)+plain(call.Function.Arguments), plain(call.Name)+plain(call.Arguments)))
	}
	return all.String(), cmp.Or(plain(m.ReasoningContent), plain(m.Reasoning))
}

// contentText returns the text of a string or of a list of content parts.
func contentText(content json.RawMessage) string {
	if len(content) == 0 || content[0] != '[' {
		return plain(content)
	}
	var parts []struct{ Text, Refusal string }
	_ = json.Unmarshal(content, &parts) // As in MessageText.
	var all strings.Builder
	for _, part := range parts {
		all.WriteString(part.Text + part.Refusal)
	}
	return all.String()
}

// plain returns the text of a JSON string, nothing for null, and any other value as it is written.
func plain(value json.RawMessage) (text string) {
	if len(value) > 0 && json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// OutputLimit returns the limit on a reply that a JSON object of body fields sets, under any API's name for it, or 0.
func OutputLimit(body []byte) int {
	var fields map[string]json.RawMessage
	if len(body) == 0 || json.Unmarshal(body, &fields) != nil {
		return 0
	}
	names := []string{"max_tokens", "max_completion_tokens", "max_output_tokens"}
	return LimitAmong(names, func(name string) json.RawMessage { return fields[name] })
}

// LimitAmong is OutputLimit for fields that are already parsed. The last of the names that holds a positive
// number wins, as a newer field does over the one it replaces.
func LimitAmong(names []string, field func(name string) json.RawMessage) (limit int) {
	for _, name := range names {
		if value := field(name); len(value) > 0 {
			if n, err := strconv.ParseFloat(string(value), 64); err == nil && n >= 1 {
				limit = int(min(n, math.MaxInt32))
			}
		}
	}
	return limit
}
