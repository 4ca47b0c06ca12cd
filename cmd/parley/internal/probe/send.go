package probe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/parley/cmd/parley/internal/fit"
	"example.com/parley/internal/display"
	"example.com/parley/session"
)

const (
	lengthMargin = 1.1 // Made-up text is not of exactly its length on every tokenizer.
	outputMargin = 2   // Some servers count a token or two beyond the limit.

	// After a failure the probe pauses, and for twice as long each time that a single request fails again.
	firstPause = 2 * time.Second
	mostTries  = 4
)

// A call is a request and what came of it.
type call struct {
	Request
	offset time.Duration // when it is sent, from the start of its group
	session.Result
	cancelled bool // by the probe
}

func (c *call) ok() bool {
	return c.Error == nil && !c.Truncated && c.LatencyMS != nil && c.PromptTokens != nil && c.OutputTokens != nil
}

func (c *call) failed() bool { return !c.ok() && !c.cancelled }

func (c *call) firstToken() time.Time { return c.Sent.Add(duration(*c.TTFTMS)) }

func (c *call) failure() string {
	switch {
	case c.Error != nil:
		return fmt.Sprintf("%s: %s", c.Error.Kind, display.Elide(c.Error.Message, 160))
	case c.Truncated:
		return "the server cut the prompt short"
	}
	return "the reply was empty"
}

// cost returns the most tokens that a request can take.
func (p *prober) cost(r Request) int {
	return int(lengthMargin*float64(r.Prompt)) + p.template + r.Output + outputMargin
}

// send plays as many of the calls as the step's tokens allow, and returns those that were sent.
// If linger is not 0, it cancels what is still running so long after the first reply has ended.
func (p *prober) send(ctx context.Context, calls []call, linger time.Duration) []call {
	left := p.allowance()
	for i := range calls {
		if left -= p.cost(calls[i].Request); left < 0 || ctx.Err() != nil || p.err != nil {
			calls = calls[:i]
			break
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	firstEnded := sync.OnceFunc(func() { time.AfterFunc(linger, cancel) })
	// The prompts are made before the start, so that making them does not spread a burst.
	start := time.Now().Add(time.Duration(len(calls)-1) * 500 * time.Microsecond)
	var group sync.WaitGroup
	for i := range calls {
		group.Go(func() {
			c := &calls[i]
			c.Result = p.server.Send(ctx, c.Request, start.Add(c.offset))
			if c.cancelled = !c.ok() && ctx.Err() != nil; c.ok() && linger > 0 {
				firstEnded()
			}
		})
	}
	group.Wait()
	calls = slices.DeleteFunc(calls, func(c call) bool { return c.cancelled && c.Sent.IsZero() })
	for _, c := range calls {
		p.charge(c)
	}
	return calls
}

// charge counts a call's tokens, and ends the probe if the server took more than the budget allows for.
func (p *prober) charge(c call) {
	if !c.ok() {
		p.Tokens += p.cost(c.Request)
		return
	}
	p.Tokens += *c.PromptTokens + *c.OutputTokens
	if c.TokenSource == session.CountedByServer && *c.OutputTokens > c.Output+outputMargin {
		p.err = fmt.Errorf("the server wrote %d tokens where the limit was %d, so --budget cannot be kept: "+
			"make it obey the limit, or fit from a run of parley profile", *c.OutputTokens, c.Output)
	}
}

// sendOne sends a request by itself, and again after a failure that may pass. The call is cancelled if it could not be sent.
func (p *prober) sendOne(ctx context.Context, r Request) call {
	last := call{Request: r, cancelled: true}
	for try := 1; ; try++ {
		calls := p.send(ctx, []call{{Request: r}}, 0)
		if len(calls) == 0 {
			return last
		}
		last = calls[0]
		mayPass := []session.Kind{session.KindRateLimited, session.KindServerError, session.KindConnect}
		if !last.failed() || last.Error == nil || !slices.Contains(mayPass, last.Error.Kind) || try == mostTries || !sleep(ctx, firstPause<<(try-1)) {
			return last
		}
	}
}

// sendGroup is send for requests that overlap. It leaves the server idle, and returns nothing if one of them failed,
// since what a failed request cost the server is unknown.
func (p *prober) sendGroup(ctx context.Context, calls []call, linger time.Duration) []call {
	calls = p.send(ctx, calls, linger)
	if i := slices.IndexFunc(calls, func(c call) bool { return c.failed() }); i >= 0 {
		p.noteFailure(calls[i])
		sleep(ctx, firstPause)
		calls = nil
	}
	if calls == nil || slices.ContainsFunc(calls, func(c call) bool { return c.cancelled }) {
		p.sendOne(ctx, p.request(1, 1)) // It is answered once the server has dropped the others.
	}
	return calls
}

func (p *prober) noteFailure(c call) {
	if c.Error != nil && c.Error.Kind == session.KindConnect {
		p.err = fmt.Errorf("the server could no longer be reached while %s (%s): check it, and probe again", p.step, c.Error.Message)
	}
	p.notef("Requests failed while %s (%s), so the probe went no further there.", p.step, c.failure())
}

// keep adds calls to the data as one series. Every series has the same weight, so that a large burst does not drown the rest.
func (p *prober) keep(calls []call, heldOut bool) {
	if len(calls) == 0 {
		return
	}
	slices.SortStableFunc(calls, func(a, b call) int { return a.Sent.Compare(b.Sent) })
	series := make(fit.Series, len(calls))
	for i, c := range calls {
		o := fit.Observation{Sent: c.Sent.Sub(calls[0].Sent), Prompt: c.Prompt + p.template, Output: c.Output, HeldOut: heldOut, Weight: 1 / float64(len(calls))}
		if c.TTFTMS != nil && !c.Buffered {
			o.TTFT = duration(*c.TTFTMS)
		}
		if c.ok() {
			o.Prompt, o.Output, o.Latency = *c.PromptTokens, *c.OutputTokens, duration(*c.LatencyMS)
			o.Cached = *cmp.Or(c.CachedTokens, new(0))
		} else {
			o.CancelAfter = max(c.Ended.Sub(c.Sent), 1)
		}
		series[i] = o
	}
	p.Data = append(p.Data, series)
}
