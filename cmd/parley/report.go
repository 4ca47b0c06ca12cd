package main

import (
	"fmt"
	"os"
	"path/filepath"

	"example.com/parley/internal/render"
	"example.com/parley/report"
)

type reportCmd struct {
	Dir  string `arg:"" help:"A run folder."`
	JSON bool   `help:"Print only the summary, as JSON."`
}

func (*reportCmd) Help() string {
	return "Example:\n\n  parley report artifacts/tiny-openai-chat-session_concurrency5"
}

func (c *reportCmd) Run(call *invocation) error {
	summary, err := report.Summarize(c.Dir)
	if err != nil {
		return usageError{err}
	}
	// A run can be read where it cannot be written, as on a read-only volume.
	if err := render.Files(c.Dir, summary); err != nil {
		call.notef("The summary files were not rewritten: %v", err)
	}
	return printSummary(call, c.Dir, summary, c.JSON)
}

func printSummary(call *invocation, dir string, summary *report.Summary, asJSON bool) error {
	if note := render.ExportNote(summary); note != "" {
		call.note(note)
	}
	if asJSON {
		return render.JSON(call.stdout, summary)
	}
	if err := render.Terminal(call.stdout, summary); err != nil {
		return err
	}
	path := filepath.Join(dir, render.PageFile)
	if _, err := os.Stat(path); err != nil {
		path = dir // the page could not be written
	}
	_, err := fmt.Fprintf(call.stdout, "\nReport: %s\n", path)
	return err
}
