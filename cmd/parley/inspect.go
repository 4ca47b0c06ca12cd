package main

import (
	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/internal/tokens"
	"example.com/parley/internal/workload"
)

type inspectCmd struct {
	Path string         `arg:"" name:"file" help:"A file of sessions, a folder of traces, or - for standard input."`
	JSON bool           `help:"Print only the description, as JSON."`
	File plan.FileFlags `embed:""`
}

func (*inspectCmd) Help() string {
	return "Example:\n\n  parley inspect examples/mooncake.jsonl"
}

func (c *inspectCmd) Run(call *invocation) error {
	file, err := c.File.Open(call.env(), c.Path, nil)
	if err != nil {
		return err
	}
	if isHeapLarge() {
		defer collectOften(10)()
	}
	inspection := workload.Inspect(file, tokens.Count)
	if c.JSON {
		return render.JSON(call.stdout, inspection)
	}
	return render.Inspection(call.stdout, inspection)
}
