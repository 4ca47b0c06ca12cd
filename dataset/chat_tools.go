package dataset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ShareGPT writes tools, calls and results as text. This file gives them the shape that servers take.

const maxCalls = 1000 // in one reply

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

// toolCalls gathers the messages of one conversation, and pairs its calls with their results.
type toolCalls struct {
	messages []Message
	made     int
	calls    [][]byte // of the latest message, if it was made of function_calls
	open     []value  // the ids of calls that have no result yet
	observed bool     // an observation has answered one of the latest calls

	orphans, unanswered int // results that had no call, and calls that were given an empty result
}

// add takes the next message. A function_call becomes the assistant's tool calls, and an observation a tool's result.
func (t *toolCalls) add(m Message) error {
	if m.Role != "observation" && m.Role != "tool" {
		t.answerRest()
	}
	if m.Role == "function_call" {
		return t.call(m)
	}
	t.calls = nil
	switch m.Role {
	case "observation":
		t.observe(m)
		return nil
	case "assistant":
		t.open = nil
		for _, call := range value(m.Extra).member("tool_calls").items() {
			if id := call.member("id"); id != nil {
				t.open = append(t.open, id)
			}
		}
	}
	t.push(m)
	return nil
}

func (t *toolCalls) push(m Message) {
	if id := value(m.Extra).member("tool_call_id"); id != nil {
		if i := slices.IndexFunc(t.open, func(open value) bool { return bytes.Equal(open, id) }); i >= 0 {
			t.open = slices.Delete(t.open, i, i+1)
		}
	}
	t.messages = append(t.messages, m)
}

// call adds the calls that m holds. Those of function_calls in a row were made at once, so they share a message.
func (t *toolCalls) call(m Message) error {
	malformed := errors.New(`a function_call must hold JSON with a name, such as {"name": "add", "arguments": {}}`)
	if len(m.Parts) == 0 {
		return malformed
	}
	calls := embedded(m.Parts[0].Text).items()
	if len(calls) == 0 {
		return malformed
	}
	if len(t.calls)+len(calls) > maxCalls {
		return fmt.Errorf("over %d calls are made at once; put their results between them", maxCalls)
	}
	if t.calls == nil {
		t.open, t.messages = nil, append(t.messages, Message{Role: "assistant"})
	}
	for _, call := range calls {
		name := call.member("name")
		if name == nil {
			return malformed
		}
		t.made++
		id := fmt.Appendf(nil, `"call%05d"`, t.made) // Mistral's templates want nine letters and digits
		arguments := []byte(quoted(cmp.Or(call.member("arguments").plain(), call.member("parameters").plain(), "{}")))
		t.open = append(t.open, id)
		t.calls = append(t.calls, fmt.Appendf(nil, `{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, id, []byte(name), arguments))
	}
	t.messages[len(t.messages)-1].Extra = object([]field{newField([]byte("tool_calls"), jsonList(t.calls))})
	return nil
}

func (t *toolCalls) observe(m Message) {
	m.Role = "tool"
	switch {
	case value(m.Extra).member("tool_call_id") != nil:
		t.push(m)
	case len(t.open) == 0:
		m.Role = "user"
		t.orphans++
		t.push(m)
	default:
		t.observed = true
		t.answer(m)
	}
}

// answer adds m as the result of the first open call.
func (t *toolCalls) answer(m Message) {
	var fields []field
	switch {
	case len(m.Extra) > 0:
		fields, _ = value(m.Extra).appendFields(nil, "") // it was made from fields
	case len(m.Parts) == 0:
		fields = []field{newField([]byte("content"), value(`""`))}
	}
	m.Extra, t.open = object(append(fields, newField([]byte("tool_call_id"), t.open[0]))), t.open[1:]
	t.messages = append(t.messages, m)
}

// answerRest gives an empty result to the calls that the latest observations left open, as when
// one observation holds the results of several. Servers refuse a call with no result.
func (t *toolCalls) answerRest() {
	for t.observed && len(t.open) > 0 {
		t.answer(Message{Role: "tool"})
		t.unanswered++
	}
	t.observed = false
}
