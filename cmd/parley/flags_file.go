package main

import (
	"strings"

	"example.com/parley/dataset"
	"example.com/parley/internal/render"
)

// fileFlags say how to read a file of sessions.
type fileFlags struct {
	InputFormat   string `placeholder:"NAME" help:"The file's format: native, multi_turn, mooncake_trace, mooncake, bailian, weka, azure, burstgpt, openai_messages, openai_batch, sharegpt or mtbench. Default: worked out from the file."`
	DelayPosition string `placeholder:"before|after" help:"Whether a row's delay is the wait before it (AIPerf) or after it (GenAI-Perf). Default: worked out from the file."`
	History       string `placeholder:"live|recorded" help:"Whose replies enter the history: the server's or the file's. Default: live, but recorded for sessions with tool calls."`

	keepRows bool // see dataset.Options
}

// open reads path, and tells the user what it was taken for.
func (f *fileFlags) open(call *invocation, path string, countTokens func(string) int) (*dataset.File, error) {
	path = strings.TrimPrefix(path, "payload:")
	file, err := dataset.Open(path, dataset.Options{
		Format: f.InputFormat, DelayPosition: f.DelayPosition, History: f.History, CountTokens: countTokens, KeepRows: f.keepRows,
		Stdin: call.stdin(),
	})
	if err != nil {
		return nil, usageError{err}
	}
	if path == "-" {
		path = "standard input"
	}
	call.notef("Read %s as %s (%s): %s, %s", path, file.Format, file.About,
		render.Count(file.Len(), "session"), render.Count(file.Turns(), "turn"))
	call.note(file.Notes...)
	return file, nil
}
