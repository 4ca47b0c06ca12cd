package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file says why a file that no format matches is refused. Each cure must lead to a right reading.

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
	{"an agent's trajectory", []string{"agent", "steps"}},
	{"an agent's trajectory", []string{"trajectory"}},
	{"a Codex log", []string{"timestamp", "type", "payload"}},
	{"a Claude Code log", []string{"type", "sessionId"}},
	{"a Claude Code log", []string{"type", "messageId"}},
	{"a Claude Code log", []string{"type", "leafUuid"}},
	{"a log of requests", []string{"request", "response"}},
}

const countsCure = `write a row for each request, with its whole prompt's length as "Request tokens", and "Response tokens", ` +
	`"Timestamp" (in seconds) and "Session ID"`

func unknownFormat(r record) error {
	find := func(keys ...string) *field {
		if i := slices.IndexFunc(r.fields, func(f field) bool { return slices.Contains(keys, f.key()) }); i >= 0 {
			return &r.fields[i]
		}
		return nil
	}
	lacks := func(name string) bool {
		return !slices.ContainsFunc(r.fields, func(f field) bool { return string(f.name) == name })
	}
	for _, log := range logs {
		if !slices.ContainsFunc(log.keys, lacks) {
			return fmt.Errorf("the file looks like %s, which Parley does not read (keys found: %s); %s", log.what, r.keyList(), countsCure)
		}
	}
	if f := find(conversationKeys...); f != nil && f.isString() && strings.HasPrefix(f.plain(), "[") {
		return fmt.Errorf("%s is %v, which is text and not a JSON list, as when Python prints a list into a cell; "+
			`save the table with to_json(orient="records", lines=True)`, f.name, f.value)
	}
	const others = ", and remove the keys that are not meant for the request body"
	cure := "give each turn text or input_length" + others
	switch prompt, count := find("prompt", "question", "query", "input", "content", "message"), find("prompt_tokens", "input_tokens"); {
	case r.has("instruction"):
		cure = `join "instruction" and any input to it under the key text` + others
	case r.has("prompt_0"):
		cure = "write a row for each prompt, with text, output_length and the session_id of its conversation"
	case r.has("role"):
		cure = "if each row is a message, give it conversation_id, role and content"
	case prompt != nil && prompt.isString():
		cure = fmt.Sprintf("if %q is the user's new message, rename it to text%s", prompt.name, others)
	case count != nil:
		cure = fmt.Sprintf("%q counts a whole prompt, history included, so %s", count.name, countsCure)
	}
	return fmt.Errorf("the format is not one that Parley knows (keys found: %s); %s, or use one of these formats: %s",
		r.keyList(), cure, strings.Join(Formats(), ", "))
}

// checkNotColumns refuses a whole table in one object, which is what pandas writes by default.
func checkNotColumns(r record) error {
	isColumn := func(f field) bool {
		for key := range f.children() {
			return isDigits(key.plain())
		}
		return false
	}
	if len(r.fields) == 0 || slices.ContainsFunc(r.fields, func(f field) bool { return f.value[0] != '{' || !isColumn(f) }) {
		return nil
	}
	return errors.New(`the file is one object of columns, as pandas writes by default; save it with to_json(orient="records", lines=True)`)
}
