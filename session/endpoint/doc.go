// Package endpoint holds conversations with an LLM server over HTTP, and times them.
//
// [New] (client.go) checks a [Config] and makes a target (target.go) of each URL. [Client.Preflight]
// (preflight.go) then connects (reach.go), finds the model (models.go), learns which optional fields the server
// accepts (negotiate.go), and measures the tokens that made-up words take (calibrate.go).
//
// A turn goes through three files in order:
//
//  1. conversation.go: Prepare adds the turn's messages to the history and encodes the request.
//  2. exchange.go: the request is sent, and the reply is read.
//  3. send.go: Send, which started that exchange, turns it into a Result and adds the reply to the history.
//
// Beside them, history.go trims the history and detects a prompt that the server truncated, reuse.go works out
// what a prefix cache could serve, failure.go classifies errors, and secrets.go hides keys that a server echoes.
// The wire format of each API is in internal/llmapi.
package endpoint
