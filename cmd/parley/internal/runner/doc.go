// Package runner is the one place that wires a run together. Start with Run, in run.go,
// which calls the other files in this order:
//
//   - limits.go refuses a run that needs more open files or memory than the process has.
//   - plan.go prints the size of the run, and this shard's part of it.
//   - claim.go and folder.go lock the run folder, and move an earlier run out of it. series.go numbers repeats within it.
//   - play.go plays the warm-up and the sessions, and failures.go ends them at --max-failures.
//
// Only the preflight and play.go talk to the server. steps.go has a variant of Run for
// callers that choose each session from the results so far, and predict.go has one for virtual time.
package runner
