// Command bench measures the cost and the accuracy of a parley binary against a server with known
// timing, and prints each figure beside its target. It imports nothing of Parley's, so that the two
// cannot share a mistake. docs/validation.md has the method.
package main

import (
	"fmt"
	"os"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
