package genaiperf

import (
	"strings"
	"testing"
)

func flagsOf(t *testing.T, text string) string {
	t.Helper()
	settings, err := Read("f.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	var flags []string
	for _, s := range settings {
		flags = append(flags, s.Flag+"="+s.Value)
	}
	return strings.Join(flags, " ")
}

// The keys and values are those of `genai-perf create-template` in 0.0.16.
func TestTemplateSetsOnlyWhatDiffersFromParleysDefaults(t *testing.T) {
	const template = `
  model_names:
  analyze:
  endpoint: {model_selection_strategy: round_robin, backend: tensorrtllm, custom: , type: kserve, streaming: False,
    server_metrics_urls: "http://localhost:9400/metrics", url: "localhost:8001", grpc_method: }
  perf_analyzer: {path: perf_analyzer, verbose: False, stimulus: {'concurrency': 1}, stability_percentage: 999,
    warmup_request_count: 0, measurement: {mode: request_count, num: }}
  input: {batch_size: 1, extra: , goodput: , header: , file: , num_dataset_entries: 100, random_seed: 0,
    audio: {batch_size: 1, format: wav, depths: 16, sample_rates: 16, num_channels: 1, length: {mean: 0, stddev: 0}},
    image: {batch_size: 1, format: png, width: {mean: 0, stddev: 0}, height: {mean: 0, stddev: 0}},
    output_tokens: {mean: , deterministic: False, stddev: 0}, synthetic_tokens: {mean: 550, stddev: 0},
    prefix_prompt: {num: 0, length: 100},
    sessions: {num: 0, turns: {mean: 1, stddev: 0}, turn_delay: {mean: 0, ratio: 1.0, stddev: 0}}}
  output: {artifact_directory: artifacts, checkpoint_directory: checkpoint, profile_export_file: profile_export.json,
    generate_plots: False, enable_checkpointing: False}
  tokenizer: {name: , revision: main, trust_remote_code: False}
  process:
`
	if got, want := flagsOf(t, template), "streaming=false url=localhost:8001 concurrency=1 num-dataset-entries=100"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestValuesBecomeFlags(t *testing.T) {
	for _, c := range [][2]string{
		{"model_name: a, b", "model=a model=b"},
		{"model_names: [1.50, b]", "model=1.50 model=b"},
		{"endpoint: {streaming: yes, model_selection_strategy: RANDOM}", "streaming=true model-selection-strategy=random"},
		{"input: {synthetic_tokens: {mean: 0}, sessions: {turn_delay: {ratio: 0}}}", "synthetic-input-tokens-mean=0 session-delay-ratio=0"},
		{"input: {random_seed: 18446744073709551615, sessions: {num: 1_000}}", "random-seed=18446744073709551615 num-sessions=1000"},
		{"input: {audio: {depths: [16], format: WAV}, batch_size: '1'}", ""},
		{"perf_analyzer: {stimulus: fixed_schedule}", "fixed-schedule=true"},
		{"perf_analyzer: {stimulus: {fixed_schedule: }}", "fixed-schedule=true"},
		{"perf_analyzer: {stimulus: {fixed_schedule: false}}", ""},
		{"perf_analyzer: {measurement: {num: 7}}", "request-count=7"},
		{"perf_analyzer: {measurement: {num: 7, mode: INTERVAL}}", "measurement-interval=7"},
		{"perf_analyzer: {measurement: {mode: interval}}", "measurement-interval=10000"},
		{"input: {header: ['A: b', {C: d}], goodput: {request_latency: 300}}", "header=A: b header=C:d goodput=request_latency:300"},
		{"input: {extra: 'top_k:-1'}", "extra-inputs=top_k:-1"},
		{
			"input: {extra: {z: -1, t: 1.0, h: .5, eos: yes, s: ['no', n, 2024-01-02], o: {b: ~, a: '7'}}}",
			`extra-inputs={"z":-1,"t":1.0,"h":0.5,"eos":true,"s":["no","n","2024-01-02"],"o":{"b":null,"a":"7"}}`,
		},
		{
			"input: {synthetic_tokens: &s {mean: 9, stddev: 2}, output_tokens: {<<: *s, mean: 5}}",
			"synthetic-input-tokens-mean=9 synthetic-input-tokens-stddev=2 output-tokens-mean=5 output-tokens-stddev=2",
		},
		{"\ufeff---\r\nmodel_names: a\r\n---\r\n", "model=a"},
	} {
		if got := flagsOf(t, c[0]); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestErrorsNameTheirLine(t *testing.T) {
	for _, c := range [][2]string{
		{"# nothing", "f.yaml is empty"},
		{"- a", "f.yaml:1: needs keys"},
		{"model_names: a\nmodels: b", `f.yaml:2: unknown key "models"`},
		{"input:\n  image:\n    depth: 1", `f.yaml:3: input.image: unknown key "depth"`},
		{"input:\n  prompt_source: file", `f.yaml:2: input: unknown key "prompt_source"`},
		{"input: {header:sesame}", `f.yaml:1: input: unknown key "header"`},
		{"input:\n  sessions:\n    num: 1,000", `f.yaml:3: input.sessions.num: "1,000" is not a number`},
		{"input:\n  sessions: 5", "f.yaml:2: input.sessions: needs keys"},
		{"endpoint:\n  streaming: maybe", "f.yaml:2: endpoint.streaming: takes true or false"},
		{"input:\n  header:\n  - A:b\n  - sesame", "f.yaml:4: input.header: takes NAME: VALUE"},
		{"input:\n  extra:\n    t: .inf", "f.yaml:3: input.extra: JSON has no number"},
		{"perf_analyzer:\n  measurement:\n    mode: time", `f.yaml:3: perf_analyzer.measurement.mode: "time" is unknown`},
		{"input:\n  audio:\n    length: {mean: 64}", "f.yaml:3: input.audio.length.mean: not supported"},
		{"endpoint: {backend: vllm}", "f.yaml:1: endpoint.backend: not supported"},
		{"analyze:\n  concurrency: {start: 1}", "f.yaml:1: analyze: not supported"},
		{"model_name: a\nmodel_names: b", "f.yaml:2: model_names and model_name are the same key"},
		{"model_names: a\nmodel_names: b", "f.yaml:2: bad YAML: mapping key"},
		{"model_names: a\n---\nmodel_names: b", "f.yaml:2: bad YAML: a second document"},
		{"```yaml\ninput:", "f.yaml:1: bad YAML"},
		{"input:\n  extra: [[1]]", "f.yaml:2: input.extra: takes NAME: VALUE"},
		{"input:\n\tfile: a", "f.yaml:2: bad YAML"},
		{"input: &a {extra: *a}", "f.yaml: bad YAML: anchor 'a' value contains itself"},
	} {
		_, err := Read("f.yaml", []byte(c[0]))
		if err == nil || !strings.HasPrefix(err.Error(), c[1]) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s\n got %v\nwant %s", c[0], err, c[1])
		}
	}
}
