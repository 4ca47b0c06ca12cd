// Package sim is a simulated LLM server with OpenAI's and Anthropic's APIs. It models batching,
// queueing, prefill, decoding and a prefix cache.
//
// server.go has the routes. chat.go, completions.go, responses.go and messages.go each parse one API's
// requests and format its responses, and reply.go serves any of them. engine.go decides when each token
// is due, with the help of clock.go and cache.go. tokens.go splits text into tokens.
//
// It imports no other package of this module, because tests check Parley against it.
package sim
