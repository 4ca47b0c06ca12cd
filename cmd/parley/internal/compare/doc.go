// Package compare plays the same sessions under several settings, or reads saved runs, and says what differs.
// Play (play.go) or Read (saved.go) gives a Group of runs for each scenario, and Compare (compare.go) makes a Result of them:
//
//   - run.go takes one run's figures from its summary, and the series that intervals need from its records.
//     It also averages the figures over a scenario's runs.
//   - estimate.go computes confidence intervals, from repeated runs or from blocks of one run.
//   - difference.go turns the intervals into verdicts, or says why there can be none.
//   - findings.go warns of what makes a comparison unfair, such as a varied flag that changed nothing.
//   - text.go, tables.go and page.go write the Result for the terminal and as HTML.
package compare
