package calls

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// decodeSpans returns the calls of a log, and the reasons for those that were left out.
func decodeSpans(t *testing.T, text string) (calls []calllog.Call, skipped []string, err error) {
	t.Helper()
	var d Decoder
	_, _, err = rows.Read(strings.NewReader(text), rows.Hints{MatchesFormat: matchesLangfuse, IsInput: func(rows.Field) bool { return false }}, func(r rows.Record) error {
		switch {
		case d != nil:
		case matchesOTel(r):
			d = newOTelDecoder()
		case matchesLangfuse(r):
			d = newLangfuseDecoder()
		default:
			t.Fatalf("not detected: %s", r.KeyList())
		}
		return d.Decode(r, nil)
	})
	add := func(c calllog.Call) { calls = append(calls, c) }
	skip := func(_ calllog.Call, reason string) { skipped = append(skipped, reason) }
	switch d := d.(type) {
	case *otelDecoder:
		d.joinEvents()
		d.eachCall(add, skip)
	case *langfuseDecoder:
		d.eachCall(add, skip)
	}
	return calls, skipped, err
}

func onlyCall(t *testing.T, text string) calllog.Call {
	t.Helper()
	calls, _, err := decodeSpans(t, text)
	if err != nil || len(calls) != 1 {
		t.Fatalf("got %d calls and the error %v", len(calls), err)
	}
	return calls[0]
}

// flatSpan writes a span of a flat list. Its place is "trace/id/parent", and its times are in seconds.
func flatSpan(place string, start, end int, attributes string) string {
	ids := strings.Split(place, "/")
	return fmt.Sprintf(`{"name": "s", "trace_id": %q, "span_id": %q, "parent_span_id": %q, "start_time": %d, "end_time": %d, "attributes": {%s}}`+"\n",
		ids[0], ids[1], ids[2], 1_700_000_000+start, 1_700_000_000+end, attributes)
}

func TestSpanEnvelopes(t *testing.T) {
	const otlp = `{"traceId": "AAAAAAAAAAAAAAAAAAAAqw==", "spanId": "AAAAAAAAAM0=", "name": "chat",
		"startTimeUnixNano": "1700000000000001000", "endTimeUnixNano": 1700000002000001000, "attributes": [
		{"key": "gen_ai.usage.input_tokens", "value": {"intValue": "30"}}, {"key": "gen_ai.usage.output_tokens", "value": {"intValue": 4}}]}`
	const document = `{"resourceSpans": [{"scopeSpans": [{"spans": [` + otlp + `]}]}]}`
	const tempo = `{"batches": [{"instrumentationLibrarySpans": [{"spans": [` + otlp + `]}]}]}`
	const console = `{"name": "chat", "context": {"trace_id": "0x00ab", "span_id": "0x00cd"}, "parent_id": null,
		"start_time": "2023-11-14T22:13:20.000001Z", "end_time": "2023-11-14T22:13:22.000001Z", "status": {"status_code": "UNSET"},
		"attributes": {"llm.token_count.prompt": 30, "llm.token_count.completion": 4}}`
	for name, text := range map[string]string{
		"OTLP": document, "array": "[" + document + "]", "Tempo": tempo, "Tempo's second API": `{"trace": ` + document + `}`,
		"collector": `{"resourceMetrics": []}` + "\n" + document, "console": console, "repeated": document + tempo + console,
		"Jaeger": `{"data": [{"traceID": "ab", "spans": [{"traceID": "ab", "spanID": "cd", "operationName": "chat", "references": [],
			"startTime": 1700000000000001, "duration": 2000000, "tags": [{"key": "gen_ai.usage.prompt_tokens", "type": "int64", "value": 30},
			{"key": "gen_ai.usage.completion_tokens", "value": "4"}]}]}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			start := time.Unix(1_700_000_000, 1000)
			want := calllog.Call{ID: "ab/cd", Start: start, End: start.Add(2 * time.Second), PromptTokens: 30, OutputTokens: 4}
			if got := onlyCall(t, text); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestSpanTrees(t *testing.T) {
	const agent, tool = `"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 999`, `"openinference.span.kind": "TOOL"`
	tokens := func(n int) string { return fmt.Sprintf(`"gen_ai.usage.input_tokens": %d`, n) }
	for name, test := range map[string]struct {
		spans []string
		want  string // tokens:session:agent:parent of each call, then what was left out
	}{
		"innermost": {[]string{flatSpan("t/a/", 0, 9, tokens(50)), flatSpan("t/b/a", 1, 8, ""), flatSpan("t/c/b", 2, 7, tokens(10))}, "10:::"},
		"trace":     {[]string{flatSpan("t/a/gone", 0, 1, tokens(10)), flatSpan("t/b/gone", 2, 3, tokens(20))}, "10:t:: 20:t::"},
		"conversation": {[]string{flatSpan("t/a/", 0, 1, tokens(10)), flatSpan("t/b/", 2, 3, `"session.id": "s"`),
			flatSpan("u/a/", 4, 5, tokens(20)+`, "gen_ai.conversation.id": "s"`)}, "10:s:: 20:s::"},
		"two conversations in a trace": {[]string{flatSpan("t/a/", 0, 3, `"session.id": "x"`), flatSpan("t/b/a", 0, 1, tokens(10)),
			flatSpan("t/c/", 0, 3, `"session.id": "y"`), flatSpan("t/d/c", 1, 2, tokens(20))}, "10:x:: 20:y::"},
		"nested agents": {[]string{flatSpan("t/a/", 0, 9, agent), flatSpan("t/1/a", 0, 1, tokens(10)), flatSpan("t/b/a", 1, 8, agent),
			flatSpan("t/2/b", 1, 2, tokens(20)), flatSpan("t/c/b", 3, 7, agent), flatSpan("t/3/c", 3, 4, tokens(30))}, "10:t:: 20:t:b: 30:t:c:b"},
		"siblings": {[]string{flatSpan("t/a/", 0, 20, agent), flatSpan("t/1/a", 0, 1, tokens(10)), flatSpan("t/x/a", 1, 9, tool),
			flatSpan("t/b/", 2, 8, agent), flatSpan("t/2/b", 2, 3, tokens(20)),
			flatSpan("t/next/", 21, 30, agent), flatSpan("t/3/next", 21, 22, tokens(30))}, "10:t:: 20:t:b: 30:t::"},
		"side by side": {[]string{flatSpan("t/a/", 0, 4, tokens(10)+`, "gen_ai.response.id": "r"`),
			flatSpan("t/b/", 1, 3, tokens(10)+`, "gen_ai.response.id": "r"`)}, "10:::"},
		"messages alone": {[]string{flatSpan("t/a/", 0, 1, `"gen_ai.operation.name": "chat", "gen_ai.prompt.0.content": "Hi"`)}, "0:::"},
		"own parent":     {[]string{flatSpan("t/a/a", 0, 1, tokens(10))}, "10:::"},
		"left out": {[]string{flatSpan("t/a/", 0, 1, tokens(10)+`, "gen_ai.operation.name": "embeddings"`),
			flatSpan("t/b/", 1, 2, `"gen_ai.operation.name": "chat", "error.type": "429"`), flatSpan("t/c/", 2, 3, `"gen_ai.usage.output_tokens": 5`)},
			"failed they are embeddings they have neither messages nor a prompt's length"},
		"count without the cache": {[]string{flatSpan("t/a/", 0, 1, tokens(3)+`, "gen_ai.usage.cache_read_input_tokens": 100`)}, "103:::"},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				calls, skipped, err := decodeSpans(t, strings.Join(test.spans, ""))
				slices.SortFunc(calls, func(a, b calllog.Call) int { return cmp.Compare(a.PromptTokens, b.PromptTokens) })
				var got []string
				for _, c := range calls {
					if got = append(got, fmt.Sprintf("%d:%s:%s:%s", c.PromptTokens, c.Session, c.Agent, c.Parent)); c.Failed {
						got[len(got)-1] = "failed"
					}
				}
				if got := strings.Join(append(got, skipped...), " "); got != test.want || err != nil {
					t.Errorf("got %q and the error %v, want %q", got, err, test.want)
				}
				slices.Reverse(test.spans)
			}
		})
	}
}

func TestSpanMessages(t *testing.T) {
	want, _ := calllog.Parser{KeepText: true}.Messages([]byte(`[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"},
		{"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{\"x\":1}"}}]}` + "]"))
	sameHash := func(a, b calllog.Message) bool { return a.Hash == b.Hash }
	const usage = `"gen_ai.usage.input_tokens": 9`
	span := func(attributes string) string { return flatSpan("t/a/", 0, 1, usage+", "+attributes) }
	const current = `"gen_ai.system_instructions": "[{\"type\": \"text\", \"content\": \"Be brief.\"}]",
		"gen_ai.input.messages": "[{\"role\": \"user\", \"parts\": [{\"type\": \"text\", \"content\": \"Hi\"}]}]",
		"gen_ai.output.messages": [{"role": "assistant", "parts": [{"type": "tool_call", "name": "f", "arguments": {"x": 1}}]}]`
	record := func(name, body string) string {
		return `{"body": ` + body + `, "severity_number": 9, "attributes": {"event.name": "gen_ai.` + name + `"}, "trace_id": "t", "span_id": "a"}`
	}
	records := record("system.message", `{"content": "Be brief."}`) + `{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"traceId": "t", "spanId": "a",
		"eventName": "gen_ai.user.message", "body": {"kvlistValue": {"values": [{"key": "content", "value": {"stringValue": "Hi"}}]}}}]}]}]}` +
		record("choice", `{"message": {"tool_calls": [{"function": {"name": "f", "arguments": "{\"x\": 1}"}}]}}`)
	for name, text := range map[string]string{
		"current": span(current), "on an outer span": span(current) + flatSpan("t/b/a", 0, 1, usage),
		"on a second copy": flatSpan("t/a/", 0, 1, usage) + span(current),
		"older": span(`"gen_ai.prompt.0.role": "system", "gen_ai.prompt.0.content": "Be brief.", "gen_ai.prompt.1.role": "user",
			"gen_ai.prompt.1.content": "[{\"type\": \"text\", \"text\": \"Hi\"}]", "gen_ai.completion.0.role": "assistant",
			"gen_ai.completion.0.tool_calls.0.name": "f", "gen_ai.completion.0.tool_calls.0.arguments": "{\"x\": 1}"`),
		"OpenInference": span(`"llm.input_messages.0.message.role": "system", "llm.input_messages.0.message.content": "Be brief.",
			"llm.input_messages.1.message.role": "user", "llm.input_messages.1.message.contents.0.message_content.text": "Hi",
			"llm.output_messages.0.message.role": "assistant", "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "f",
			"llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": "{\"x\": 1}"`),
		"event":       flatSpan("t/a/", 0, 1, usage+`}, "events": [{"name": "gen_ai.client.inference.operation.details", "attributes": {`+current+`}}], "resource": {`),
		"log records": records + flatSpan("t/a/", 0, 1, usage) + records,
		"Langfuse": `{"id": "a", "traceId": "t", "type": "GENERATION", "startTime": "2026-01-31T09:00:00Z", "usageDetails": {"input": 9},
			"input": "[{\"role\": \"system\", \"content\": \"Be brief.\"}, {\"role\": \"user\", \"content\": \"Hi\"}]",
			"output": {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{\"x\":1}"}}]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			if c := onlyCall(t, text); c.Reply == nil || !slices.EqualFunc(append(c.Prompt, *c.Reply), want, sameHash) {
				t.Errorf("got %v and %v, want %v", c.Prompt, c.Reply, want)
			}
		})
	}
	for name, attributes := range map[string]string{
		"cut short": `"gen_ai.input.messages": "[{\"role\": \"user\", \"par"`,
		"dropped":   `"gen_ai.prompt.0.content": "a", "gen_ai.prompt.2.content": "c"`,
		"no text":   `"gen_ai.prompt.0.role": "user"`,
		"hidden":    `"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": "__REDACTED__"`,
	} {
		if c := onlyCall(t, span(attributes)); c.Prompt != nil {
			t.Errorf("%s: got the prompt %v, want none", name, c.Prompt)
		}
	}
}

func TestLangfuseExports(t *testing.T) {
	const generation = `{"id": "g", "traceId": "t", "type": "GENERATION", "startTime": "2026-01-31T09:00:00Z", "model": "m",
		"completionStartTime": "2026-01-31T09:00:01Z", "usageDetails": {"input": 10, "input_cache_read": 20, "output": 1, "output_reasoning": 3, "total": 34}}`
	const trace = `{"id": "t", "timestamp": "2026-01-31T09:00:00Z", "sessionId": "s", "bookmarked": false, "observations": [` + generation + `]}`
	const row = `{"id": "g", "trace_id": "t", "type": "GENERATION", "start_time": "2026-01-31 09:00:00.000000", "provided_model_name": "m",
		"completion_start_time": "2026-01-31 09:00:01.000000", "usage_details": {"input": "30", "input_cached_tokens": 20, "output": 4, "total": 34}}`
	for name, text := range map[string]string{
		"download": `{"trace": ` + trace + `, "observations": [` + generation + `]}`, "API": trace,
		"tables that count cached tokens twice": row + `{"id": "x", "trace_id": "t", "observation_id": null, "data_type": "NUMERIC", "session_id": "other"}
			{"id": "t", "timestamp": "2026-01-31 09:00:00", "session_id": "s", "release": null}`,
		"CSV": "id,trace_id,session_id,type,start_time,completion_start_time,provided_model_name,usage_details\n" +
			`g,t,s,GENERATION,2026-01-31 09:00:00,2026-01-31 09:00:01,m,"{""input"":10,""input_cache_read"":20,""output"":4}"` + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			start := time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC).Local()
			want := calllog.Call{ID: "t/g", Session: "s", Start: start, FirstToken: start.Add(time.Second), Model: "m",
				PromptTokens: 30, CachedTokens: new(20), OutputTokens: 4}
			if got := onlyCall(t, text); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestSpanErrorNamesTheLine(t *testing.T) {
	_, _, err := decodeSpans(t, flatSpan("t/a/", 0, 1, "")+flatSpan("t/b/", 0, 1, `"gen_ai.usage.input_tokens": -1`))
	if want := "2: gen_ai.usage.input_tokens is negative"; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}
