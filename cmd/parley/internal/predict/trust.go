package predict

import (
	"time"

	"example.com/parley/internal/engine"
	"example.com/parley/report"
	"example.com/parley/session"
)

// maxSlowdown is how many times longer than on an idle replica a turn may take before it counts as saturated.
// On a shared server that factor is also about how much an error in the costs is magnified.
const maxSlowdown = 4

// inFlight is what one replica has been sent and has not ended.
type inFlight struct{ requests, tokens int }

// demand is what a turn asked of its replica, or the most that any did.
type demand struct {
	prompt, output int
	inFlight
	saturated, assumed int // turns
	missed             int // reusable tokens that were not cached
}

// trust sums up the measured turns.
type trust struct {
	profile  engine.Profile
	idle     *engine.Engine // times each turn alone
	events   []engine.Event
	replicas []inFlight

	last, all demand
	turns     int
	prompts   int // tokens
}

func newTrust(profile engine.Profile, replicas int) trust {
	params := profile.Params
	params.CacheTokens = 0
	return trust{profile: profile, idle: engine.New(params), replicas: make([]inFlight, replicas)}
}

func (tr *trust) sent(t *turn) {
	load := &tr.replicas[t.job.Replica()]
	load.requests, load.tokens = load.requests+1, load.tokens+t.prompt+t.output
	t.inFlight = *load
}

func (tr *trust) ended(t *turn, took time.Duration, failure *session.Failure) {
	load := &tr.replicas[t.job.Replica()]
	load.requests, load.tokens = load.requests-1, load.tokens-t.prompt-t.output
	tr.last = demand{prompt: t.prompt, output: t.output, inFlight: t.inFlight}
	if t.assumed {
		tr.last.assumed = 1
	}
	if failure != nil && failure.Kind == session.KindContextOverflow {
		return
	}
	if t.job.Queued() || took > maxSlowdown*tr.alone(t) {
		tr.last.saturated = 1
	}
	if failure == nil {
		tr.last.missed = max(t.reusable-t.cached, 0)
	}
}

// alone returns a turn's latency on an idle replica.
func (tr *trust) alone(t *turn) time.Duration {
	var start time.Duration
	if n := len(tr.events); n > 0 {
		start = tr.events[n-1].At
	}
	tr.idle.Submit(start, engine.Request{Prompt: t.prompt, Output: t.output, Cached: t.cached})
	tr.events = tr.idle.Advance(engine.Never, tr.events[:0])
	return tr.events[len(tr.events)-1].At - start
}

// countLast counts the turn that ended last. Only its Record tells whether that was warm-up.
func (tr *trust) countLast() {
	all, d := &tr.all, tr.last
	all.prompt, all.output = max(all.prompt, d.prompt), max(all.output, d.output)
	all.requests, all.tokens = max(all.requests, d.requests), max(all.tokens, d.tokens)
	all.saturated, all.assumed, all.missed = all.saturated+d.saturated, all.assumed+d.assumed, all.missed+d.missed
	tr.turns, tr.prompts = tr.turns+1, tr.prompts+d.prompt
}

func (tr *trust) describe(p *report.Prediction) {
	all, seen, params, atLeast := tr.all, tr.profile.Seen, tr.profile.Params, tr.profile.AtLeast
	p.Turns, p.SaturatedTurns, p.AssumedOutputs = tr.turns, all.saturated, all.assumed
	const minMissed = 0.05 // of the prompts' tokens; blocks alone lose a little
	missed := float64(all.missed) > minMissed*float64(tr.prompts)
	for _, r := range []struct {
		applies bool
		report.Extrapolation
	}{
		{seen.PromptTokens > 0, report.Extrapolation{Name: "prompt_tokens", Reached: all.prompt, Fitted: seen.PromptTokens}},
		{seen.OutputTokens > 0, report.Extrapolation{Name: "output_tokens", Reached: all.output, Fitted: seen.OutputTokens}},
		{seen.InFlight > 0, report.Extrapolation{Name: "in_flight", Reached: all.requests, Fitted: seen.InFlight}},
		{seen.InFlightTokens > 0, report.Extrapolation{Name: "in_flight_tokens", Reached: all.tokens, Fitted: seen.InFlightTokens}},
		{atLeast.MaxBatch && params.MaxBatch > 0, report.Extrapolation{Name: "max_batch", Reached: all.requests, Fitted: params.MaxBatch}},
		{atLeast.KVTokens && params.KVTokens > 0, report.Extrapolation{Name: "kv_tokens", Reached: all.tokens, Fitted: params.KVTokens}},
		{atLeast.CacheTokens && missed, report.Extrapolation{Name: "cache_tokens", Reached: tr.prompts, Fitted: params.CacheTokens}},
	} {
		if r.applies && r.Reached > r.Fitted {
			p.Extrapolated = append(p.Extrapolated, r.Extrapolation)
		}
	}
}
