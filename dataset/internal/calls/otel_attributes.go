package calls

import (
	"cmp"
	"strings"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// attributes holds a span's attributes as plain JSON values, by their dotted names.
type attributes map[string]rows.Value

// readAttributes returns the attributes of a span or an event.
func readAttributes(r rows.Record) attributes {
	a := attributes{}
	for _, f := range r.Fields {
		if key := string(f.Folded); key == "attributes" || key == "tags" || key == "fields" || strings.HasPrefix(key, "attributes.") {
			_, name, _ := strings.Cut(key, ".")
			a.add(name, rows.Embedded(f.Value))
		}
	}
	return a
}

// add takes a value, a map of values, or a list of keys and values as OTLP and Jaeger write them.
func (a attributes) add(name string, v rows.Value) {
	switch {
	case len(v) == 0 || v.IsNull():
	case v[0] == '{':
		for _, f := range v.Members() {
			a.add(strings.TrimPrefix(name+"."+string(f.Name), "."), f.Value)
		}
	case v[0] == '[' && name == "":
		for pair := range v.Children() {
			if key, value := keyAndValue(pair); !value.IsNull() {
				a[key] = value
			}
		}
	default:
		a[name] = v
	}
}

func keyAndValue(pair rows.Value) (string, rows.Value) {
	r := rows.Record{Fields: pair.Members()}
	return r.First("key").Plain(), plainValue(r.First("value").Value)
}

// plainValue unwraps one of OTLP's typed values, such as {"intValue": "7"}.
func plainValue(v rows.Value) rows.Value {
	if len(v) > 0 && v[0] != '{' {
		return v
	}
	for _, f := range v.Members() {
		switch f.Key() {
		case "arrayvalue", "array_value":
			var items [][]byte
			for _, item := range f.Member("values").Items() {
				items = append(items, plainValue(item))
			}
			return rows.Array(items)
		case "kvlistvalue", "kvlist_value":
			var fields []rows.Field
			for _, pair := range f.Member("values").Items() {
				key, value := keyAndValue(pair)
				fields = append(fields, rows.NewField([]byte(key), value))
			}
			if fields == nil {
				return rows.Value("{}")
			}
			return rows.Value(rows.Object(fields))
		case "intvalue", "int_value":
			return f.Unquoted()
		}
		if !f.IsNull() {
			return f.Value
		}
	}
	return rows.Value("null")
}

// first returns the value of the first of the names that a has, or nil.
func (a attributes) first(names ...string) rows.Value {
	for _, name := range names {
		if v := a[name]; v != nil && string(v) != `""` {
			return v
		}
	}
	return nil
}

func (a attributes) text(names ...string) string { return a.first(names...).Plain() }

var (
	promptTokenNames = []string{"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"}
	outputTokenNames = []string{"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"}
)

func (a attributes) kind() spanKind {
	kind, operation := strings.ToUpper(a.text("openinference.span.kind")), a.text("gen_ai.operation.name", "llm.request.type")
	switch {
	case kind == "AGENT" || operation == "invoke_agent":
		return agentSpan
	case kind == "TOOL" || operation == "execute_tool":
		return toolSpan
	case kind == "EMBEDDING" || strings.Contains(operation, "embed"):
		return embeddingSpan
	case kind != "" && kind != "LLM" || operation == "invoke_workflow" || operation == "rerank":
		return otherSpan
	case kind == "LLM" || a.first(promptTokenNames...) != nil || a.first(outputTokenNames...) != nil,
		operation == "chat" || operation == "generate_content" || strings.HasSuffix(operation, "completion"):
		return modelSpan
	}
	return otherSpan
}

// readUsage sets the counts of c, and the time of its first token.
func (a attributes) readUsage(c *calllog.Call) (err error) {
	count := func(names ...string) *int {
		for _, name := range names {
			if v := a.first(name); v != nil {
				n, bad := v.Tokens(name)
				err = cmp.Or(err, bad)
				return new(int(n))
			}
		}
		return nil
	}
	none := new(0)
	c.PromptTokens = *cmp.Or(count(promptTokenNames...), none)
	c.OutputTokens = *cmp.Or(count(outputTokenNames...), none)
	c.CachedTokens = count("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens",
		"llm.token_count.prompt_details.cache_read")
	written := count("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens",
		"llm.token_count.prompt_details.cache_write")
	// Some writers pass on Anthropic's count, which leaves out what the cache gave and took.
	if cached := *cmp.Or(c.CachedTokens, none) + *cmp.Or(written, none); cached > c.PromptTokens {
		c.PromptTokens += cached
	}
	const firstChunk = "gen_ai.response.time_to_first_chunk"
	if v := a.first(firstChunk); v != nil && err == nil && !c.Start.IsZero() {
		wait, err := v.Seconds(firstChunk)
		c.FirstToken = c.Start.Add(wait)
		return err
	}
	return err
}
