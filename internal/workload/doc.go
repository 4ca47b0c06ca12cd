// Package workload transforms and measures sources of sessions. A transformation returns a
// dataset.Source that builds each session on demand, so its cost does not grow with the workload.
// The sessions of a source are the roots of tasks, and everything here covers their sub-agents too.
//
//   - transform.go loops, cuts and joins sources, and keeps runs out of each other's prefix cache.
//   - timestamps.go keeps or drops the timestamps of a trace.
//   - steady.go starts sessions in mid-conversation, as in a steady state.
//   - timeline.go works out when the turns of a task end.
//   - survey.go estimates a workload's tokens, think times and memory before it runs.
//   - sample.go picks the sessions that stand for a large workload, and computes its digest.
//   - inspect.go and inspect_cache.go compute the statistics that `parley inspect` prints.
package workload
