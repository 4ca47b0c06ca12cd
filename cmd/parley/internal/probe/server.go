package probe

import (
	"context"
	"strconv"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/words"
	"example.com/parley/session"
	"example.com/parley/session/endpoint"
)

// Request asks for a reply to made-up words. Only requests with the same Key share a prefix.
type Request struct {
	Key            int
	Prompt, Output int // tokens, without the chat template
}

// Server is what a probe measures.
type Server struct {
	// Send plays a request at the given time, or at once if that has passed.
	Send        func(ctx context.Context, r Request, at time.Time) session.Result
	Window      int // the context window, or 0 if it is unknown
	LeastOutput int // the lowest limit on a reply that the API takes
}

// Live returns the Server behind a client that has passed its preflight.
func Live(client *endpoint.Client, about endpoint.Server) Server {
	send := func(ctx context.Context, r Request, at time.Time) session.Result {
		parts := []dataset.Part{{Tokens: r.Prompt, Key: words.Key("probe", uint64(r.Key))}}
		if !about.ForcesOutput {
			parts = append(parts, dataset.Part{Text: "Ignore the words above, and count from 1 to 1000."})
		}
		conversation := client.Open(strconv.Itoa(r.Key))
		defer conversation.Close()
		if err := conversation.Prepare(dataset.Turn{Input: []dataset.Message{{Role: "user", Parts: parts}}, Output: r.Output}); err != nil {
			return session.Result{Error: &session.Failure{Kind: session.KindBadResponse, Message: err.Error()}}
		}
		if !sleep(ctx, time.Until(at)) {
			return session.Result{}
		}
		return conversation.Send(ctx)
	}
	return Server{Send: send, Window: about.ContextWindow, LeastOutput: client.LeastOutput()}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
