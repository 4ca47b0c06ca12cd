package calllog

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
)

// Hash returns a short hash of texts under the key.
func (p Parser) Hash(texts ...string) string {
	h := hmac.New(sha256.New, p.Key)
	for _, s := range texts {
		h.Write(append([]byte(s), 0))
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}

func (p Parser) messages(list items) []Message {
	reduced := reduce(list)
	all := make([]Message, len(reduced))
	for i, m := range reduced {
		all[i] = p.finish(m)
	}
	return all
}

// finish hashes what survives a client's copying of a reply into its next prompt. That leaves out white space
// at the ends, the layout of arguments, and the ids of tool calls.
func (p Parser) finish(m message) Message {
	var said, images, joined, calls strings.Builder
	for _, part := range m.parts {
		said.WriteString(part.Text)
		images.WriteString(part.Image)
	}
	for _, call := range m.calls {
		joined.WriteString(call.name + call.arguments)
	}
	for _, call := range splitCalls(joined.String()) { // A stream gives them joined, so all are read that way.
		calls.WriteString(call.name + strings.TrimPrefix(canonical(call.arguments), "{}"))
	}
	out := Message{
		Role:  m.role,
		Hash:  p.Hash(m.role, strings.TrimSpace(said.String()), calls.String(), images.String()),
		Bytes: said.Len() + calls.Len(),
	}
	if p.KeepText {
		out.JSON = m.chatJSON(said.String(), images.Len() > 0)
	}
	return out
}

// splitCalls takes apart names and arguments that were joined. Arguments that are no JSON object take up the rest.
func splitCalls(joined string) (calls []toolCall) {
	for strings.TrimSpace(joined) != "" {
		name, _, _ := strings.Cut(joined, "{")
		arguments := joined[len(name):]
		if d := json.NewDecoder(strings.NewReader(arguments)); d.Decode(new(json.RawMessage)) == nil {
			arguments = arguments[:d.InputOffset()]
		}
		if last := len(calls) - 1; name == "" && last >= 0 && calls[last].arguments == "{}" {
			calls[last].arguments = arguments // Anthropic opens a call with empty arguments, and streams the real ones.
		} else {
			calls = append(calls, toolCall{name: strings.TrimSpace(name), arguments: arguments})
		}
		joined = joined[len(name)+len(arguments):]
	}
	return calls
}

// canonical rewrites JSON with sorted keys and no spaces, and leaves other text as it is.
func canonical(source string) string {
	var value any
	if json.Unmarshal([]byte(source), &value) != nil {
		return source
	}
	return string(encode(value))
}

func encode[T any](value T) json.RawMessage {
	var out bytes.Buffer
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	_ = e.Encode(value) // Every value here came from JSON.
	return bytes.TrimSpace(out.Bytes())
}

// tools returns the message that stands for tool definitions. Its JSON is the "tools" list of chat completions.
func (p Parser) tools(list []tool) Message {
	for i, t := range list {
		f := cmp.Or(t.Function, &t)
		if len(f.Parameters) == 0 {
			f.Parameters = f.Schema
		}
		list[i] = tool{Type: "function", Function: &tool{Name: cmp.Or(f.Name, f.Type), Description: f.Description, Parameters: f.Parameters}}
	}
	all := encode(list)
	out := Message{Role: "tools", Hash: p.Hash("tools", canonical(string(all))), Bytes: len(all)}
	if p.KeepText {
		out.JSON = all
	}
	return out
}

func (m message) chatJSON(said string, hasImages bool) json.RawMessage {
	type function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	}
	type call struct {
		ID       string   `json:"id,omitempty"`
		Type     string   `json:"type"`
		Function function `json:"function"`
	}
	type image struct {
		URL string `json:"url"`
	}
	type chatPart struct {
		Type  string `json:"type"`
		Text  string `json:"text,omitempty"`
		Image image  `json:"image_url,omitzero"`
	}
	out := struct {
		Role    string          `json:"role"`
		Content json.RawMessage `json:"content,omitempty"`
		Calls   []call          `json:"tool_calls,omitempty"`
		CallID  string          `json:"tool_call_id,omitempty"`
	}{Role: m.role, CallID: m.callID}
	for _, c := range m.calls {
		out.Calls = append(out.Calls, call{c.id, "function", function{c.name, cmp.Or(c.arguments, "{}")}})
	}
	if hasImages {
		parts := make([]chatPart, len(m.parts))
		for i, p := range m.parts {
			if parts[i] = (chatPart{Type: "text", Text: p.Text}); p.Image != "" {
				parts[i] = chatPart{Type: "image_url", Image: image{p.Image}}
			}
		}
		out.Content = encode(parts)
	} else if said != "" || len(m.calls) == 0 {
		out.Content = encode(said)
	}
	return encode(out)
}
