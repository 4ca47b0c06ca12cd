// Package diagnose explains a slow first token with a few dozen requests.
//
//   - diagnose.go has Run, which runs five probes in order, within a budget of time and requests.
//   - stream.go (the stream and "Hello"), prefill.go, cache.go and parallel.go hold the probes.
//     Each fills in its fields of the Result, and may use those of the probes before it.
//   - answer.go divides the TTFT into its causes, and findings.go adds warnings.
//   - result.go has the Result, as JSON and as text for the terminal.
package diagnose
