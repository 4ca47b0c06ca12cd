package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/parley/dataset/internal/rows"
)

// This file says why a file that no format matches is refused. Following each hint must lead to a right reading.

// logs lists the records that other programs write of their requests, by the keys that they all have, as written.
var logs = []struct {
	what string
	keys []string
}{
	{"a LiteLLM log", []string{"call_type", "startTime"}},
	{"an OpenTelemetry trace", []string{"resourceSpans"}},
	{"an OpenTelemetry trace", []string{"batches"}},
	{"an OpenTelemetry trace", []string{"trace_id", "span_id"}},
	{"a Langfuse trace", []string{"observations"}},
	{"an agent's trajectory in ATIF", []string{"agent", "steps"}},
	{"an agent's trajectory", []string{"trajectory"}},
	{"a log of requests", []string{"request", "response"}},
}

const countsHint = `write a row for each request, with its whole prompt's length as "Request tokens", and "Response tokens", ` +
	`"Timestamp" (in seconds) and "Session ID"`

func unknownFormat(r rows.Record) error {
	lacks := func(name string) bool {
		return !slices.ContainsFunc(r.Fields, func(f rows.Field) bool { return string(f.Name) == name })
	}
	for _, log := range logs {
		if !slices.ContainsFunc(log.keys, lacks) {
			return fmt.Errorf("the file looks like %s, which Parley does not read (keys found: %s); %s", log.what, r.KeyList(), countsHint)
		}
	}
	if f := r.Find(append([]string{"messages", "turns"}, shareGPTKeys...)...); f != nil && f.IsString() && strings.HasPrefix(f.Plain(), "[") {
		return fmt.Errorf("%s is %v, which is text and not a JSON list, as when Python prints a list into a cell; "+
			`save the table with to_json(orient="records", lines=True)`, f.Name, f.Value)
	}
	const others = ", and remove the keys that are not meant for the request body"
	hint := "give each turn text or input_length" + others
	switch prompt, count := r.Find("prompt", "question", "query", "input", "content", "message"), r.Find("prompt_tokens", "input_tokens"); {
	case r.Has("instruction"):
		hint = `join "instruction" and any input to it under the key text` + others
	case r.Has("prompt_0"):
		hint = "write a row for each prompt, with text, output_length and the session_id of its conversation"
	case r.Has("role"):
		hint = "if each row is a message, give it conversation_id, role and content"
	case prompt != nil && prompt.IsString():
		hint = fmt.Sprintf("if %q is the user's new message, rename it to text%s", prompt.Name, others)
	case count != nil:
		hint = fmt.Sprintf("%q counts a whole prompt, history included, so %s", count.Name, countsHint)
	}
	return fmt.Errorf("the format is not one that Parley knows (keys found: %s); %s, or use one of these formats: %s",
		r.KeyList(), hint, strings.Join(Formats(), ", "))
}

// checkNotColumns refuses a whole table in one object, which is what pandas writes by default.
func checkNotColumns(r rows.Record) error {
	isColumn := func(f rows.Field) bool {
		for key := range f.Children() {
			return rows.IsDigits(key.Plain())
		}
		return false
	}
	if len(r.Fields) == 0 || slices.ContainsFunc(r.Fields, func(f rows.Field) bool { return f.Value[0] != '{' || !isColumn(f) }) {
		return nil
	}
	return errors.New(`the file is one object of columns, as pandas writes by default; save it with to_json(orient="records", lines=True)`)
}
