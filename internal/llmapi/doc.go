// Package llmapi holds the wire formats of the LLM APIs: it encodes requests, and reads and times replies.
// It keeps no conversation and opens no connection, so it can read any client's traffic.
//
// api.go has the table of APIs. Each has one file with its request encoding and its reply decoding:
// chat.go, completions.go, responses.go and messages.go.
//
// To write a request, [API.BodyFields] (request.go) merges the [Fields] around the messages, and OpenBody,
// AppendMessage and CloseBody encode the body. Sessions are written for chat completions, and translate.go
// reads them for the other APIs.
//
// To read a response, [Body] (failure.go) checks its status and [Reply.Read] (reply.go) reads the rest.
// stream.go splits a stream into frames, and the API's decoder turns each into a delta (decode.go,
// which also has the fast path that skips parsing for a frame like the one before).
// Afterwards [Reply.Count] (count.go) gives the output tokens and [Reply.ITL] (itl.go) the inter token latency.
package llmapi
