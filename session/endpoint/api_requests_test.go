package endpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/parley/dataset"
	"example.com/parley/internal/sim"
)

func said(role, text, extra string) dataset.Message {
	return dataset.Message{Role: role, Parts: []dataset.Part{{Text: text}}, Extra: json.RawMessage(extra)}
}

// lastBody plays turns against a server that always answers "yes", and returns the last request.
func lastBody(t *testing.T, config Config, turns ...dataset.Turn) (body []byte) {
	t.Helper()
	server := listen(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ = io.ReadAll(r.Body)
		write(w, map[string]string{
			"chat":        `{"choices":[{"message":{"content":"yes"},"finish_reason":"stop"}]}`,
			"completions": `{"choices":[{"text":" yes","finish_reason":"stop"}]}`,
			"responses":   `{"status":"completed","output":[{"type":"message","content":[{"text":"yes"}]}]}`,
			"messages":    `{"stop_reason":"end_turn","content":[{"type":"text","text":"yes"}]}`,
		}[config.API])
	})
	config.URLs = []string{server.URL}
	c := connect(t, config).Open("a")
	for _, turn := range turns {
		play(t, c, turn)
	}
	return body
}

func sameJSON(t *testing.T, got []byte, want string) {
	t.Helper()
	var a, b any
	must(t, json.Unmarshal([]byte(want), &b))
	if json.Unmarshal(got, &a) != nil || !reflect.DeepEqual(a, b) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestBodiesOfASession(t *testing.T) {
	turns := []dataset.Turn{
		{Input: []dataset.Message{said("system", "Be brief.", ""), said("user", "one", "")}},
		{Input: []dataset.Message{said("user", "two", "")}},
		{Input: []dataset.Message{said("user", "three", "")}, Output: 7},
	}
	const system = `"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],"cache_control":{"type":"ephemeral"},`
	for api, want := range map[string][2]string{ // after two turns, and trimmed to the third
		"completions": {
			`"prompt":["Be brief.\none yes\ntwo"],"stream_options":{"include_usage":true}`,
			`"prompt":["Be brief.\nthree"],"stream_options":{"include_usage":true},"max_tokens":7`,
		},
		"responses": {
			`"store":false,"input":[{"type":"message","role":"system","content":"Be brief."},{"type":"message","role":"user","content":"one"},
			{"type":"message","role":"assistant","content":"yes"},{"type":"message","role":"user","content":"two"}]`,
			`"store":false,"max_output_tokens":7,"input":[{"type":"message","role":"system","content":"Be brief."},{"type":"message","role":"user","content":"three"}]`,
		},
		"messages": {
			system + `"max_tokens":4096,"messages":[{"role":"user","content":"one"},{"role":"assistant","content":"yes"},{"role":"user","content":"two"}]`,
			system + `"max_tokens":7,"messages":[{"role":"user","content":"three"}]`,
		},
	} {
		sameJSON(t, lastBody(t, Config{API: api}, turns[:2]...), `{"model":"m","stream":true,`+want[0]+"}")
		sameJSON(t, lastBody(t, Config{API: api, TrimHistory: 1}, turns...), `{"model":"m","stream":true,`+want[1]+"}")
	}
	sameJSON(t, lastBody(t, Config{API: "completions", TrimHistory: 1, NoStreaming: true}, turns[1:]...),
		`{"model":"m","stream":false,"prompt":["three"],"max_tokens":7}`)
}

func TestMessagesOddities(t *testing.T) {
	body := lastBody(t, Config{API: "messages", Extra: json.RawMessage(`{"cache_control":null,"system":"Mine.","stop":"x"}`)},
		dataset.Turn{Input: []dataset.Message{said("system", "Theirs.", ""), said("user", "one", "")}, Reply: new(said("", " ", ""))},
		dataset.Turn{Input: []dataset.Message{said("system", "Later.", ""), said("user", "", `{"content":[{"text":"a"},{"text":"b"}]}`)}})
	sameJSON(t, body, `{"model":"m","stream":true,"max_tokens":4096,"stop_sequences":["x"],
		"system":[{"type":"text","text":"Mine."},{"type":"text","text":"Theirs."}],
		"messages":[{"role":"user","content":"one"},{"role":"user","content":"Later."},{"role":"user","content":"a\nb"}]}`)
}

func TestToolsAreTranslated(t *testing.T) {
	turn := dataset.Turn{
		Input: []dataset.Message{
			said("user", "q", ""),
			said("assistant", "", `{"tool_calls":[{"id":"c.1","type":"function","function":{"name":"f","arguments":"{\"x\":1}"}}]}`),
			said("tool", "r", `{"tool_call_id":"c.1"}`),
		},
		Extra: json.RawMessage(`{"max_completion_tokens":9,"parallel_tool_calls":false,"tool_choice":{"type":"function","function":{"name":"f"}},
			"tools":[{"type":"function","function":{"name":"f","description":"d","parameters":{"type":"object"}}},{"type":"own"}]}`),
	}
	sameJSON(t, lastBody(t, Config{API: "responses"}, turn), `{"model":"m","stream":true,"store":false,"max_output_tokens":9,
		"parallel_tool_calls":false,"tool_choice":{"type":"function","name":"f"},
		"tools":[{"type":"function","name":"f","description":"d","parameters":{"type":"object"},"strict":false},{"type":"own"}],
		"input":[{"type":"message","role":"user","content":"q"},{"type":"function_call","call_id":"c.1","name":"f","arguments":"{\"x\":1}"},
		{"type":"function_call_output","call_id":"c.1","output":"r"}]}`)
	sameJSON(t, lastBody(t, Config{API: "messages"}, turn), `{"model":"m","stream":true,"max_tokens":9,"cache_control":{"type":"ephemeral"},
		"tool_choice":{"type":"tool","name":"f","disable_parallel_tool_use":true},
		"tools":[{"name":"f","description":"d","input_schema":{"type":"object"}},{"type":"own"}],
		"messages":[{"role":"user","content":"q"},{"role":"assistant","content":[{"type":"tool_use","id":"c_1","name":"f","input":{"x":1}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"c_1","content":"r"}]}]}`)
}

func TestParallelToolResultsShareAMessage(t *testing.T) {
	calls := said("assistant", "", `{"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{\"x\":\"y\"}"}},{"id":"b","function":{"name":"f"}}]}`)
	turn := dataset.Turn{Output: 9, Input: []dataset.Message{
		said("user", `"}]}`, ""), calls, said("tool", "r", `{"tool_call_id":"a"}`), said("tool", "", `{"tool_call_id":"b"}`), said("user", "q", ""),
	}}
	sameJSON(t, lastBody(t, Config{API: "messages"}, turn), `{"model":"m","stream":true,"max_tokens":9,"cache_control":{"type":"ephemeral"},
		"messages":[{"role":"user","content":"\"}]}"},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{"x":"y"}},{"type":"tool_use","id":"b","name":"f","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"r"},{"type":"tool_result","tool_use_id":"b","content":""}]},
		{"role":"user","content":"q"}]}`)
}

func TestCheckRefusesWhatTheAPICannotCarry(t *testing.T) {
	reply := func(extra string) dataset.Turn { return dataset.Turn{Reply: new(said("", "", extra))} }
	for _, tc := range []struct {
		api  string
		turn dataset.Turn
		want string
	}{
		{"completions", dataset.Turn{Extra: json.RawMessage(`{"tools":[{}]}`)}, `the field "tools"`},
		{"completions", reply(`{"tool_calls":[{"id":"1","function":{"name":"f"}}]}`), "a tool call"},
		{"responses", reply(`{"content":[{"type":"image_url"}]}`), `"image_url"`},
		{"responses", dataset.Turn{Input: []dataset.Message{said("tool", "r", "")}}, "tool_call_id"},
		{"responses", dataset.Turn{Extra: json.RawMessage(`{"input":"x"}`)}, "would replace"},
		{"messages", reply(`{"tool_calls":[{"id":"1","function":{"name":"f","arguments":"{"}}]}`), "no JSON object"},
		{"messages", dataset.Turn{Input: []dataset.Message{said("function", "r", "")}}, `role "function"`},
	} {
		c, err := New(Config{URLs: []string{"h"}, API: tc.api})
		must(t, err)
		got := fmt.Sprint(c.Check(t.Context(), dataset.Sessions{{ID: "s", Turns: []dataset.Turn{{}, tc.turn}}}))
		if c.Close(); !strings.HasPrefix(got, `session "s", turn 2: `) || !strings.Contains(got, tc.want) {
			t.Errorf("%s: got %s, want %s", tc.api, got, tc.want)
		}
	}
}

// The server names one unknown field at a time, as OpenAI's and Anthropic's do.
func TestPreflightOfStrictServers(t *testing.T) {
	for api, unknown := range map[string][]string{
		"completions": {"ignore_eos", "min_tokens", `"prompt":[`},
		"responses":   {"ignore_eos", "min_tokens", "stream_options", `"max_output_tokens":2,`},
		"messages":    {"ignore_eos", "min_tokens", "stream_options", "cache_control"},
	} {
		config := sim.Default()
		config.BaseLatency, config.DecodePerToken, config.PrefillPerToken, config.ContextWindow = 0, 0, 0, 8000
		handler, posts := sim.New(config), 0
		server := listen(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if r.Body = io.NopCloser(bytes.NewReader(body)); len(body) > 0 {
				posts++
			}
			if i := slices.IndexFunc(unknown, func(name string) bool { return bytes.Contains(body, []byte(name)) }); i >= 0 {
				http.Error(w, unknown[i]+" is not permitted", http.StatusBadRequest)
				return
			}
			handler.ServeHTTP(w, r)
		})
		c := connect(t, Config{URLs: []string{server.URL}, API: api})
		learnt, err := c.Preflight(t.Context())
		must(t, err)
		equal(t, posts <= maxProbes && c.calibrated && !learnt.ForcesOutput, true)
		if r := play(t, c.Open("a"), ask(dataset.Part{Tokens: 5})); api == "messages" {
			equal(t, *r.MaxTokens, 2000)
			equal(t, strings.Contains(learnt.Notes[0], "cache_control"), true)
		}
	}
}

func TestPaths(t *testing.T) {
	for _, tc := range [][4]string{ // API, URL, path; then the route and the list of models, or the error
		{"messages", "h", "", "http://h/v1/messages /v1"},
		{"responses", "h/api/responses", "", "http://h/api/responses /api"},
		{"chat", "h/", " /v2/chat/completions", "http://h/v2/chat/completions /v2"},
		{"completions", "h/a?x=1", "generate?y=2", "http://h/a/generate?x=1&y=2 /a/v1"},
		{"completions", "h/v1/chat/completions", "", "add --endpoint-type chat"},
		{"chat", "h", "http://other/v1", "no path"},
		{"embeddings", "h", "", "is unknown"},
	} {
		c, err := New(Config{API: tc[0], URLs: []string{tc[1]}, Path: tc[2]})
		got := fmt.Sprint(err)
		if err == nil {
			got = c.targets[0].generateURL.String() + " " + c.targets[0].base.Path
			c.Close()
		}
		if !strings.Contains(got, tc[3]) {
			t.Errorf("%q: got %s", tc, got)
		}
	}
}

func TestRandomModelsFollowTheSeed(t *testing.T) {
	picks := func(seed uint64) (all string) {
		c, err := New(Config{URLs: []string{"h"}, Models: []string{"a", "b"}, RandomModel: true, Seed: seed})
		must(t, err)
		defer c.Close()
		for range 200 {
			all += c.Open("s").(*conversation).model
		}
		return all
	}
	first := picks(1)
	equal(t, first == picks(1) && first != picks(2) && strings.Contains(first, "aaa"), true)
	equal(t, strings.Count(first, "a") > 70 && strings.Count(first, "b") > 70, true)
}
