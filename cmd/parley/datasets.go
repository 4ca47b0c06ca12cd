package main

import (
	"fmt"
	"runtime/debug"

	"example.com/parley/cmd/parley/internal/heap"
	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/dataset"
	"example.com/parley/internal/tokens"
	"example.com/parley/internal/workload"
)

type synthCmd struct{ plan.Synth }

func (*synthCmd) Help() string {
	return "Example:\n\n  parley synth --num-sessions 100 --session-turns-mean 4 --session-turn-delay-mean 5000 > sessions.jsonl"
}

func (c *synthCmd) Run(call *invocation) error {
	sessions, err := c.Plan(call.env())
	if err != nil {
		return err
	}
	return dataset.Write(call.stdout, sessions)
}

type convertCmd struct {
	Path      string         `arg:"" name:"file" help:"A file of sessions, a folder of traces, or - for standard input."`
	Anonymize bool           `help:"Write only lengths, times and shared prefixes, with fresh ids and none of the text."`
	File      plan.FileFlags `embed:""`
}

func (*convertCmd) Help() string {
	return "Example:\n\n  parley convert sharegpt.json > sessions.jsonl"
}

func (c *convertCmd) Run(call *invocation) error {
	c.File.KeepRows = !c.Anonymize
	file, err := c.File.Open(call.env(), c.Path, nil)
	if err != nil {
		return err
	}
	if file.Logged != nil && file.Logged.Input > 0 {
		call.notef("The output replays prompts of the same lengths. For it, inspect's input tokens sum only what each turn adds; for the log, they sum whole prompts.")
	}
	if c.Anonymize {
		return dataset.WriteAnonymous(call.stdout, file, tokens.Count)
	}
	return dataset.Write(call.stdout, file)
}

type inspectCmd struct {
	Path    string         `arg:"" name:"file" help:"A file of sessions, a folder of traces, or - for standard input."`
	JSON    bool           `help:"Print only the description, as JSON."`
	KVBytes *int           `name:"kv-bytes-per-token" placeholder:"N" help:"Bytes of KV cache that your model takes for each token, to give cache sizes in GB too."`
	File    plan.FileFlags `embed:""`
}

func (*inspectCmd) Help() string {
	return "Example:\n\n  parley inspect examples/mooncake.jsonl"
}

// Validate runs when the flags are parsed.
func (c *inspectCmd) Validate() error {
	if c.KVBytes != nil && *c.KVBytes <= 0 {
		return fmt.Errorf("--kv-bytes-per-token is %d; give a number above 0, such as 131072 for Llama 3.1 8B", *c.KVBytes)
	}
	return nil
}

func (c *inspectCmd) Run(call *invocation) error {
	file, err := c.File.Open(call.env(), c.Path, nil)
	if err != nil {
		return err
	}
	if heap.IsLarge() {
		debug.FreeOSMemory() // What loading has freed would otherwise stay in the peak.
		defer heap.LimitGarbage(2)()
	}
	inspection := workload.Inspect(file, tokens.Count)
	if c.KVBytes != nil {
		inspection.SetKVBytes(*c.KVBytes)
	}
	if c.JSON {
		return render.JSON(call.stdout, inspection)
	}
	return render.Inspection(call.stdout, inspection)
}
