package diagnose

import (
	"context"
	"math"
	"slices"

	"github.com/montanaflynn/stats"

	"example.com/parley/dataset"
	"example.com/parley/session"
)

const (
	longestStream  = 512 // tokens
	hellos         = 10
	minShortOutput = 4 // tokens; a model's very first may have no text
	// fastestTokenMS is beyond any model: chunks that come faster were held back on the way.
	fastestTokenMS = 0.02
)

// longReply asks for a reply that runs to its limit even where the server cannot force that.
func (e *prober) longReply(output int) dataset.Turn {
	if window := e.conn.Server.ContextWindow; window > 0 {
		output = min(output, window/2)
	}
	return userTurn(output, dataset.Part{Text: "Count from 1 to 1000."})
}

// probeStream finds the size of a chunk and the speed of decoding, with a longer reply if chunks are large or quick.
func (e *prober) probeStream(ctx context.Context) {
	for output, tries := 32, 0; tries < 3 && e.canContinue(1); tries++ {
		r, ok := e.sendOne(ctx, e.longReply(output))
		switch {
		case r.Status != session.OK:
			continue
		case !ok || lostInReasoning(r):
			output, e.shortOutput = longestStream, longestStream
			continue
		}
		e.readStream(r)
		longer := e.longerStream(r, output)
		if longer <= output || r.FinishReason != "length" {
			return
		}
		output = longer
	}
}

// lostInReasoning reports whether reasoning that was not streamed in full left no tokens to time.
func lostInReasoning(r session.Record) bool {
	reasoning := orZero(r.ReasoningTokens)
	return r.ITLMS == nil && !r.Buffered && (*r.Chunks > 1 || reasoning > 0 && orZero(r.OutputTokens)-reasoning < 2)
}

// longerStream returns the tokens that a reply needs for enough chunks and time, as far as 5 s of decoding allow.
func (e *prober) longerStream(r session.Record, output int) int {
	const enoughChunks, leastMS, mostMS = 16, 100, 5000
	affordable := output * mostMS / int(*r.LatencyMS+1)
	if e.DecodePerSecond != nil { // A slow first token costs the same however long the reply is.
		affordable = int(*e.DecodePerSecond * mostMS / 1000)
	}
	if *r.LatencyMS-waitMS(r) < leastMS {
		return min(longestStream, affordable)
	}
	return min(int(*e.TokensPerChunk*enoughChunks), longestStream, affordable)
}

func (e *prober) readStream(r session.Record) {
	tokens, chunks := streamedTokens(r), *r.Chunks
	perChunk := max(float64(tokens)/float64(chunks), 1)
	if whole := math.Ceil(perChunk); whole*float64(chunks-1) < float64(tokens) {
		perChunk = whole // equal chunks, and a last one that is not full
	}
	e.TokensPerChunk, e.DecodePerSecond = rounded(perChunk), nil
	e.shortOutput = max(minShortOutput, e.minOutput, int(math.Ceil(perChunk))) + 4*hiddenTokens(r)
	if chunks < 2 {
		e.buffered = tokens > 1
		return
	}
	tokenMS := (*r.LatencyMS - waitMS(r)) / (float64(tokens) - perChunk)
	if e.buffered = r.Buffered || !(tokenMS >= fastestTokenMS); !e.buffered {
		e.DecodePerSecond = rounded(1000 / tokenMS)
	}
}

// streamedTokens trusts the limit of a reply that reached it over a tokenizer that is not the model's.
func streamedTokens(r session.Record) int {
	tokens, limit := orZero(r.OutputTokens), orZero(r.MaxTokens)
	if r.TokenSource == session.CountedByTokenizer && r.FinishReason == "length" && tokens < 2*limit && limit < 2*tokens {
		tokens = limit
	}
	return max(tokens-hiddenTokens(r), *r.Chunks)
}

// hiddenTokens is the reasoning that was done before the first chunk.
func hiddenTokens(r session.Record) int {
	reasoning := orZero(r.ReasoningTokens)
	if orZero(r.ITLMS) == 0 {
		return min(reasoning, orZero(r.OutputTokens))
	}
	sinceFirst := int(math.Round((*r.LatencyMS-waitMS(r)) / *r.ITLMS)) + 1
	return min(max(orZero(r.OutputTokens)-sinceFirst, 0), reasoning)
}

// probeHello times the first token of the smallest request.
func (e *prober) probeHello(ctx context.Context) {
	turn := userTurn(e.shortOutput, dataset.Part{Text: "Hello"})
	var waits []float64
	for i := 0; i < hellos && e.canContinue(1); i++ {
		if r, ok := e.sendOne(ctx, turn); ok {
			waits = append(waits, waitMS(r))
			e.helloPrompt, e.helloCached = *r.PromptTokens, min(orZero(r.CachedTokens), *r.PromptTokens)
		}
	}
	if len(waits) == 0 {
		return
	}
	slices.Sort(waits)
	tenth := (len(waits) + 1) / 10 // by rank, so that one outlier in ten stays outside
	e.BaseTTFTMS = rounded(median(waits))
	e.BaseSpread = &Spread{len(waits), waits[0], waits[tenth], waits[len(waits)-1-tenth], waits[len(waits)-1]}
}

// median is NaN if there are no values.
func median(values []float64) float64 {
	m, _ := stats.Median(values)
	return m
}
