package report

import (
	"cmp"
	"iter"
	"math"

	"example.com/parley/internal/millis"
	"example.com/parley/session"
)

// row is what the figures need of a turn that was sent. The rows are nearly all of a
// summary's memory, so a row is small and holds no pointer.
type row struct {
	sent, ended int64 // Unix microseconds

	// Milliseconds, NaN if unknown.
	ttft, secondToken, latency, itl, maxGap float64
	userWait, lag, readLag                  float64

	prompt, output, cached, reusable tokens

	task, taskTurns int32 // the record's Session and TaskTurns

	turn     int32
	inFlight float32 // the mean over this turn's lifetime, itself included
	idle     float32 // seconds since the last reply of its session, NaN if there was none

	url, model uint16 // its numbers in the Collector's breakdowns; 0 is none
	verdict    verdict
	role       role
	flags      rowFlags

	ok, failed, warmup bool // a turn that is neither ok nor failed was cancelled
	unqueued           bool // see setUnqueued
}

// rowFlags packs the rarely read facts of a row into one byte.
type rowFlags uint8

const (
	truncatedPrompt rowFlags = 1 << iota
	countedByServer
	textlessTail // Tokens with no text fill most of the time between the last token chunk and the end.
)

func flagsOf(r *session.Record) (flags rowFlags) {
	if r.Truncated {
		flags |= truncatedPrompt
	}
	if r.TokenSource == session.CountedByServer {
		flags |= countedByServer
	}
	if unknown := math.NaN(); 2*valueOr(r.TextlessMS, unknown) > valueOr(r.EndMS, unknown)-valueOr(r.LatencyMS, unknown) {
		flags |= textlessTail
	}
	return flags
}

func (r *row) has(flag rowFlags) bool { return r.flags&flag != 0 }

// tokens is a count of tokens, negative if unknown.
type tokens int32

func tokensOf(n *int) tokens {
	if n == nil {
		return -1
	}
	return tokens(min(*n, math.MaxInt32))
}

func (t tokens) float() float64 {
	if t < 0 {
		return math.NaN()
	}
	return float64(t)
}

func valueOr(p *float64, fallback float64) float64 {
	if p == nil {
		return fallback
	}
	return *p
}

func micros(ms float64) int64 { return millis.Duration(ms).Microseconds() }

func seconds(micros int64) float64 { return float64(micros) / 1e6 }

// beforeSend is how long the user had waited when the request was written, in milliseconds.
func beforeSend(r *session.Record) float64 {
	return valueOr(r.WaitMS, 0) + valueOr(r.ConnectMS, 0) + valueOr(r.LagMS, 0)
}

// startsSession reports whether r is the first request of its session.
func startsSession(r *session.Record) bool { return r.Turn == 1 || r.Resumed }

// inFlight runs from a turn's send to its end.
func inFlight(r *session.Record) window {
	sent := r.Sent.UnixMicro()
	return window{sent, sent + micros(valueOr(cmp.Or(r.EndMS, r.LatencyMS), 0))}
}

func newRow(r *session.Record) row {
	unknown := math.NaN()
	flight := inFlight(r)
	ttft := valueOr(r.TTFTMS, unknown)
	return row{
		sent:        flight.from,
		ended:       flight.to,
		ttft:        ttft,
		secondToken: valueOr(r.SecondTokenMS, unknown),
		latency:     valueOr(r.LatencyMS, unknown),
		itl:         valueOr(r.ITLMS, unknown),
		maxGap:      valueOr(r.MaxGapMS, unknown),
		userWait:    beforeSend(r) + ttft,
		lag:         valueOr(r.LagMS, unknown),
		readLag:     valueOr(r.ReadLagMS, unknown),
		prompt:      tokensOf(r.PromptTokens),
		output:      tokensOf(r.OutputTokens),
		cached:      tokensOf(r.CachedTokens),
		reusable:    tokensOf(r.ReusableTokens),
		turn:        int32(r.Turn),
		task:        int32(r.Session),
		taskTurns:   int32(r.TaskTurns),
		ok:          r.Status == session.OK,
		failed:      r.Status == session.Failed,
		warmup:      r.Warmup,
		role:        roleOf(r),
		idle:        float32(valueOr(r.IdleMS, unknown) / 1000),
		flags:       flagsOf(r),
	}
}

// empty reports whether the server generated nothing, streamed or hidden.
func (r *row) empty() bool { return math.IsNaN(r.latency) && r.output <= 0 }

// after returns the time ms after the send, or the turn's end if ms is unknown.
func (r *row) after(ms float64) int64 {
	if math.IsNaN(ms) {
		return r.ended
	}
	return r.sent + micros(ms)
}

func (r *row) firstToken() int64 { return r.after(r.ttft) }

func (r *row) lastToken() int64 {
	if r.has(textlessTail) {
		return r.ended
	}
	return r.after(r.latency)
}

// okRows yields the rows that metrics cover.
func okRows(rows []row) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		for i := range rows {
			if rows[i].ok && !yield(&rows[i]) {
				return
			}
		}
	}
}
