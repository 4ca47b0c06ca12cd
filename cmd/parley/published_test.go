package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// published is a command line of a kind found in guides and scripts, scaled down, and what must come of it.
type published struct {
	name, line string // in line, ~ is a space within an argument and DIR holds publishedFiles
	folder     string
	export     string // the default is profile_export

	sent, measured int               // requests; measured is sent unless given
	prompts        int               // distinct opening messages, if not 0
	every          map[string]string // in each request, by lookup's paths
	some           map[string]int    // how many requests have "path=value"
	exported       map[string]string
	notes          []string
}

var publishedFiles = map[string]string{
	"prompts.jsonl": `{"text": "one"}` + "\n" + `{"text_input": "two"}` + "\n" + `{"text": "three"}`,
	"sessions.jsonl": `{"session_id": "a", "delay": 9, "input_length": 5, "output_length": 3}
		{"session_id": "b", "input_length": 5, "output_length": 3}
		{"session_id": "a", "input_length": 5, "output_length": 3}`,
	"trace.jsonl": `{"timestamp": 0, "input_length": 20, "output_length": 3, "hash_ids": [1]}
		{"timestamp": 5, "input_length": 20, "output_length": 3, "hash_ids": [1]}
		{"timestamp": 9, "input_length": 20, "output_length": 3, "hash_ids": [2]}`,
	"multi.jsonl": `{"session_id": "a", "turns": [{"text": "hi"}, {"text": "and?", "delay": 2}]}`,
}

var publishedLines = []published{
	{
		name: "first steps", line: "profile -m m --endpoint-type chat --streaming", folder: "m-openai-chat-concurrency1", sent: 10, prompts: 10,
		every: map[string]string{"path": "/v1/chat/completions", "body.model": "m", "body.stream": "true", "body.max_tokens": "-"},
	},
	{
		name: "no command", line: "--model m --service-kind openai --endpoint-type chat --osl 2", folder: "m-openai-chat-concurrency1", sent: 10,
		notes: []string{"--service-kind has no effect"},
	},
	{
		name: "sweep over lengths",
		line: "profile -m meta/llama --endpoint-type chat --service-kind openai --streaming --synthetic-input-tokens-mean 20 " +
			"--synthetic-input-tokens-stddev 0 --concurrency 6 --output-tokens-mean 5 --extra-inputs max_tokens:5 --extra-inputs min_tokens:5 " +
			"--extra-inputs ignore_eos:true --profile-export-file 20_5.json --generate-plots -- -v --max-threads=256",
		folder: "meta_llama-openai-chat-concurrency6", export: "20_5", sent: 12,
		every:    map[string]string{"body.max_tokens": "5", "body.min_tokens": "5", "body.ignore_eos": "true"},
		exported: map[string]string{"output_sequence_length.avg": "5", "input_config.perf_analyzer.stimulus.concurrency": "6"},
		notes:    []string{"--generate-plots has no effect", "perf_analyzer: -v, --max-threads."},
	},
	{
		name: "router benchmark",
		line: `profile --model m --endpoint-type chat --endpoint /v1/chat/completions --streaming --isl 30 --osl 4 ` +
			`--extra-inputs {"nvext":{"ignore_eos":true}} --concurrency 2 --request-count 20 --warmup-request-count 4 ` +
			`--num-dataset-entries 24 --random-seed 100 -- -v --max-threads 256 -H Authorization:~Bearer~hush -H Accept:~text/event-stream`,
		folder: "m-openai-chat-concurrency2", sent: 24, measured: 20, prompts: 24,
		every: map[string]string{"header.Authorization.0": "Bearer hush", "header.Accept.0": "text/event-stream", "body.nvext.ignore_eos": "true"},
	},
	{
		name: "count after the dashes", line: "profile -m m --osl 2 --concurrency 2 --measurement-interval 60000 -- --request-count 7",
		folder: "m-openai-chat-concurrency2", sent: 7,
	},
	{
		name: "request rate", line: "profile -m m --osl 2 --request-rate 200 --num-requests 8 --header X-Key:hush",
		folder: "m-openai-chat-request_rate200.0", sent: 8, every: map[string]string{"header.X-Key.0": "hush"},
		exported: map[string]string{"input_config.perf_analyzer.stimulus.request_rate": "200"},
	},
	{
		name: "reused pool", line: "profile -m m --osl 2 --num-prompts 3 --request-count 9", folder: "m-openai-chat-concurrency1",
		sent: 9, prompts: 3, notes: []string{"prompts repeat after 3"},
	},
	{
		name: "named synthetic sets", line: "profile -m m --osl 2 --input-file synthetic:a,b --num-dataset-entries 2",
		folder: "m-openai-chat-concurrency1", sent: 10, prompts: 4,
	},
	{
		name: "completions", line: "profile -m m --endpoint-type completions --no-streaming --isl 8 --osl 3 --request-count 2",
		folder: "m-openai-completions-concurrency1", sent: 2,
		every: map[string]string{"path": "/v1/completions", "body.messages": "-", "body.max_tokens": "3"},
	},
	{
		name: "behind a gateway", line: "profile -m m --endpoint gateway/v1/chat/completions --osl 2 --request-count 2",
		folder: "m-openai-chat-concurrency1", sent: 2, every: map[string]string{"path": "/gateway/v1/chat/completions"},
	},
	{
		name: "adapters", line: "profile -m a b c --model-selection-strategy round_robin --osl 2 --request-count 6",
		folder: "a_multi-openai-chat-concurrency1", sent: 6, some: map[string]int{"body.model=a": 2, "body.model=b": 2, "body.model=c": 2},
	},
	{
		name: "goodput", line: "profile -m m --osl 3 --goodput time_to_first_token:0 request_latency:60000 -s 999 -v",
		folder: "m-openai-chat-concurrency1", sent: 10, exported: map[string]string{"request_goodput.avg": "0"},
		notes: []string{"--stability-percentage has no effect", "--verbose has no effect"},
	},
	{
		name: "sampling", line: "profile -m m --osl 9 --request-count 1 --extra-inputs top_k:-1 temperature:.5 max_tokens:4 user:me api_key:hush",
		folder: "m-openai-chat-concurrency1", sent: 1,
		every:    map[string]string{"body.top_k": "-1", "body.temperature": "0.5", "body.max_tokens": "4", "body.api_key": "hush"},
		exported: map[string]string{"output_sequence_length.max": "4"}, notes: []string{"replaces --output-tokens-mean"},
	},
	{
		name: "prefixes of flags", line: "profile --model=m --stream --conc 3 --request-c=4 --warmup 1 --os 2",
		folder: "m-openai-chat-concurrency3", sent: 5, measured: 4, every: map[string]string{"body.max_tokens": "2"},
	},
	{
		name: "own prompts", line: "profile -m m --input-file DIR/prompts.jsonl --osl 2 --concurrency 2 --request-count 7 --warmup-request-count 2",
		folder: "m-openai-chat-concurrency2", sent: 9, measured: 7, prompts: 9,
		some: map[string]int{"body.messages.0.content=one": 1, "body.messages.0.content=two": 1, "body.messages.0.content=three": 1},
	},
	{
		name: "own prompts, repeated", line: "profile -m m --input-file DIR/prompts.jsonl --osl 2 --request-count 7 --exact-repeats",
		folder: "m-openai-chat-concurrency1", sent: 7, prompts: 3, some: map[string]int{"body.messages.0.content=one": 3},
	},
	{
		name: "own prompts behind a prefix",
		line: "profile -m m --input-file DIR/prompts.jsonl --osl 2 --num-prefix-prompts 1 --prefix-prompt-length 30 --prefix-role system " +
			"--request-count 5 --warmup-request-count 1",
		folder: "m-openai-chat-concurrency1", sent: 6, measured: 5, prompts: 1, every: map[string]string{"body.messages.len": "2"},
	},
	{
		name: "synthetic sessions",
		line: "profile -m a b --num-sessions 4 --session-concurrency 2 --session-turns-mean 3 --session-turns-stddev 0 " +
			"--session-turn-delay-mean 2 --isl 10 --osl 2 --concurrency 9 --request-count 99",
		folder: "a_multi-openai-chat-session_concurrency2", sent: 12, prompts: 4, some: map[string]int{"body.messages.len=5": 4, "body.model=a": 6},
		notes: []string{"--concurrency has no effect", "--request-count has no effect"},
	},
	{
		name: "session file", line: "profile -m m --input-file payload:DIR/sessions.jsonl --session-concurrency 2 --session-delay-ratio 0 -p 9000",
		folder: "m-openai-chat-session_concurrency2", sent: 3, some: map[string]int{"body.messages.len=3": 1},
		exported: map[string]string{"sessions.a.request_count.avg": "2"}, notes: []string{"--measurement-interval has no effect"},
	},
	{
		name: "trace", line: "profile -m m --input-file payload:DIR/trace.jsonl --fixed-schedule True --streaming",
		folder: "m-openai-chat-fixed_schedule", sent: 3, prompts: 2,
	},
	{name: "trace, no load flag", line: "profile -m m --input-file payload:DIR/trace.jsonl", folder: "m-openai-chat", sent: 3},
	{
		name: "trace, off its clock", line: "profile -m m --input-file DIR/trace.jsonl --fixed-schedule false",
		folder: "m-openai-chat-concurrency1", sent: 3,
	},
	{
		name: "AIPerf's trace", line: "profile -m m --input-file DIR/trace.jsonl --custom-dataset-type mooncake_trace --fixed-schedule --streaming",
		folder: "m-openai-chat-fixed_schedule", sent: 3, every: map[string]string{"body.max_tokens": "3"},
	},
	{
		name: "AIPerf's sessions", line: "profile -m m --input-file DIR/multi.jsonl --custom-dataset-type multi_turn --concurrency 1 --osl 2",
		folder: "m-openai-chat-concurrency1", sent: 2, some: map[string]int{"body.messages.2.content=and?": 1},
	},
	{
		name: "AIPerf's conversations",
		line: "profile -m m --conversation-num 3 --conversation-turn-mean 2 --conversation-turn-stddev 0 --conversation-turn-delay-mean 60000 " +
			"--conversation-turn-delay-ratio 0 --concurrency 2 --osl 2",
		folder: "m-openai-chat-concurrency2", sent: 6, prompts: 3,
	},
	{
		name: "AIPerf's count of turns", line: "profile -m m --conversation-turn-mean 3 --concurrency 2 --request-count 7 --osl 2",
		folder: "m-openai-chat-concurrency2", sent: 7, prompts: 3,
	},
}

func TestPublishedCommandLines(t *testing.T) {
	for _, p := range publishedLines {
		t.Run(p.name, func(t *testing.T) {
			dir, server := t.TempDir(), newRecorder(t)
			for name, content := range publishedFiles {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			code, stdout, stderr := parley(t, p.args(dir, server.url)...)
			if code != 0 {
				t.Fatalf("exit %d: %s", code, stderr)
			}
			for _, note := range p.notes {
				if !strings.Contains(strings.Join(strings.Fields(stderr), " "), note) {
					t.Errorf("no note %q in %s", note, stderr)
				}
			}
			if strings.Contains(stdout+stderr, "hush") {
				t.Errorf("a secret in the output: %s%s", stdout, stderr)
			}
			first := server.take()
			p.checkRequests(t, first)
			p.checkFolder(t, filepath.Join(dir, p.folder))
			if !strings.Contains(p.line, "hush") {
				checkRepeat(t, filepath.Join(dir, p.folder), server, first)
			}
		})
	}
}

func (p published) args(dir, url string) []string {
	var args []string
	for _, arg := range strings.Fields(p.line) {
		args = append(args, strings.NewReplacer("~", " ", "DIR", dir).Replace(arg))
	}
	end := slices.Index(args, "--")
	if end < 0 {
		end = len(args)
	}
	return slices.Insert(args, end, "--url", url, "--artifact-dir", dir, "--no-preflight")
}

func (p published) checkRequests(t *testing.T, requests []json.RawMessage) {
	if len(requests) != p.sent {
		t.Errorf("the server got %d requests, want %d", len(requests), p.sent)
	}
	if got := len(slices.Compact(valuesAt(requests, "body.messages.0.content"))); p.prompts > 0 && got != p.prompts {
		t.Errorf("%d distinct prompts, want %d", got, p.prompts)
	}
	for path, want := range p.every {
		if got := slices.Compact(valuesAt(requests, path)); !slices.Equal(got, []string{want}) {
			t.Errorf("%s is %q, want %s", path, got, want)
		}
	}
	for pair, want := range p.some {
		path, value, _ := strings.Cut(pair, "=")
		if got := len(slices.DeleteFunc(valuesAt(requests, path), func(v string) bool { return v != value })); got != want {
			t.Errorf("%d requests have %s, want %d", got, pair, want)
		}
	}
}

func (p published) checkFolder(t *testing.T, folder string) {
	stem := filepath.Join(folder, cmp.Or(p.export, "profile_export")+"_genai_perf")
	export, measured := readFile(t, stem+".json"), cmp.Or(p.measured, p.sent)
	wanted := map[string]string{"request_count.avg": fmt.Sprint(measured)}
	maps.Copy(wanted, p.exported)
	for path, want := range wanted {
		if got := lookup(export, path); strings.TrimSuffix(got, ".0") != want {
			t.Errorf("exported %s is %s, want %s", path, got, want)
		}
	}
	if csv := readFile(t, stem+".csv"); !bytes.Contains(csv, fmt.Appendf(nil, "Request Count (count),%d.00", measured)) {
		t.Errorf("no count of %d in %s", measured, csv)
	}
	files, _ := filepath.Glob(filepath.Join(folder, "*"))
	for _, file := range files {
		if bytes.Contains(readFile(t, file), []byte("hush")) {
			t.Errorf("a secret in %s", file)
		}
	}
}

// checkRepeat runs the saved command, which must send the same bodies and find the same folder.
func checkRepeat(t *testing.T, folder string, server *recorder, first []json.RawMessage) {
	var saved struct{ Command []string }
	if err := json.Unmarshal(readFile(t, filepath.Join(folder, "run.json")), &saved); err != nil {
		t.Fatal(err)
	}
	if code, _, stderr := parley(t, saved.Command[1:]...); code != 0 || !strings.Contains(stderr, ".previous") {
		t.Fatalf("%q: exit %d: %s", saved.Command, code, stderr)
	}
	if !slices.Equal(valuesAt(server.take(), "body"), valuesAt(first, "body")) {
		t.Errorf("%q sent other requests", saved.Command)
	}
}

// valuesAt returns the sorted values at a path of lookup.
func valuesAt(requests []json.RawMessage, path string) (values []string) {
	for _, r := range requests {
		values = append(values, lookup(r, path))
	}
	slices.Sort(values)
	return values
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// recorder is a quick server that keeps each POST as {"path", "header", "body"}.
type recorder struct {
	url      string
	mu       sync.Mutex
	requests []json.RawMessage
}

func newRecorder(t *testing.T) *recorder {
	rec, chat := new(recorder), quickSim()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		header, _ := json.Marshal(r.Header)
		rec.mu.Lock()
		rec.requests = append(rec.requests, fmt.Appendf(nil, `{"path":%q,"header":%s,"body":%s}`, r.URL.Path, header, body))
		rec.mu.Unlock()
		if r.URL.Path = strings.TrimPrefix(r.URL.Path, "/gateway"); r.URL.Path == "/v1/completions" {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"choices":[{"text":"a b c","finish_reason":"length"}],"usage":{"prompt_tokens":8,"completion_tokens":3}}`)
			return
		}
		chat.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	rec.url = server.URL
	return rec
}

func (r *recorder) take() []json.RawMessage {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}
