package engine

import (
	"fmt"
	"time"
)

// Params are a server's costs and limits.
type Params struct {
	// A request reaches the scheduler after OverheadMs, plus LagSteps times the step that is in progress.
	OverheadMs float64 `json:"overhead_ms"`
	LagSteps   float64 `json:"lag_steps"`

	// A step's time is the sum of these terms.
	StepMs     float64 `json:"step_ms"`     // for every step
	TokenMs    float64 `json:"token_ms"`    // for each token in the step, prompt or reply, beyond FreeTokens
	FreeTokens float64 `json:"free_tokens"` // a step this small is bound by memory, not by arithmetic
	SequenceMs float64 `json:"sequence_ms"` // for each decoding request
	ContextMs  float64 `json:"context_ms"`  // for each token that the decoding requests hold
	PositionMs float64 `json:"position_ms"` // for each prompt token, times its position in the prompt

	// SerialPrefill is for a server that stops decoding to read prompts, one at a time.
	// A prompt then costs only TokenMs and PositionMs, and a decode step only the other terms.
	SerialPrefill bool `json:"serial_prefill"`

	MaxBatch    int `json:"max_batch"`    // requests that run at once; 0 is no limit
	StepTokens  int `json:"step_tokens"`  // tokens in a step; 0 is no limit
	KVTokens    int `json:"kv_tokens"`    // tokens that running requests may hold; 0 is no limit
	CacheTokens int `json:"cache_tokens"` // the prefix cache, with what running requests hold; 0 is no cache
}

// Check reports the first parameter that is out of range, by its name in JSON.
func (p Params) Check() error {
	// The upper bounds keep times and counts from overflowing.
	const hour, tokens = 3.6e6, 1e15
	for _, f := range []struct {
		name             string
		value, low, high float64
	}{
		{"overhead_ms", p.OverheadMs, 0, hour}, {"lag_steps", p.LagSteps, 0, 100},
		{"step_ms", p.StepMs, 1e-6, hour}, {"token_ms", p.TokenMs, 0, 1e5}, {"free_tokens", p.FreeTokens, 0, tokens},
		{"sequence_ms", p.SequenceMs, 0, 1e5}, {"context_ms", p.ContextMs, 0, 100}, {"position_ms", p.PositionMs, 0, 100},
		{"max_batch", float64(p.MaxBatch), 0, tokens}, {"step_tokens", float64(p.StepTokens), 0, tokens},
		{"kv_tokens", float64(p.KVTokens), 0, tokens}, {"cache_tokens", float64(p.CacheTokens), 0, tokens},
	} {
		if !(f.value >= f.low && f.value <= f.high) {
			return fmt.Errorf("%s is %v, but must be from %v to %v", f.name, f.value, f.low, f.high)
		}
	}
	return nil
}

// stepMs returns the time of a step with so many decoding requests, their context, and prompt tokens at these summed positions.
func (p *Params) stepMs(decoding, context, prompt int, positions float64) float64 {
	decode := p.StepMs + p.SequenceMs*float64(decoding) + p.ContextMs*float64(context)
	switch {
	case !p.SerialPrefill:
		return decode + p.TokenMs*max(float64(decoding+prompt)-p.FreeTokens, 0) + p.PositionMs*positions
	case prompt > 0:
		return p.TokenMs*float64(prompt) + p.PositionMs*positions
	}
	return decode
}

// after returns the time so many milliseconds after t. It stops at 146 years, rather than overflow.
func after(t time.Duration, ms float64) time.Duration {
	const last = 1 << 62
	return t + time.Duration(min(ms*1e6+0.5, float64(max(last-t, 0))))
}
