// Package plan turns what the user asked for into a run.
//
// A [Spec] describes a run in typed fields, whose tags declare the flags. [Profile], [ConfigFile], [Compare], [Capacity]
// and [Diagnose] add the flags of their commands to it. The parser fills one in, and YAML settings and --vary change it
// with [Set]. Its Plan method applies the defaults, refuses conflicts, and returns what the runner needs. Plan leaves the
// spec as it is, and reaches datasets, tokenizers, variables and the simulator only through an [Env].
//
// Start at Spec.plan in spec.go, which calls the other parts in order:
//
//   - The target is in server.go, extra_inputs.go and simulator.go.
//   - The load is in load.go, and a process's share of it in shard.go.
//   - The sessions are in workload.go, which takes them from synth.go or file.go.
//   - The run folder and the limits on results are in output.go and gate.go, and --repeats is in repeats.go.
//   - The command and settings of run.json are in describe.go, and redact.go takes secrets out of them.
package plan
