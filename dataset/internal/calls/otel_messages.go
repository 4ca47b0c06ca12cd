package calls

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// readMessages sets the prompt and the reply of c, if the span captured them whole.
func (a attributes) readMessages(c *calllog.Call) {
	list := a.list("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages")
	if !isMessageList(list) {
		return
	}
	request := []rows.Field{rows.NewField([]byte("messages"), list)}
	if system := a.first("gen_ai.system_instructions"); system != nil {
		request = append(request, rows.NewField([]byte("system"), rows.Embedded(system)))
	}
	if tools := a.list("gen_ai.tool.definitions", "llm.request.functions", "llm.tools"); tools != nil {
		request = append(request, rows.NewField([]byte("tools"), tools))
	}
	reply := a.list("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages")
	if choices := reply.Items(); len(choices) > 0 {
		reply = choices[0]
	}
	setMessages(c, rows.Object(request), reply)
}

// setMessages sets the prompt and the reply of c from two bodies, and nothing else that they state.
// Messages that were hidden or cannot be read are left out, and the counts stand for them.
func setMessages(c *calllog.Call, request, reply []byte) {
	p := calllog.Parser{KeepText: true}
	var parsed calllog.Call
	if p.Request(&parsed, request) != nil || !slices.ContainsFunc(parsed.Prompt, hasText) || bytes.Contains(request, []byte(`"__REDACTED__"`)) {
		return
	}
	c.Prompt = parsed.Prompt
	if p.Reply(&parsed, reply) == nil && parsed.Reply != nil && hasText(*parsed.Reply) {
		c.Reply = parsed.Reply
	}
}

func hasText(m calllog.Message) bool { return m.Role != "tools" && m.Role != "system" && m.Bytes > 0 }

func isMessageList(v rows.Value) bool {
	if len(v) > 0 && v[0] == '[' {
		for first := range v.Children() {
			return first[0] == '{'
		}
	}
	return false
}

// list returns the first of the named values, which is JSON or is spread over attributes such as NAME.0.role.
func (a attributes) list(names ...string) rows.Value {
	for _, name := range names {
		var root attributeTree
		for key, v := range a {
			if path, ok := strings.CutPrefix(key, name); ok && strings.HasPrefix(path, ".") {
				root.set(chatNames.Replace(path), v)
			}
		}
		if root.children["0"] != nil {
			return root.json("")
		}
		if v := rows.Embedded(a.first(name)); v != nil && (v[0] == '[' || v[0] == '{') {
			return v
		}
	}
	return nil
}

// chatNames turns OpenInference's names into those of chat completions.
var chatNames = strings.NewReplacer(".message.contents", ".parts", ".message.function_call_name", ".function_call.name",
	".message.function_call_arguments_json", ".function_call.arguments", ".message_content.image.image.url", ".image_url",
	".message_content", "", ".message.", ".", ".tool_call.", ".", ".tool.json_schema", "")

// attributeTree puts dotted attributes together again.
type attributeTree struct {
	value    rows.Value
	children map[string]*attributeTree
}

func (t *attributeTree) set(path string, v rows.Value) {
	const maxDepth = 10
	for _, key := range strings.SplitN(path, ".", maxDepth)[1:] {
		if t.children == nil {
			t.children = map[string]*attributeTree{}
		}
		if t.children[key] == nil {
			t.children[key] = &attributeTree{}
		}
		t = t.children[key]
	}
	t.value = v
}

// json returns t as JSON, or nil if a list lacks an item. An SDK drops attributes once a span has too many.
func (t *attributeTree) json(key string) rows.Value {
	if t.children == nil {
		if _, err := strconv.Atoi(key); err == nil || key == "parameters" || key == "input_schema" || key == "tool_calls" {
			return rows.Embedded(t.value)
		}
		return contentParts(key, t.value)
	}
	if t.children["0"] != nil {
		items := make([][]byte, len(t.children))
		for i := range items {
			key := strconv.Itoa(i)
			if t.children[key] == nil {
				return nil
			}
			if items[i] = t.children[key].json(key); items[i] == nil {
				return nil
			}
		}
		return rows.Array(items)
	}
	var fields []rows.Field
	for key, child := range t.children {
		v := child.json(key)
		if v == nil {
			return nil
		}
		fields = append(fields, rows.NewField([]byte(key), v))
	}
	return rows.Value(rows.Object(fields))
}

// contentParts returns the list of parts that a message's content holds as a string, or else v.
func contentParts(key string, v rows.Value) rows.Value {
	if key != "content" {
		return v
	}
	if parts := rows.Embedded(v); isMessageList(parts) {
		if first := parts.Items()[0]; slices.Contains([]string{"text", "image", "image_url", "tool_use", "tool_result", "thinking"}, first.Member("type").Plain()) {
			return parts
		}
	}
	return v
}
