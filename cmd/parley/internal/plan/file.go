package plan

import (
	"maps"
	"slices"
	"strings"

	"example.com/parley/dataset"
	"example.com/parley/internal/display"
)

// FileFlags say how to read a file of sessions.
type FileFlags struct {
	InputFormat   string  `placeholder:"NAME" help:"The file's format: native, multi_turn, dag_jsonl, mooncake_trace, mooncake, bailian, weka, azure, burstgpt, table, openai_messages, openai_batch, sharegpt, mtbench or flat_messages; or a log: recording, litellm, requests, claude_code, codex, tracelab, otel or langfuse. Default: worked out from the file."`
	DatasetType   string  `name:"custom-dataset-type" placeholder:"NAME" help:"The format by AIPerf's name: single_turn, multi_turn, dag_jsonl, mooncake_trace, bailian_trace or burst_gpt_trace."`
	Columns       string  `placeholder:"KEY=COLUMN,…" help:"Names a table's columns, with dots for nested keys. The keys are session, time, latency_ms, role, text, messages, prompt_tokens, output_tokens and cached_tokens. Default: the usual names."`
	DelayPosition string  `placeholder:"before|after" help:"Whether a row's delay is the wait before it (AIPerf) or after it (GenAI-Perf). Default: worked out from the file."`
	TimeUnit      string  `placeholder:"s|ms|us|ns" help:"The unit of the file's timestamps. Default: that in which they are Unix times, or else the format's own."`
	BlockSize     *int    `placeholder:"N" help:"Tokens that each of a trace's hash_ids stands for. Default: 16 for Bailian, 64 for WEKA, and elsewhere 512, or the one power of two that fits every row."`
	History       string  `placeholder:"live|recorded" help:"Whose replies enter the history: the server's or the file's. Default: live, but recorded for sessions with tool calls."`
	MaxFileMemory float64 `placeholder:"GIB" help:"The memory that the file's sessions may take, in GiB. Default: 1.5."`

	KeepRows      bool `kong:"-"` // see dataset.Options
	AllTimestamps bool `kong:"-"` // likewise
}

// DatasetTypes maps AIPerf's names to formats. Its single turns are native rows without sessions.
var DatasetTypes = map[string]string{
	"single_turn": "native", "multi_turn": "multi_turn", "mooncake_trace": "mooncake_trace",
	"bailian_trace": "bailian", "burst_gpt_trace": "burstgpt", "dag_jsonl": "dag_jsonl",
}

func (f *FileFlags) format() (string, error) {
	format, known := DatasetTypes[f.DatasetType]
	switch {
	case f.DatasetType == "":
		return f.InputFormat, nil
	case f.InputFormat != "":
		return "", usagef("--custom-dataset-type and --input-format each name the format; drop one of them")
	case !known:
		return "", usagef("--custom-dataset-type %q is not supported; give one of %s, or leave it out",
			f.DatasetType, strings.Join(slices.Sorted(maps.Keys(DatasetTypes)), ", "))
	}
	return format, nil
}

// Open reads path, and tells the user what it was taken for.
func (f *FileFlags) Open(env Env, path string, countTokens func(string) int) (*dataset.File, error) {
	path = strings.TrimPrefix(path, "payload:")
	format, err := f.format()
	if err != nil {
		return nil, err
	}
	options := dataset.Options{
		Format: format, Columns: f.Columns, DelayPosition: f.DelayPosition, History: f.History, TimeUnit: f.TimeUnit,
		CountTokens: countTokens, KeepRows: f.KeepRows, Tasks: true, AllTimestamps: f.AllTimestamps, MaxMemory: int64(f.MaxFileMemory * (1 << 30)),
	}
	if f.BlockSize != nil {
		if options.BlockSize = *f.BlockSize; options.BlockSize < 1 {
			return nil, usagef("--block-size is %d; give 1 or more tokens", options.BlockSize)
		}
	}
	file, err := env.OpenDataset(path, options)
	if err != nil {
		return nil, inputError{err}
	}
	if path == "-" {
		path = "standard input"
	}
	sessions := display.Count(file.Len(), "session")
	if n := file.SubAgents(); n > 0 {
		sessions += " with " + display.Count(n, "sub-agent")
	}
	env.notef("Read %s as %s (%s): %s, %s", path, file.Format, file.About, sessions, display.Count(file.Turns(), "turn"))
	env.Note(file.Notes...)
	return file, nil
}
