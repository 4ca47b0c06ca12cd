package dataset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// ShareGPT writes tools, calls and results as text. This file gives them the shape that servers take.

// embedded returns the JSON value that text holds, or nil.
func embedded(text string) value {
	if v := bytes.TrimSpace([]byte(text)); json.Valid(v) {
		return v
	}
	return nil
}

// addTools adds a conversation's tools to its requests. A list in OpenAI's shape stays as it is.
func (r *chats) addTools(f field) error {
	tools := f.value
	if tools.isString() {
		text := tools.plain()
		if strings.TrimSpace(text) == "" {
			return nil
		}
		tools = embedded(text)
	}
	if tools == nil || tools[0] != '[' {
		return fmt.Errorf("tools is %v; write a list of tools, in [ ]", f.value)
	}
	var shaped [][]byte
	for tool := range tools.children() {
		if tool.member("type") == nil && tool.member("name") != nil {
			tool = fmt.Appendf(nil, `{"type":"function","function":%s}`, []byte(tool))
		}
		shaped = append(shaped, tool)
	}
	if len(shaped) == 0 {
		return nil // servers refuse an empty list
	}
	f.value = jsonList(shaped)
	return r.body.add(f)
}

func jsonList(items [][]byte) value { return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(","))) }

// toolCalls pairs the calls of one conversation with their results.
type toolCalls struct {
	made    int
	open    []value // the ids of calls that have no result yet
	orphans int     // results that had no call
}

// rewrite turns a function_call into the assistant's tool calls, and an observation into a tool's result.
func (t *toolCalls) rewrite(m Message) (Message, error) {
	switch m.Role {
	case "function_call":
		return t.call(m)
	case "observation":
		return t.result(m), nil
	case "assistant":
		t.open = nil
		for _, call := range value(m.Extra).member("tool_calls").items() {
			if id := call.member("id"); id != nil {
				t.open = append(t.open, id)
			}
		}
	}
	return m, nil
}

func (t *toolCalls) call(m Message) (Message, error) {
	malformed := errors.New(`a function_call must hold JSON with a name, such as {"name": "add", "arguments": {}}`)
	if len(m.Parts) == 0 {
		return m, malformed
	}
	t.open = nil
	var calls [][]byte
	for _, call := range embedded(m.Parts[0].Text).items() {
		name := call.member("name")
		if name == nil {
			return m, malformed
		}
		t.made++
		id := fmt.Appendf(nil, `"call%05d"`, t.made) // Mistral's templates want nine letters and digits
		arguments := []byte(quoted(cmp.Or(call.member("arguments").plain(), "{}")))
		t.open = append(t.open, id)
		calls = append(calls, fmt.Appendf(nil, `{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, id, []byte(name), arguments))
	}
	if len(calls) == 0 {
		return m, malformed
	}
	return Message{Role: "assistant", Extra: object([]field{newField([]byte("tool_calls"), jsonList(calls))})}, nil
}

func (t *toolCalls) result(m Message) Message {
	m.Role = "tool"
	switch {
	case value(m.Extra).member("tool_call_id") != nil:
	case len(t.open) == 0:
		m.Role = "user"
		t.orphans++
	default:
		var fields []field
		switch {
		case len(m.Extra) > 0:
			fields, _ = value(m.Extra).appendFields(nil, "") // it was made from fields
		case len(m.Parts) == 0:
			fields = []field{newField([]byte("content"), value(`""`))}
		}
		m.Extra, t.open = object(append(fields, newField([]byte("tool_call_id"), t.open[0]))), t.open[1:]
	}
	return m
}
