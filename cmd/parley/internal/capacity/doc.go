// Package capacity finds where a server stops meeting latency limits: the most concurrent sessions,
// the highest rate of new sessions, or the fewest replicas for a load.
//
//   - capacity.go has Find, which plays one run (a step) for each value that it tries.
//   - search.go chooses those values, by doubling or halving and then by bisection. It does no I/O.
//   - point.go names the quantities, and turns the search's whole numbers into loads.
//   - load.go makes a step start in steady state, and says how long it lasts.
//   - step.go judges a step from the goodput in its summary, and window.go measures it under full load.
//   - fleet.go searches over replicas, and then for that fleet's headroom.
//   - result.go turns the steps into an answer, and findings.go warns about it.
//   - output.go writes the result for the terminal, as HTML and as JSON, and markdown.go writes summary.md.
package capacity
