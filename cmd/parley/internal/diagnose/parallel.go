package diagnose

import (
	"context"
	"errors"
	"math"
	"slices"

	"example.com/parley/internal/millis"
	"example.com/parley/session"
)

const maxParallel = 8

// probeParallel sends one request alone and then eight like it at once, and counts those that did not queue.
func (e *prober) probeParallel(ctx context.Context) {
	if !e.canSend(1 + maxParallel) {
		return
	}
	// A reply must last well beyond the noise in TTFT, or waiting for one would not show.
	const leastTokens, mostTokens = 16, 1024
	lastsMS := min(max(400, 4*e.BaseSpread.width()), 4000)
	tokens := max(lastsMS/1000*orZero(e.DecodePerSecond), leastTokens, 3*orZero(e.TokensPerChunk), float64(e.shortOutput))
	turn := e.longReply(int(min(tokens, mostTokens)))
	alone, ok := e.sendOne(ctx, turn)
	if !ok || !e.canSend(maxParallel) {
		return
	}
	batch, cancel := context.WithDeadline(ctx, e.deadline)
	defer cancel()
	records := e.play(batch, maxParallel, turn)
	if errors.Is(e.err, context.DeadlineExceeded) {
		e.err = nil // The requests that are still waiting have queued.
	}
	if e.err == nil && len(records) == maxParallel {
		e.ParallelRequests, e.CutsStreams = countParallel(alone, records, e.BaseSpread)
	}
}

// countParallel takes a request to have queued if its first token came only once another reply had ended,
// and clearly later than it does alone.
func countParallel(alone session.Record, batch []session.Record, base *Spread) (parallel *int, cuts *bool) {
	start := slices.MinFunc(batch, func(a, b session.Record) int { return a.Sent.Compare(b.Sent) }).Sent
	at := func(r session.Record, ms float64) float64 { return millis.Of(r.Sent.Sub(start)) + ms }
	firstEnd, cut := math.Inf(1), false
	for _, r := range batch {
		switch {
		case timed(r):
			firstEnd = min(firstEnd, at(r, *r.LatencyMS))
		case r.Error != nil && r.Error.Kind == session.KindStreamCut:
			cut = true
		case r.Error != nil && r.Error.Kind != session.KindTimeout:
			return nil, nil // a refusal may be a quota as well as a limit on parallel requests
		}
	}
	stream := *alone.LatencyMS - waitMS(alone)
	margin := base.width() + max(stream/2, min(waitMS(alone)/4, 100), 20)
	var together, unclear int
	for _, r := range batch {
		answered := timed(r) || r.TTFTMS != nil
		switch {
		case cut && !timed(r):
		case answered && at(r, waitMS(r)) < firstEnd-stream/4:
			together++
		case !answered && math.IsInf(firstEnd, 1):
			return nil, nil // no reply ended, so whether they are cut is unknown too
		case waitMS(r) < max(base.P90, waitMS(alone))+margin:
			unclear++
		}
	}
	switch {
	case cut:
		return new(max(together, 1)), &cut
	case unclear > 0 && *alone.LatencyMS < 2*margin, together+unclear == 0: // a wait for a whole request could hide in the noise
		return nil, &cut
	}
	return new(together + unclear), &cut
}
