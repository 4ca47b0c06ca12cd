// Package genaiperf holds all that Parley does to stand in for GenAI-Perf.
//
// Command lines: Normalize (args.go) rewrites GenAI-Perf's spellings for kong, and perf_analyzer.go reads what follows "--".
// unsupported.go lists what Parley refuses.
//
// Settings: tree.go maps each key to a flag. Read (read.go, values.go) uses it to turn a YAML file into flags,
// and input_config.go to turn a saved run's flags back into keys.
//
// Results: result_json.go and result_csv.go write GenAI-Perf's two result files.
package genaiperf
