package main

import (
	"context"
	"crypto/rand"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/cmd/parley/internal/genaiperf"
	"example.com/parley/cmd/parley/internal/plan"
	"example.com/parley/dataset"
	"example.com/parley/internal/llmapi"
	"example.com/parley/internal/sim"
)

type commands struct {
	Profile  profileCmd  `cmd:"" help:"Run sessions against a server and report percentiles turn by turn."`
	Config   configCmd   `cmd:"" help:"Run profile with the settings in a GenAI-Perf YAML file."`
	Diagnose diagnoseCmd `cmd:"" help:"Explain a slow first token, with a few dozen requests."`
	Capacity capacityCmd `cmd:"" help:"Find the load that a server holds within latency limits, or the replicas that a load needs."`
	Compare  compareCmd  `cmd:"" help:"Run the same sessions under several settings, or read saved runs, and say what differs."`
	Fit      fitCmd      `cmd:"" help:"Fit a model to a server, for predictions with --predict."`
	Report   reportCmd   `cmd:"" help:"Rebuild the report of a saved run."`
	Synth    synthCmd    `cmd:"" help:"Write synthetic sessions as a native JSONL file."`
	Convert  convertCmd  `cmd:"" help:"Rewrite a file of sessions as native JSONL."`
	Inspect  inspectCmd  `cmd:"" help:"Describe a file of sessions: its format, lengths, times and ideal cache hit ratio."`
	Record   recordCmd   `cmd:"" help:"Log an application's calls as a proxy, so that they can be replayed."`
	Serve    serveCmd    `cmd:"" help:"Run the simulated server."`

	Completion cli.CompletionCmd `cmd:"" help:"Print the completion script for bash, zsh or fish."`
	Complete   cli.CompleteCmd   `cmd:"" name:"__complete" hidden:""`
	HelpAll    cli.HelpAllFlag   `study:"" help:"Show the help with every flag."`
	Version    versionFlag       `help:"Print the version and the commit."`
}

const (
	commonRunFlags = "model url simulate predict input-file preset session-turns-mean session-turn-delay-mean " +
		"synthetic-input-tokens-mean output-tokens-mean goodput artifact-dir json "
	commonLoadFlags = "session-concurrency num-sessions duration "
)

// commonFlags are those that --help shows.
var commonFlags = cli.CommonFlags{
	"profile":  commonRunFlags + commonLoadFlags + "session-rate concurrency request-count endpoint-type api-key warmup-duration",
	"config":   commonRunFlags + commonLoadFlags + "file override-config",
	"compare":  commonRunFlags + commonLoadFlags + "vary repeats judge fail-if-worse",
	"capacity": commonRunFlags + "find attainment max-concurrency step-duration endpoint-type api-key",
	"fit":      "output check budget max-batch step-tokens kv-tokens json model url endpoint-type api-key header simulate",
	"diagnose": "max-time model url endpoint-type api-key header extra-inputs request-timeout tokenizer simulate artifact-dir json",
}

// choices are the values of the flags that have no enum tag, because their own checks explain more than kong's.
var choices = cli.Choices{
	"endpoint-type":       llmapi.Names(),
	"input-format":        dataset.Formats(),
	"custom-dataset-type": slices.Sorted(maps.Keys(plan.DatasetTypes)),
	"preset":              {"chat", "rag", "agent", "agent-team"},
	"distribution":        {"normal", "lognormal", "exponential"},
	"server-metrics":      {"auto"},
	"shard":               {"auto"},
}

func newParser(stdout, stderr io.Writer) (*kong.Kong, error) {
	return cli.New(new(commands),
		kong.Name("parley"),
		kong.Description("Replay multi-turn chat sessions against an LLM server, and see how long its users wait, turn by turn.\n\n"+
			"Try it with no server:\n\n  parley profile --simulate --session-concurrency 5 --session-turns-mean 3"),
		kong.Writers(stdout, stderr),
		kong.Bind(choices),
		kong.Help(commonFlags.PrintHelp),
	)
}

func parse(ctx context.Context, args []string, stdout, stderr io.Writer) (*invocation, error) {
	parser, err := newParser(stdout, stderr)
	if err != nil {
		return nil, err
	}
	args, passed, notes, err := genaiperf.Normalize(parser.Model.Node, cli.ExpandCommand(args))
	if err != nil {
		return nil, usageError{err}
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		return nil, usageError{cli.Explain(err, args)}
	}
	call := &invocation{
		ctx: ctx, kong: parsed, passed: passed, stdout: stdout, stderr: stderr,
		freshSalt: strings.ToLower(rand.Text()[:12]), simulators: map[sim.Config]*sim.Server{},
	}
	call.note(notes...)
	return call, nil
}
