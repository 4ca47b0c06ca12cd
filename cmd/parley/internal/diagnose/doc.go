// Package diagnose explains a slow first token with a few dozen requests.
//
//   - diagnose.go has Run, which runs five probes in order, within a budget of time and requests.
//   - stream.go (the stream and "Hello"), prefill.go, cache.go and parallel.go hold the probes.
//     Each fills in its fields of the Result, and may use those of the probes before it.
//   - fit.go fits a line to TTFT against prompt tokens, for prefill.go and cache.go.
//   - answer.go divides the TTFT into its causes, and findings.go adds warnings.
//   - result.go has the JSON, and text.go the terminal's text.
package diagnose
