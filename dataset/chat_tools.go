package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/parley/dataset/internal/rows"
)

// ShareGPT writes tools, calls and results as text. This file gives them the shape that servers take.

const maxCalls = 1000 // in one reply

// addTools adds a conversation's tools to its requests. A list in OpenAI's shape stays as it is.
func (r *chatBuilder) addTools(f rows.Field) error {
	tools := f.Value
	if tools.IsString() {
		text := tools.Plain()
		if strings.TrimSpace(text) == "" {
			return nil
		}
		tools = rows.ParseJSON(text)
	}
	if tools == nil || tools[0] != '[' {
		return fmt.Errorf("tools is %v; write a list of tools, in [ ]", f.Value)
	}
	var shaped [][]byte
	for tool := range tools.Children() {
		if tool.Member("type") == nil && tool.Member("name") != nil {
			tool = fmt.Appendf(nil, `{"type":"function","function":%s}`, []byte(tool))
		}
		shaped = append(shaped, tool)
	}
	if len(shaped) == 0 {
		return nil // servers refuse an empty list
	}
	f.Value = rows.Array(shaped)
	return r.body.add(f)
}

// toolCalls gathers the messages of one conversation, and pairs its calls with their results.
type toolCalls struct {
	messages []Message
	made     int
	calls    [][]byte     // of the latest message, if it was made of function_calls
	open     []rows.Value // the ids of calls that have no result yet
	observed bool         // an observation has answered one of the latest calls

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
		for _, call := range rows.Value(m.Extra).Member("tool_calls").Items() {
			if id := call.Member("id"); id != nil {
				t.open = append(t.open, id)
			}
		}
	}
	t.push(m)
	return nil
}

func (t *toolCalls) push(m Message) {
	if id := rows.Value(m.Extra).Member("tool_call_id"); id != nil {
		if i := slices.IndexFunc(t.open, func(open rows.Value) bool { return bytes.Equal(open, id) }); i >= 0 {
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
	calls := rows.ParseJSON(m.Parts[0].Text).Items()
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
		name := call.Member("name")
		if name == nil {
			return malformed
		}
		t.made++
		id := fmt.Appendf(nil, `"call%05d"`, t.made) // Mistral's templates want nine letters and digits
		arguments := []byte(rows.Quote(cmp.Or(call.Member("arguments").Plain(), call.Member("parameters").Plain(), "{}")))
		t.open = append(t.open, id)
		t.calls = append(t.calls, fmt.Appendf(nil, `{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, id, []byte(name), arguments))
	}
	t.messages[len(t.messages)-1].Extra = rows.Object([]rows.Field{rows.NewField([]byte("tool_calls"), rows.Array(t.calls))})
	return nil
}

func (t *toolCalls) observe(m Message) {
	m.Role = "tool"
	switch {
	case rows.Value(m.Extra).Member("tool_call_id") != nil:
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
	var fields []rows.Field
	switch {
	case len(m.Extra) > 0:
		fields = rows.Value(m.Extra).Members()
	case len(m.Parts) == 0:
		fields = []rows.Field{rows.NewField([]byte("content"), rows.Value(`""`))}
	}
	m.Extra, t.open = rows.Object(append(fields, rows.NewField([]byte("tool_call_id"), t.open[0]))), t.open[1:]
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
