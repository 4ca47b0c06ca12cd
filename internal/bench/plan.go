package bench

import (
	"fmt"
	"time"

	"example.com/parley/internal/render"
	"example.com/parley/internal/workload"
	"example.com/parley/session"
)

// leastTime is how long the run would take against a server that answers at once.
func leastTime(v workload.Survey, load session.Load) time.Duration {
	if load.Concurrency == 0 {
		return v.LongestSession
	}
	return max(v.LongestSession, v.Thinking/time.Duration(load.Concurrency))
}

func describePlan(v workload.Survey, least time.Duration) string {
	input := render.Count(v.Input, "new input token")
	if v.Estimated {
		input = "about " + input
	}
	output := render.Count(v.Output, "output token")
	if v.Unlimited {
		output = "no limit on output"
	}
	return fmt.Sprintf("Plan: %s, %s, %s, %s; at least %v.", render.Count(v.Sessions, "session"),
		render.Count(v.Turns, "turn"), input, output, least.Truncate(100*time.Millisecond))
}
