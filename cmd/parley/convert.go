package main

import "example.com/parley/dataset"

type convertCmd struct {
	Path string    `arg:"" name:"file" help:"A file of sessions, a folder of traces, or - for standard input."`
	File fileFlags `embed:""`
}

func (*convertCmd) Help() string {
	return "Example:\n\n  parley convert sharegpt.json > sessions.jsonl"
}

func (c *convertCmd) Run(call *invocation) error {
	c.File.keepRows = true
	file, err := c.File.open(call, c.Path, nil)
	if err != nil {
		return err
	}
	return dataset.Write(call.stdout, file)
}
