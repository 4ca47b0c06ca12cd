package main

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

type versionFlag bool

// BeforeReset is kong's hook for a flag that needs no command.
func (versionFlag) BeforeReset(app *kong.Kong) error {
	if _, err := fmt.Fprintln(app.Stdout, versionLine(buildInfo())); err != nil {
		return err
	}
	app.Exit(0)
	return nil
}

// buildInfo holds what Go stamped from git: nothing, if the tree had no .git.
func buildInfo() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, new(debug.BuildInfo))
}

func version() string { return versionOf(buildInfo()) }

func versionOf(info *debug.BuildInfo) string {
	if info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "devel"
	}
	return info.Main.Version
}

func versionLine(info *debug.BuildInfo) string {
	commit := "unknown"
	for _, s := range info.Settings {
		if s.Key == "vcs.revision" {
			commit = fmt.Sprintf("%.12s", s.Value)
		}
	}
	return fmt.Sprintf("parley %s (commit %s)", versionOf(info), commit)
}
