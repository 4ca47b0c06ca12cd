package genaiperf

import "go.yaml.in/yaml/v3"

// key is a section of GenAI-Perf's settings, or one setting.
type key struct {
	name, alias string
	keys        []key

	flag string
	// byDefault is GenAI-Perf's default as JSON, if it has one. A key with that value sets no flag,
	// so that the many defaults of a template cause no conflicts or notes.
	byDefault string
	// read turns a value into flags. A key without it, and without keys, is only written.
	read func(k key, value *yaml.Node) ([]Setting, error)
	// write returns the value in a saved run, where that is not simply the flag's.
	write func(savedRun) any
}

func section(name string, keys ...key) key { return key{name: name, keys: keys} }

func number(name, flag, byDefault string) key {
	return key{name: name, flag: flag, byDefault: byDefault, read: readNumber}
}

func text(name, flag, byDefault string) key {
	return key{name: name, flag: flag, byDefault: byDefault, read: readText}
}

func boolean(name, flag string) key {
	return key{name: name, flag: flag, byDefault: "false", read: readBool}
}

// unsupported is a setting for what Parley does not do.
func unsupported(name, byDefault string) key {
	return key{name: name, byDefault: byDefault, read: refuse}
}

func unsupportedDistribution(name string) key {
	return section(name, unsupported("mean", "0"), unsupported("stddev", "0"))
}

// ignored is a setting that cannot change a result.
func ignored(name, byDefault string) key { return key{name: name, byDefault: byDefault, read: ignore} }

func constant(name, value string) key { return key{name: name, byDefault: value} }

// tree is in the order of GenAI-Perf's input_config.
var tree = section("",
	key{name: "model_names", alias: "model_name", flag: "model", read: readList, write: savedRun.models},
	constant("subcommand", `"profile"`),
	key{name: "verbose", flag: "verbose", byDefault: "false"},
	constant("template_filename", `"genai_perf_config.yaml"`),
	key{name: "analyze", byDefault: `{"sweep_parameters":{"concurrency":{"min":1,"max":1024}}}`, read: refuseSweep},
	section("endpoint",
		key{name: "model_selection_strategy", flag: "model-selection-strategy", byDefault: `"round_robin"`, read: readChoice},
		unsupported("backend", `"tensorrtllm"`),
		key{name: "custom", flag: "endpoint", read: readText, write: savedRun.path},
		key{name: "type", flag: "endpoint-type", byDefault: `"kserve"`, read: readChoice, write: func(r savedRun) any { return r.endpointType() }},
		key{name: "streaming", flag: "streaming", read: readBool, write: func(r savedRun) any { return r.Streaming }},
		key{
			name: "server_metrics_urls", alias: "server_metrics_url", flag: "server-metrics", byDefault: `["http://localhost:9400/metrics"]`,
			read: readList, write: func(r savedRun) any { return r.list("server-metrics") },
		},
		key{name: "url", flag: "url", read: readText, write: savedRun.url},
		unsupported("grpc_method", ""),
		key{name: "service_kind", flag: "service-kind", byDefault: `"triton"`, read: readChoice, write: func(savedRun) any { return "openai" }},
		key{name: "output_format", write: savedRun.outputFormat},
	),
	section("perf_analyzer",
		ignored("path", `"perf_analyzer"`),
		ignored("verbose", "false"),
		key{name: "stimulus", read: readStimulus, write: savedRun.stimulus},
		number("stability_percentage", "stability-percentage", "999"),
		key{name: "measurement", read: readMeasurement, write: savedRun.measurement},
		number("warmup_request_count", "warmup-request-count", "0"),
	),
	section("input",
		unsupported("batch_size", "1"),
		key{name: "extra", flag: "extra-inputs", read: readExtra},
		key{name: "goodput", flag: "goodput", read: readPairs, write: savedRun.goodput},
		key{name: "header", flag: "header", read: readPairs},
		text("file", "input-file", ""),
		number("num_dataset_entries", "num-dataset-entries", ""),
		number("random_seed", "random-seed", "0"),
		section("audio",
			unsupported("batch_size", "1"), unsupportedDistribution("length"), unsupported("format", `"wav"`),
			unsupported("depths", "[16]"), unsupported("sample_rates", "[16]"), unsupported("num_channels", "1"),
		),
		section("image",
			section("width", number("mean", "image-width-mean", "0"), number("stddev", "image-width-stddev", "0")),
			section("height", number("mean", "image-height-mean", "0"), number("stddev", "image-height-stddev", "0")),
			number("batch_size", "batch-size-image", "1"),
			key{name: "format", flag: "image-format", byDefault: `"png"`, read: readChoice},
		),
		section("output_tokens",
			number("mean", "output-tokens-mean", ""), unsupported("deterministic", "false"), number("stddev", "output-tokens-stddev", "0"),
		),
		section("synthetic_tokens",
			number("mean", "synthetic-input-tokens-mean", "550"), number("stddev", "synthetic-input-tokens-stddev", "0"),
		),
		section("prefix_prompt", number("num", "num-prefix-prompts", "0"), number("length", "prefix-prompt-length", "100")),
		section("sessions",
			number("num", "num-sessions", "0"),
			section("turns", number("mean", "session-turns-mean", "1"), number("stddev", "session-turns-stddev", "0")),
			section("turn_delay",
				number("mean", "session-turn-delay-mean", "0"),
				number("ratio", "session-delay-ratio", "1.0"),
				number("stddev", "session-turn-delay-stddev", "0"),
			),
		),
		key{name: "prompt_source", write: savedRun.promptSource},
		constant("synthetic_files", "[]"),
		key{name: "payload_file", write: savedRun.payloadFile},
	),
	section("output",
		text("artifact_directory", "artifact-dir", `"artifacts"`),
		ignored("checkpoint_directory", `"checkpoint"`),
		text("profile_export_file", "profile-export-file", `"profile_export.json"`),
		boolean("generate_plots", "generate-plots"),
		unsupported("enable_checkpointing", "false"),
	),
	section("tokenizer",
		key{name: "name", flag: "tokenizer", read: readText, write: func(r savedRun) any { return r.Tokenizer }},
		text("revision", "tokenizer-revision", `"main"`),
		boolean("trust_remote_code", "tokenizer-trust-remote-code"),
	),
	section("process", unsupported("input_path", `"aggregated"`)),
)

// stimuli are the keys under perf_analyzer.stimulus.
var stimuli = section("stimulus",
	number("concurrency", "concurrency", ""),
	number("request_rate", "request-rate", ""),
	number("session_concurrency", "session-concurrency", ""),
	number("session_request_rate", "session-rate", ""),
	key{name: "fixed_schedule", flag: "fixed-schedule", byDefault: "false", read: readBool},
)

// measurements are the keys under perf_analyzer.measurement. Together they make one flag.
var measurements = section("measurement",
	key{name: "mode", flag: "mode", byDefault: `"request_count"`, read: readChoice},
	number("num", "request-count", ""),
)
