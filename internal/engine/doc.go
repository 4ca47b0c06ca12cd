// Package engine models an LLM server that batches continuously. It has no clock: submit a request, advance to a
// time, and get first tokens and ends. [Params] (params.go) are the costs and limits of an [Engine] (engine.go, and
// step.go for its scheduler). A [Fleet] (fleet.go) is several behind a router, and a [Profile] (profile.go) is Params in a file.
package engine
