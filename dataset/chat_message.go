package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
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
func (r *chats) messages(v value, what string) ([]Message, error) {
	calls := toolCalls{messages: []Message{}}
	items, err := list(v, what, func(v value) (value, error) { return v, nil })
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		m, err := r.message(item)
		if err == nil {
			err = calls.add(m)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, message %d: %w", what, i+1, item.blame(err))
		}
	}
	return r.paired(&calls), nil
}

// paired ends a conversation, and returns its messages.
func (r *chats) paired(calls *toolCalls) []Message {
	calls.answerRest()
	r.tally.orphans += calls.orphans
	r.tally.unanswered += calls.unanswered
	return calls.messages
}

func (r *chats) message(v value) (m Message, err error) {
	fields, err := v.appendFields(nil, "it")
	if err != nil {
		return m, err
	}
	return r.messageOf(fields)
}

func (r *chats) messageOf(fields []field) (m Message, err error) {
	var content value
	var extra []field
	for _, f := range fields {
		switch key := f.key(); {
		case f.isNull():
			if key == "content" && content == nil {
				content = f.value
			}
		case key == "role" || key == "from":
			err = m.setRole(f)
		case key == "content" || key == "value":
			if content != nil && !content.isNull() {
				return m, errors.New("it gives its content twice; keep one")
			}
			content = f.value
		case slices.Contains(messageKeys, key):
			extra = append(extra, newField([]byte(key), f.value))
		default:
			r.ignore(string(f.name))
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
func readParts(content value, extra []field) (value, []field, error) {
	parts, err := list(content, "its content", func(v value) (value, error) { return v, nil })
	if err != nil {
		return nil, nil, err
	}
	hasValues := slices.ContainsFunc(parts, func(part value) bool { return part.member("value") != nil })
	var text, reasoning strings.Builder
	for _, part := range parts {
		kind, v := part.member("type").plain(), part.member("value")
		switch {
		case !hasValues && (part.member("text") != nil || kind != "" && kind != "text"):
		case kind == "text" && v != nil && v.isString():
			text.WriteString(v.plain())
		case kind == "reasoning" && v != nil && v.isString():
			reasoning.WriteString(v.plain())
		default:
			return nil, nil, part.faultf(`its content has the part %v, which servers do not take; `+
				`write a text as {"type": "text", "text": "…"}, and a call under tool_calls`, part)
		}
	}
	if !hasValues {
		return content, extra, nil
	}
	if reasoning.Len() > 0 {
		extra = slices.DeleteFunc(extra, func(f field) bool { return f.key() == "reasoning_content" })
		extra = append(extra, newField([]byte("reasoning_content"), quoted(reasoning.String())))
	}
	return quoted(text.String()), extra, nil
}

func (m *Message) setRole(f field) error {
	name, err := f.text(string(f.name))
	if err != nil {
		return err
	}
	role := roleNamed(name)
	switch {
	case role == "":
		return fmt.Errorf("%s is %v; write system, user (or human), assistant (or gpt) or tool", f.name, f.value)
	case m.Role != "" && m.Role != role:
		return errors.New("its role and from disagree; keep one")
	case role == "tool" && f.key() == "from":
		role = "observation"
	}
	m.Role = role
	return nil
}

// setContent makes a text the message's part. Other content goes with the extra fields, as it is.
func (m *Message) setContent(content value, extra []field) error {
	asItIs := content != nil
	switch {
	case content == nil || content.isNull():
		if m.Role != "assistant" || len(extra) == 0 {
			return errors.New(`it has no content; give it a text, or "" for none`)
		}
	case content[0] != '[':
		text, err := content.text("its content")
		if err != nil {
			return err
		}
		if text != "" {
			m.Parts = []Part{{Text: text}}
		}
		asItIs = text == "" && len(extra) > 0
	}
	if asItIs {
		extra = slices.Insert(extra, 0, newField([]byte("content"), content))
	}
	m.Extra = object(extra)
	return nil
}

// member returns the value of a key of v, or nil if v is no object or has none.
func (v value) member(name string) value {
	if len(v) == 0 || v[0] != '{' {
		return nil
	}
	fields, _ := v.appendFields(nil, "") // an object with a faulty key has no members
	for _, f := range fields {
		if string(f.name) == name && !f.isNull() {
			return f.value
		}
	}
	return nil
}

// items returns the elements of a list, any other value alone, and nothing for nil.
func (v value) items() []value {
	switch {
	case len(v) == 0:
		return nil
	case v[0] == '[':
		var items []value
		for item := range v.children() {
			if items = append(items, item); len(items) > maxItems {
				break // no reader takes so many
			}
		}
		return items
	}
	return []value{v}
}

// plain returns the text of a string, and any other value as it is written.
func (v value) plain() string {
	if len(v) > 0 && v.isString() {
		if text, err := v.text(""); err == nil {
			return text
		}
	}
	return string(v)
}
