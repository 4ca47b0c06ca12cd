// Package endpoint holds conversations with an LLM server over HTTP, and times them.
//
// [New] (client.go) checks a [Config] and makes a target (target.go) of each URL. [Client.Preflight]
// (preflight.go) then connects (reach.go), finds the model (models.go), learns which optional fields the server
// accepts, and measures the tokens that made-up words take (calibrate.go).
//
// [Client.Open] starts a conversation (conversation.go), and turn.go follows each of its turns from top to bottom.
// Prepare adds the turn's messages to the history and encodes the request. Send makes the HTTP exchange
// (exchange.go), turns the reply into a Result, and adds it to the history.
//
// history.go trims the history, detects a prompt that the server truncated, and works out what a prefix cache
// could serve. failure.go explains errors, and secrets.go hides keys that a server echoes.
// The wire format of each API is in internal/llmapi.
package endpoint
