package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"example.com/parley/cmd/parley/internal/fit"
	"example.com/parley/internal/display"
)

const (
	// LeastBudget is the fewest tokens with which a probe learns anything.
	LeastBudget = 20_000
	// preflightTokens is the most that the preflight can take: six short requests, two of them with 200 words.
	preflightTokens = 5_000
	// TimeLimit leaves half a minute of four for the preflight and the fit.
	TimeLimit = 210 * time.Second
)

// Result is what a probe measured.
type Result struct {
	Data   []fit.Series
	Limits fit.Limits
	Notes  []string // what could not be measured, and why
	Tokens int      // of prompts and replies. The preflight and cancelled requests count with the most that they could take.
}

// A step measures one property of the server.
type step struct {
	description string
	share       float64       // of the tokens that are left
	timeout     time.Duration // ends its requests; each step plans to need far less
	run         func(*prober, context.Context)
}

var steps = []step{
	{"timing one request at a time", 0.2, 40 * time.Second, (*prober).probeAlone},
	{"finding how many requests run at once", 0.25, 45 * time.Second, (*prober).probeBatch},
	{"timing mixed traffic", 0.4, 50 * time.Second, (*prober).probeMixed},
	{"filling the KV memory", 0.35, 65 * time.Second, (*prober).probeMemory},
	{"overflowing the prefix cache", 1, 70 * time.Second, (*prober).probeCache},
}

// prober holds what the steps have learnt so far.
type prober struct {
	Result
	server Server
	err    error // why the probe cannot go on
	keys   int   // how many have been used

	step     string // the description of the step in progress
	stepEnds int    // what Tokens may reach in it

	template int     // tokens that the server adds to a prompt
	longest  int     // the longest prompt that worked
	baseMs   float64 // the TTFT of a short prompt
	tokenMs  float64 // what each further prompt token adds
	decodeMs float64 // the time between the tokens of a request that runs alone
	batchMs  float64 // the same, in the largest batch so far
}

// Run probes a server with at most budget tokens, the preflight's included. Result.Tokens is set even on an error.
func Run(ctx context.Context, server Server, budget int, log io.Writer) (Result, error) {
	p := &prober{server: server}
	p.Tokens = preflightTokens
	began := time.Now()
	for i, s := range steps {
		display.Note(log, fmt.Sprintf("Step %d of %d: %s (%s tokens and %v so far).",
			i+1, len(steps), s.description, display.Integer(p.Tokens), time.Since(began).Round(time.Second)))
		p.step, p.stepEnds = s.description, p.Tokens+int(s.share*float64(budget-p.Tokens))
		stepCtx, cancel := context.WithTimeout(ctx, min(s.timeout, TimeLimit-time.Since(began)))
		s.run(p, stepCtx)
		cancel()
		if err := cmp.Or(ctx.Err(), p.err); err != nil {
			return p.Result, err
		}
	}
	return p.Result, nil
}

// allowance returns the tokens that the step may still send.
func (p *prober) allowance() int { return p.stepEnds - p.Tokens }

func (p *prober) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// request returns a request whose prompt is new to the server, shortened if the window has no room for it.
func (p *prober) request(prompt, output int) Request {
	p.keys++
	if window := p.server.Window; window > 0 {
		output = min(output, window/4)
		prompt = min(prompt, int(float64(window-p.template-output)/lengthMargin))
	}
	return Request{p.keys, max(prompt, 1), max(output, p.server.LeastOutput, 1)}
}

// promptTokens returns how many prompt tokens the server reads in the given time.
func (p *prober) promptTokens(d time.Duration) int { return tokensIn(d, p.tokenMs) }

// replyTokens returns how many tokens a request that runs alone gets in the given time.
func (p *prober) replyTokens(d time.Duration) int { return tokensIn(d, p.decodeMs) }

func tokensIn(d time.Duration, msEach float64) int {
	return int(math.Min(d.Seconds()*1000/math.Max(msEach, 1e-9), math.MaxInt32))
}

func duration(ms float64) time.Duration { return time.Duration(ms * 1e6) }

func clamp(v, low, high int) int { return max(min(v, high), low) }

// timeLeft returns how long the step may still take.
func timeLeft(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return time.Until(deadline)
}

var errNoStream = errors.New("the server's replies come whole or in bursts, so its first token and its speed cannot be timed: " +
	"probe it directly, without a proxy that buffers")
