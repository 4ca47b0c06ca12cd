package session_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"example.com/parley/session"
	"example.com/parley/session/endpoint"
	"example.com/parley/synth"
)

// Play a synthetic session against a server, and watch its turns.
func Example() {
	server := httptest.NewServer(http.HandlerFunc(reply))
	defer server.Close()

	client, err := endpoint.New(endpoint.Config{URLs: []string{server.URL}, Models: []string{"my-model"}})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	sessions := synth.New(synth.Spec{
		Sessions: 1,
		Turns:    synth.Dist{Mean: 2},
		Input:    synth.Dist{Mean: 50},
		Output:   synth.Dist{Mean: 5},
		Think:    synth.Dist{Mean: 20},
	})
	err = session.Run(context.Background(), sessions, session.Load{Concurrency: 1}, client, func(r session.Record) error {
		if r.Error != nil {
			return fmt.Errorf("turn %d: %s", r.Turn, r.Error.Message)
		}
		fmt.Printf("turn %d: %d new tokens in, %d out\n", r.Turn, *r.NewTokens, *r.OutputTokens)
		return nil
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// turn 1: 50 new tokens in, 5 out
	// turn 2: 50 new tokens in, 5 out
}

// reply stands in for your own server, and streams the same five tokens to every request.
func reply(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range []string{
		`{"choices": [{"delta": {"content": "one two three"}}]}`,
		`{"choices": [{"delta": {"content": " four five"}, "finish_reason": "length"}]}`,
		`{"choices": [], "usage": {"prompt_tokens": 55, "completion_tokens": 5}}`,
		`[DONE]`,
	} {
		_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
	}
}
