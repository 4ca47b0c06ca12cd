package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/parley/cmd/parley/internal/genaiperf"
	"example.com/parley/cmd/parley/internal/heap"
	"example.com/parley/cmd/parley/internal/render"
	"example.com/parley/internal/runfolder"
	"example.com/parley/report"
	"example.com/parley/report/terminal"
)

type reportCmd struct {
	Dirs         []string `arg:"" name:"dir" help:"A run folder, a folder that holds just one, or the folders of a run's shards."`
	AllowPartial bool     `help:"Merge though shards are missing, and leave out doubled and foreign ones."`
	JSON         bool     `help:"Print only the summary, as JSON."`
}

func (*reportCmd) Help() string {
	return `Examples:

  parley report artifacts/tiny-openai-chat-session_concurrency5
  parley report node1/shard-0-of-2 node2/shard-1-of-2`
}

func (c *reportCmd) Run(call *invocation) error {
	defer heap.LimitGarbage(5)() // The turns hold no pointers, so a collection costs little.
	summary, err := report.Merge(c.Dirs, c.AllowPartial)
	if errors.Is(err, report.ErrShards) {
		return usagef("%w\nName one folder for each shard of the run, or go on with --allow-partial.", err)
	}
	if err != nil {
		return usageError{cmp.Or(wrongPath(c.Dirs), err)}
	}
	// A run can be read where it cannot be written, as on a read-only volume.
	if err := render.Files(summary.Dir, summary); err != nil {
		call.notef("The summary files were not rewritten: %v", err)
	}
	return printSummary(call, summary.Dir, summary, c.JSON)
}

// wrongPath explains a path that cannot be a run, if there is one.
func wrongPath(dirs []string) error {
	for _, dir := range dirs {
		info, err := os.Stat(dir)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s does not exist; name a run's folder, which is in artifacts unless --artifact-dir was given", dir)
		}
		if err == nil && !info.IsDir() {
			return fmt.Errorf("%s is a file; name the run's folder", dir)
		}
		if runfolder.HasRunFile(filepath.Join(dir, "1")) && runfolder.HasRunFile(filepath.Join(dir, "2")) {
			return fmt.Errorf("%s holds repeats; name one, such as %s, or give the folder to compare", dir, filepath.Join(dir, "1"))
		}
		// compare, capacity and diagnose keep their runs in SCENARIO/REPEAT.
		if runs, _ := fs.Glob(os.DirFS(dir), "*/1/run.json"); runs != nil {
			return fmt.Errorf("%s holds the runs of compare, capacity, diagnose or --repeats; name one, such as %s",
				dir, filepath.Join(dir, filepath.Dir(runs[0])))
		}
	}
	return nil
}

func printSummary(call *invocation, dir string, summary *report.Summary, asJSON bool) error {
	if note := genaiperf.ExportNote(summary); note != "" {
		call.note(note)
	}
	if asJSON {
		return render.JSON(call.stdout, summary)
	}
	if err := terminal.Write(call.stdout, summary); err != nil {
		return err
	}
	path := filepath.Join(dir, runfolder.PageFile)
	if _, err := os.Stat(path); err != nil {
		path = dir // the page could not be written
	}
	_, err := fmt.Fprintf(call.stdout, "\nReport: %s\n", path)
	return err
}
