package dataset

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/parley/dataset/internal/rows"
)

// requestKeys are the keys beside a conversation that belong in its requests. Any other is metadata.
var requestKeys = []string{
	"tools", "tool_choice", "parallel_tool_calls", "functions", "function_call", "response_format",
	"temperature", "top_p", "top_k", "min_p", "seed", "stop", "n", "logit_bias", "logprobs", "top_logprobs",
	"frequency_penalty", "presence_penalty", "repetition_penalty", "min_tokens", "ignore_eos",
	"reasoning_effort", "verbosity", "prediction", "service_tier", "prompt_cache_key", "chat_template_kwargs",
	"max_tokens", "max_completion_tokens", "model", "stream", "stream_options",
}

// request is what a conversation says about each of its requests.
type request struct {
	extra         string // a JSON object, or empty
	length, limit int32  // of a reply that is not recorded: its tokens, or their ceiling
}

// bodyFields gathers the request fields of one conversation after another.
type bodyFields struct {
	fields           []rows.Field
	limit            int32
	sent, overridden map[string]bool   // keys, of the whole file
	copies           map[string]string // so that conversations with the same tools share them
}

func isRequestKey(key string) bool { return slices.Contains(requestKeys, key) }

// isRunKey reports whether the run's own setting replaces a recorded request's field.
func isRunKey(key string) bool { return key == "model" || key == "stream" || key == "stream_options" }

const overriddenNote = "these keys give way to the run's own settings"

func (b *bodyFields) add(f rows.Field) error {
	switch key := f.Key(); {
	case isRunKey(key):
		b.overridden[key] = true
	case key == "max_tokens" || key == "max_completion_tokens":
		limit, err := f.Tokens(key)
		b.limit = min(cmp.Or(limit, b.limit), cmp.Or(b.limit, limit))
		return err
	case key == "messages":
		return fmt.Errorf("%s would replace the conversation; remove it", f.Name)
	default:
		if isRequestKey(key) {
			f.Name = []byte(key)
		}
		b.sent[string(f.Name)] = true
		b.fields = append(b.fields, f)
	}
	return nil
}

// flush returns the fields added since it was last called.
func (b *bodyFields) flush() (extra string, limit int32, err error) {
	if name, found := rows.RepeatedName(b.fields); found {
		return "", 0, fmt.Errorf("the request field %q is given twice; keep one", name)
	}
	text := rows.Object(b.fields)
	extra, known := b.copies[string(text)]
	if !known {
		extra = string(text)
		b.copies[extra] = extra
	}
	limit, b.limit, b.fields = b.limit, 0, b.fields[:0]
	return extra, limit, nil
}

// addRequestField takes a key beside a conversation that belongs in its requests.
func (r *chatBuilder) addRequestField(f rows.Field) error {
	if f.Key() == "tools" {
		return r.addTools(f)
	}
	return r.body.add(f)
}
