package report

import (
	"slices"
	"strings"

	"example.com/parley/session"
)

// evidence holds the running totals that findings need beyond the metrics. Its size is bounded.
type evidence struct {
	failures  []failureGroup // of failed turns, warm-up included
	simulated bool           // a reply came from `parley serve`

	// The rest is of measured turns.
	started       int // tasks
	waited        int // for a slot, longer than backlogMS
	longestWaitMS float64
	stalledS      float64 // see stalledSeconds

	// The rest is of measured ok turns.
	ok, estimated, truncated int
	unanswered               int // with an answer missing from their history
	picturesUncounted        int
	firstTruncatedTurn       int
	lateSends, lateReads     int // by more than lateMS
	lateMerged               int // late reads that no kernel timestamp corrected
	asked, got, askedTurns   int // output tokens, where a length was asked for
	cache                    cacheFindings
	streams                  replyCounts
}

// failureGroup is a group of failures with one kind and HTTP status, and the first one's message.
type failureGroup struct {
	session.Failure
	turns int
}

// simulatorMark is in the id of each reply of the simulator.
const simulatorMark = "parley-sim-"

// maxFailureGroups bounds the groups that are tracked; any further failures are only counted.
const maxFailureGroups = 64

func (e *evidence) add(r *session.Record) {
	if r.Status == session.Failed && r.Error != nil {
		e.addFailure(*r.Error)
	}
	e.simulated = e.simulated || strings.Contains(r.ResponseID, simulatorMark)
	if r.Warmup {
		return
	}
	if roleOf(r) == firstTurn && r.Status != session.Skipped {
		e.started++
	}
	if wait := valueOr(r.WaitMS, 0); wait > backlogMS {
		e.waited++
		e.longestWaitMS = max(e.longestWaitMS, wait)
	}
	if r.Status == session.OK {
		e.addOK(r)
	}
}

// namesFlag reports whether a failure's message names the flag that would fix it.
func namesFlag(f session.Failure) bool { return strings.Contains(f.Message, " --") }

// addFailure keeps failures that name a flag apart, so that an earlier one of their kind does not hide their advice.
func (e *evidence) addFailure(f session.Failure) {
	i := slices.IndexFunc(e.failures, func(c failureGroup) bool {
		return c.Kind == f.Kind && c.HTTPStatus == f.HTTPStatus && namesFlag(c.Failure) == namesFlag(f)
	})
	if i >= 0 {
		e.failures[i].turns++
	} else if len(e.failures) < maxFailureGroups {
		e.failures = append(e.failures, failureGroup{f, 1})
	}
}

func (e *evidence) addOK(r *session.Record) {
	e.ok++
	e.streams.add(r)
	if r.TokenSource == session.CountedByTokenizer {
		e.estimated++
	}
	if r.PicturesUncounted {
		e.picturesUncounted++
	}
	if r.MissingAnswers > 0 {
		e.unanswered++
	}
	if r.Truncated {
		if e.truncated == 0 || r.Turn < e.firstTruncatedTurn {
			e.firstTruncatedTurn = r.Turn
		}
		e.truncated++
	}
	if valueOr(r.LagMS, 0) > lateMS {
		e.lateSends++
	}
	if valueOr(r.ReadLagMS, 0) > lateMS {
		e.lateReads++
		if r.StampsMerged {
			e.lateMerged++
		}
	}
	if !r.Capped && !emptyReply(r) && r.MaxTokens != nil && *r.MaxTokens > 0 && r.OutputTokens != nil {
		e.askedTurns++
		e.asked += *r.MaxTokens
		e.got += *r.OutputTokens
	}
}
