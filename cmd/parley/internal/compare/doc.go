// Package compare plays the same sessions under several settings, or reads saved runs, and says what differs.
// Play (play.go) or Read (saved.go) gives a Group of runs for each scenario, and Compare (compare.go) makes a Result of them:
//
//   - run.go takes one run's figures from its summary, and the series that intervals need from its records.
//     It also averages the figures over a scenario's runs.
//   - estimate.go computes confidence intervals, from repeated runs or from blocks of one run.
//     paired.go narrows them where the scenarios played the same turns.
//   - judge.go says which figures are judged. difference.go turns their intervals into verdicts, or says why there can be none.
//     settle.go estimates how many more samples an unclear verdict needs.
//   - findings.go warns of what makes a comparison unfair, such as a varied flag that changed nothing.
//   - answer.go words the opening and the answer. text.go, tables.go, page.go and markdown.go write the Result.
package compare
