// Package capacity finds the most concurrent sessions that a server holds within latency limits.
//
//   - capacity.go has Find, which plays one run (a step) for each number of sessions that it tries.
//   - search.go chooses those numbers, by doubling or halving and then by bisection. It does no I/O.
//   - step.go judges a step from the goodput in its summary, and measures its throughput under full load.
//   - result.go turns the steps into an answer, with warnings about it.
//   - output.go writes the result for the terminal, as HTML and as JSON.
package capacity
