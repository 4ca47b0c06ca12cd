package record

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/parley/cmd/parley/internal/metrics"
	"example.com/parley/internal/calllog"
	"example.com/parley/internal/display"
	"example.com/parley/internal/millis"
	"example.com/parley/session"
)

// These are the reasons why a call is not logged, apart from the errors of the disk.
var (
	errRequest  = errors.New("the request's body could not be read as one of the four APIs")
	errReply    = errors.New("the reply could not be read as one of the four APIs")
	errMemory   = fmt.Errorf("the bodies that waited to be read passed %d MiB", maxMemory>>20)
	errSlowDisk = errors.New("the disk did not keep up; choose an --output on a faster one")
)

// Summary is what the proxy saw.
type Summary struct {
	Logged, Failed, Estimated  int // calls; the last two are among the first
	PromptTokens, OutputTokens int
	NotLogged                  map[string]int // calls, by the reason
	Other                      int            // requests that are no calls
}

// tally counts what the proxy saw.
type tally struct {
	warn            func(string)
	metrics         *metrics.Metrics
	begun, inFlight atomic.Int64
	warned          sync.Map

	mutex sync.Mutex
	sum   Summary
}

// add takes every finished call, with the reason why it was not logged, or nil.
func (t *tally) add(call calllog.Call, notLogged error) {
	t.metrics.Add(asTurn(call, notLogged))
	t.mutex.Lock()
	defer t.mutex.Unlock()
	s := &t.sum
	if notLogged != nil {
		reason := notLogged.Error()
		if s.NotLogged == nil {
			s.NotLogged = map[string]int{}
		}
		s.NotLogged[reason]++
		t.warnOnce(reason, "a call was passed on but not logged: "+reason)
		return
	}
	s.Logged++
	s.PromptTokens += call.PromptTokens
	s.OutputTokens += call.OutputTokens
	if call.Failed {
		s.Failed++
	}
	if call.Estimated {
		s.Estimated++
	}
}

// asTurn describes a call for the metrics.
func asTurn(call calllog.Call, notLogged error) session.Record {
	switch {
	case errors.Is(notLogged, errReply), errors.Is(notLogged, errMemory):
		return session.Record{Status: "unread"}
	case call.Failed:
		return session.Record{Status: session.Failed}
	}
	r := session.Result{PromptTokens: &call.PromptTokens, CachedTokens: call.CachedTokens, OutputTokens: &call.OutputTokens, ITLMS: call.ITLMS}
	if !call.FirstToken.IsZero() {
		r.TTFTMS = new(millis.Of(call.FirstToken.Sub(call.Start)))
	}
	if call.OutputTokens > 0 {
		r.LatencyMS = new(millis.Of(call.End.Sub(call.Start)))
	}
	return session.Record{Status: session.OK, Result: r}
}

// other counts a request that is no call, with a warning unless that is empty.
func (t *tally) other(warning string) {
	if warning != "" {
		t.warnOnce(warning, warning)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.sum.Other++
}

// warnOnce does not wait, since a terminal or a pipe can block.
func (t *tally) warnOnce(kind, message string) {
	if _, seen := t.warned.LoadOrStore(kind, true); !seen {
		go t.warn(message)
	}
}

// summary counts the calls that have not reached add as not logged.
func (t *tally) summary() Summary {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	s := t.sum
	s.NotLogged = map[string]int{}
	left := int(t.begun.Load()) - s.Logged
	for reason, n := range t.sum.NotLogged {
		s.NotLogged[reason] = n
		left -= n
	}
	if left > 0 {
		s.NotLogged[errSlowDisk.Error()] += left
	}
	return s
}

// Lines describes the summary in sentences.
func (s Summary) Lines(output string) []string {
	lines := []string{fmt.Sprintf("Logged %s in %s, with %s and %s.", display.Count(s.Logged, "call"), output,
		display.Count(s.PromptTokens, "prompt token"), display.Count(s.OutputTokens, "output token"))}
	add := func(n int, noun, format string) {
		if n > 0 {
			lines = append(lines, fmt.Sprintf(format, display.Count(n, noun)))
		}
	}
	add(s.Failed, "call", "%s failed or broke off, and will not be replayed.")
	add(s.Estimated, "call", "The tokens of %s are estimates, as the server gave no usage. "+
		"A stream of chat completions has it if the client sets stream_options.include_usage.")
	for _, reason := range slices.Sorted(maps.Keys(s.NotLogged)) {
		lines = append(lines, fmt.Sprintf("Could not log %s: %s.", display.Count(s.NotLogged[reason], "call"), reason))
	}
	add(s.Other, "other request", "Passed on %s.")
	return lines
}
