package main

import (
	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/dataset"
)

type convertCmd struct {
	Path string         `arg:"" name:"file" help:"A file of sessions, a folder of traces, or - for standard input."`
	File plan.FileFlags `embed:""`
}

func (*convertCmd) Help() string {
	return "Example:\n\n  parley convert sharegpt.json > sessions.jsonl"
}

func (c *convertCmd) Run(call *invocation) error {
	c.File.KeepRows = true
	file, err := c.File.Open(call.env(), c.Path, nil)
	if err != nil {
		return err
	}
	return dataset.Write(call.stdout, file)
}
