package llmapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"example.com/parley/dataset"
)

// Sessions are written in the terms of chat completions. This file reads them for the other APIs.

func unsupported(what string) error {
	return fmt.Errorf("this endpoint type cannot carry %s: remove that, or use --endpoint-type chat", what)
}

// plainMessage is what the other APIs can take of a message.
type plainMessage struct {
	role     string
	parts    []dataset.Part
	pictures []dataset.Picture
	calls    []recordedCall
	callID   string // that a tool's result answers
}

type recordedCall struct {
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

func (c recordedCall) arguments() string {
	return cmp.Or(strings.TrimSpace(Unquote(c.Function.Arguments)), "{}")
}

// readMessage leaves out a speaker's name, recorded reasoning and cache marks.
func readMessage(m dataset.Message) (plainMessage, error) {
	p := plainMessage{role: cmp.Or(m.Role, "user"), parts: m.Parts, pictures: m.Pictures}
	extra, err := parseFields(m.Extra)
	if err != nil {
		return p, err
	}
	if err := checkPictures(m, extra); err != nil {
		return p, err
	}
	if !IsSystem(p.role) && !slices.Contains([]string{"user", "assistant", "tool"}, p.role) {
		return p, unsupported(fmt.Sprintf("a message with the role %q", p.role))
	}
	if err := extra.reject("function_call", "audio"); err != nil {
		return p, err
	}
	if calls := extra.Get("tool_calls"); Present(calls) {
		if json.Unmarshal(calls, &p.calls) != nil ||
			slices.ContainsFunc(p.calls, func(c recordedCall) bool { return c.ID == "" || c.Function.Name == "" }) {
			return p, unsupported("a tool call without an id and a function's name")
		}
	}
	if p.callID = Unquote(extra.Get("tool_call_id")); p.role == "tool" && p.callID == "" {
		return p, unsupported("a tool's result without a tool_call_id")
	}
	for _, name := range []string{"refusal", "content"} {
		if content := extra.Get(name); Present(content) {
			text, err := contentText(content)
			if err != nil {
				return p, err
			}
			p.parts = []dataset.Part{{Text: text}}
		}
	}
	return p, nil
}

// contentText reads a string, or a list of text parts.
func contentText(content json.RawMessage) (string, error) {
	if content[0] != '[' {
		return Unquote(content), nil
	}
	var parts []struct {
		Type string  `json:"type"`
		Text *string `json:"text"`
	}
	if json.Unmarshal(content, &parts) != nil {
		return "", unsupported("content that is neither text nor a list of parts")
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		if part.Text == nil {
			return "", unsupported(fmt.Sprintf("a content part of the type %q", part.Type))
		}
		texts[i] = *part.Text
	}
	return strings.Join(texts, "\n"), nil
}

func (p plainMessage) blank() bool {
	return !slices.ContainsFunc(p.parts, func(part dataset.Part) bool {
		return strings.TrimSpace(part.Text) != "" || part.Text == "" && part.Tokens > 0
	})
}

// reject returns an error for the first of these fields that is set. A server might ignore it silently.
func (f Fields) reject(names ...string) error {
	for _, name := range names {
		if value := f.Get(name); Present(value) && string(value) != "[]" {
			return unsupported(fmt.Sprintf("the field %q", name))
		}
	}
	return nil
}

// function is a tool's definition, or the choice of one.
type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict"`
}

// functionIn returns nil unless value has the form of chat completions.
func functionIn(value json.RawMessage) *function {
	var tool struct {
		Function *function `json:"function"`
	}
	if json.Unmarshal(value, &tool) != nil || tool.Function == nil {
		return nil
	}
	if !Present(tool.Function.Parameters) {
		tool.Function.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return tool.Function
}

// rewriteTools puts each function among the tools in another form. Other tools stay as they are.
func rewriteTools[T any](f *Fields, form func(function) T) error {
	if !Present(f.Get("tools")) {
		return nil
	}
	var tools []json.RawMessage
	if json.Unmarshal(f.Get("tools"), &tools) != nil {
		return errors.New(`the field "tools" is no list: make it one`)
	}
	for i, tool := range tools {
		if fn := functionIn(tool); fn != nil {
			tools[i] = encode(form(*fn))
		}
	}
	f.Set("tools", encode(tools))
	return nil
}

// encode is for values that were read from JSON, and so cannot fail.
func encode[T any](value T) json.RawMessage {
	data, _ := json.MarshalWithOption(value, json.DisableHTMLEscape())
	return data
}

// comma separates the next item of a list from those before.
func comma(dst []byte, first bool) []byte {
	if first {
		return dst
	}
	return append(dst, ',')
}

// IsSystem reports whether role is that of a system message.
func IsSystem(role string) bool { return role == "system" || role == "developer" }
