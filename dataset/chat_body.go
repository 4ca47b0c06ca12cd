package dataset

import (
	"cmp"
	"fmt"
	"slices"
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
	fields          []field
	limit           int32
	sent, overruled map[string]bool   // keys, of the whole file
	copies          map[string]string // so that conversations with the same tools share them
}

func isRequestKey(key string) bool { return slices.Contains(requestKeys, key) }

// isRunKey reports whether the run's own setting replaces a recorded request's field.
func isRunKey(key string) bool { return key == "model" || key == "stream" || key == "stream_options" }

const overruledNote = "these keys give way to the run's own settings"

func (b *bodyFields) add(f field) error {
	switch key := f.key(); {
	case isRunKey(key):
		b.overruled[key] = true
	case key == "max_tokens" || key == "max_completion_tokens":
		limit, err := f.tokens(key)
		b.limit = min(cmp.Or(limit, b.limit), cmp.Or(b.limit, limit))
		return err
	case key == "messages":
		return fmt.Errorf("%s would replace the conversation; remove it", f.name)
	default:
		if isRequestKey(key) {
			f.name = []byte(key)
		}
		b.sent[string(f.name)] = true
		b.fields = append(b.fields, f)
	}
	return nil
}

// take returns the fields added since it was last called.
func (b *bodyFields) take() (extra string, limit int32, err error) {
	if name, found := repeatedName(b.fields); found {
		return "", 0, fmt.Errorf("the request field %q is given twice; keep one", name)
	}
	text := object(b.fields)
	extra, known := b.copies[string(text)]
	if !known {
		extra = string(text)
		b.copies[extra] = extra
	}
	limit, b.limit, b.fields = b.limit, 0, b.fields[:0]
	return extra, limit, nil
}

// eachGiven calls use with each member of the object v that is not null.
func (v value) eachGiven(what string, use func(field) error) error {
	fields, err := v.appendFields(nil, what)
	if err != nil {
		return err
	}
	return eachGiven(fields, use)
}

func eachGiven(fields []field, use func(field) error) error {
	for _, f := range fields {
		if f.isNull() {
			continue
		}
		if err := use(f); err != nil {
			return err
		}
	}
	return nil
}
