package main

import (
	"reflect"
	"time"

	"github.com/alecthomas/kong"
)

type commands struct {
	Profile  profileCmd  `cmd:"" help:"Run sessions against a server and report percentiles turn by turn."`
	Config   configCmd   `cmd:"" help:"Run profile with the settings in a GenAI-Perf YAML file."`
	Diagnose diagnoseCmd `cmd:"" help:"Explain a slow first token, with a few dozen requests."`
	Capacity capacityCmd `cmd:"" help:"Find the most concurrent sessions that a server holds within latency limits."`
	Compare  compareCmd  `cmd:"" help:"Run the same sessions under several settings, or read saved runs, and say what differs."`
	Report   reportCmd   `cmd:"" help:"Rebuild the report of a saved run."`
	Synth    synthCmd    `cmd:"" help:"Write synthetic sessions as a native JSONL file."`
	Convert  convertCmd  `cmd:"" help:"Rewrite a file of sessions as native JSONL."`
	Inspect  inspectCmd  `cmd:"" help:"Describe a file of sessions: its format, lengths, times and ideal cache hit ratio."`
	Serve    serveCmd    `cmd:"" help:"Run the simulated server."`

	Completion completionCmd `cmd:"" help:"Print the completion script for bash, zsh or fish."`
	Complete   completeCmd   `cmd:"" name:"__complete" hidden:""`
	Version    versionFlag   `help:"Print the version and the commit."`
}

func newParser(p *process) (*kong.Kong, error) {
	return kong.New(new(commands),
		kong.Name("parley"),
		kong.Description("Replay multi-turn chat sessions against an LLM server, and see how long its users wait, turn by turn.\n\n"+
			"Try it with no server:\n\n  parley profile --simulate --session-concurrency 5 --session-turns-mean 3"),
		kong.Writers(p.stdout, p.stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
		kong.WithHyphenPrefixedParameters(true),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(decodeDuration)),
		kong.KindMapper(reflect.Int, kong.MapperFunc(decodeInt)),
		kong.KindMapper(reflect.Float64, kong.MapperFunc(decodeFloat)),
	)
}

func parse(args []string, p *process) (*invocation, error) {
	parser, err := newParser(p)
	if err != nil {
		return nil, err
	}
	args, passed, notes, err := normalize(parser.Model.Node, commandWords(args))
	if err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		return nil, explain(err, args)
	}
	call := &invocation{process: p, kong: parsed, args: args, passed: passed}
	call.note(notes...)
	return call, call.checkInertFlags()
}
