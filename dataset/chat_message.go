package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/parley/dataset/internal/rows"
)

// roles gives the role of each name for a speaker.
var roles = map[string]string{
	"system": "system", "developer": "developer",
	"user": "user", "human": "user", "prompter": "user",
	"assistant": "assistant", "gpt": "assistant", "chatgpt": "assistant", "bing": "assistant", "bard": "assistant", "model": "assistant",
	"tool": "tool", "function": "function",
	"function_call": "function_call", "observation": "observation", // ShareGPT's, until toolCalls.add
}

func roleNamed(name string) string { return roles[strings.ToLower(strings.TrimSpace(name))] }

// messageKeys are the keys of a message that are sent beside its role and content.
var messageKeys = []string{
	"name", "tool_calls", "tool_call_id", "function_call", "refusal", "audio",
	"reasoning", "reasoning_content", "reasoning_details", "cache_control",
}

// messages reads a list of messages, with OpenAI's keys or ShareGPT's.
func (r *chatBuilder) messages(v rows.Value, what string) ([]Message, error) {
	calls := toolCalls{messages: []Message{}}
	items, err := v.Elements(what)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		var m Message
		fields, err := item.AppendFields(nil, "it")
		if err == nil {
			m, err = r.message(fields)
		}
		if err == nil {
			err = calls.add(m)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, message %d: %w", what, i+1, item.Locate(err))
		}
	}
	return r.finishToolCalls(&calls), nil
}

// finishToolCalls ends a conversation, and returns its messages.
func (r *chatBuilder) finishToolCalls(calls *toolCalls) []Message {
	calls.answerRest()
	r.counts.orphans += calls.orphans
	r.counts.unanswered += calls.unanswered
	return calls.messages
}

func (r *chatBuilder) message(fields []rows.Field) (m Message, err error) {
	var content rows.Value
	var extra []rows.Field
	for _, f := range fields {
		switch key := f.Key(); {
		case f.IsNull():
			if key == "content" && content == nil {
				content = f.Value
			}
		case key == "role" || key == "from":
			err = m.setRole(f)
		case key == "content" || key == "value":
			if content != nil && !content.IsNull() {
				return m, errors.New("it gives its content twice; keep one")
			}
			content = f.Value
		case slices.Contains(messageKeys, key):
			extra = append(extra, rows.NewField([]byte(key), f.Value))
		default:
			r.ignored[string(f.Name)] = true
		}
		if err != nil {
			return m, err
		}
	}
	if m.Role == "" {
		return m, errors.New(`it has no role; add one, such as "role": "user"`)
	}
	if content != nil && content[0] == '[' {
		if content, extra, err = readParts(content, extra); err != nil {
			return m, err
		}
	}
	return m, m.setContent(content, extra)
}

// readParts checks a list of content parts. LLaMA-Factory's, which have a value, become a text and its reasoning.
func readParts(content rows.Value, extra []rows.Field) (rows.Value, []rows.Field, error) {
	parts, err := content.Elements("its content")
	if err != nil {
		return nil, nil, err
	}
	hasValues := slices.ContainsFunc(parts, func(part rows.Value) bool { return part.Member("value") != nil })
	var text, reasoning strings.Builder
	for _, part := range parts {
		kind, v := part.Member("type").Plain(), part.Member("value")
		switch {
		case !hasValues && (part.Member("text") != nil || kind != "" && kind != "text"):
		case kind == "text" && v != nil && v.IsString():
			text.WriteString(v.Plain())
		case kind == "reasoning" && v != nil && v.IsString():
			reasoning.WriteString(v.Plain())
		default:
			return nil, nil, part.Errorf(`its content has the part %v, which servers do not take; `+
				`write a text as {"type": "text", "text": "…"}, and a call under tool_calls`, part)
		}
	}
	if !hasValues {
		return content, extra, nil
	}
	if reasoning.Len() > 0 {
		extra = slices.DeleteFunc(extra, func(f rows.Field) bool { return f.Key() == "reasoning_content" })
		extra = append(extra, rows.NewField([]byte("reasoning_content"), rows.Quote(reasoning.String())))
	}
	return rows.Quote(text.String()), extra, nil
}

func (m *Message) setRole(f rows.Field) error {
	name, err := f.Text(string(f.Name))
	if err != nil {
		return err
	}
	role := roleNamed(name)
	switch {
	case role == "":
		return fmt.Errorf("%s is %v; write system, user (or human), assistant (or gpt) or tool", f.Name, f.Value)
	case m.Role != "" && m.Role != role:
		return errors.New("its role and from disagree; keep one")
	case role == "tool" && f.Key() == "from":
		role = "observation"
	}
	m.Role = role
	return nil
}

// setContent makes a text the message's part. Other content goes with the extra fields, as it is.
func (m *Message) setContent(content rows.Value, extra []rows.Field) error {
	verbatim := content != nil
	switch {
	case content == nil || content.IsNull():
		if m.Role != "assistant" || len(extra) == 0 {
			return errors.New(`it has no content; give it a text, or "" for none`)
		}
	case content[0] != '[':
		text, err := content.Text("its content")
		if err != nil {
			return err
		}
		if text != "" {
			m.Parts = []Part{{Text: text}}
		}
		verbatim = text == "" && len(extra) > 0
	}
	if verbatim {
		extra = slices.Insert(extra, 0, rows.NewField([]byte("content"), content))
	}
	m.Extra = rows.Object(extra)
	return nil
}
