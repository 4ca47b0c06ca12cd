package session_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"example.com/parley/internal/sim"
	"example.com/parley/session"
	"example.com/parley/session/endpoint"
	"example.com/parley/synth"
)

// Play a synthetic session against a server, and watch its turns.
func Example() {
	server := httptest.NewServer(sim.New(sim.Default())) // stands in for your own server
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
