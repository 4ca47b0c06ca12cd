package compare

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/dataset"
	"example.com/parley/internal/workload"
	"example.com/parley/session"
	"example.com/parley/session/endpoint"
)

// traffic is the part of a run's settings that decides what is sent, where and when.
type traffic struct {
	settings trafficSettings
	sessions dataset.Source
	load     session.Load
}

// trafficSettings are equal for two runs that would send equal sessions alike.
type trafficSettings struct {
	endpoint             endpoint.Config
	load                 session.Load
	sessions, warmups    int
	isolate, noPreflight bool
}

// trafficOf clears the settings that cannot change a request. It keeps all others, so that a new one raises no false warning.
func trafficOf(ctx context.Context, cfg runner.Config) traffic {
	t := traffic{sessions: cmp.Or(cfg.Sample, cfg.Source), load: cfg.Load}
	e, l := cfg.Endpoint, cfg.Load
	e.Timeout, e.KeepText, e.CountTokens, e.TLS = 0, false, nil, nil
	if !e.RandomModel {
		e.Seed = 0
	}
	if e.TrimHistory > 0 {
		// Half of the limit leaves room for a tokenizer that counts more than the survey does.
		if v := workload.Measure(ctx, t.sessions, l.Delay); !v.Unlimited && v.LongestContext <= e.TrimHistory/2 {
			e.TrimHistory = 0
		}
	}
	l.DelayRatio, l.MaxDelay, l.Speedup, l.Warmup = nil, 0, 0, 0 // the first three show in each session's times
	if l.Rate == 0 || l.Even {
		l.Seed = 0
	}
	if l.RampUp == 0 && l.Concurrency >= cfg.Source.Len() {
		l.Concurrency = 0
	}
	t.settings = trafficSettings{endpoint: e, load: l, sessions: cfg.Source.Len(), isolate: cfg.Isolate, noPreflight: cfg.NoPreflight}
	if cfg.Warmup != nil {
		t.settings.warmups = cfg.Warmup.Len()
	}
	return t
}

// session returns the i-th session with its times as they are played.
func (t traffic) session(i int) dataset.Session {
	s := t.sessions.At(i)
	s.Turns = slices.Clone(s.Turns)
	for n := range s.Turns {
		turn := &s.Turns[n]
		turn.Think = new(t.load.Delay(*cmp.Or(turn.Think, new(time.Duration))))
		if turn.At != nil {
			turn.At = new(time.Duration(float64(*turn.At) / cmp.Or(t.load.Speedup, 1)))
		}
	}
	return s
}

func (t traffic) equal(ctx context.Context, other traffic) bool {
	if t.sessions.Len() != other.sessions.Len() || !reflect.DeepEqual(t.settings, other.settings) {
		return false
	}
	for i := range t.sessions.Len() {
		if ctx.Err() != nil || !reflect.DeepEqual(t.session(i), other.session(i)) {
			return false
		}
	}
	return true
}

// firstWithSameTraffic returns, for each plan, the index of the first that sends the same. Mostly that is the plan's own.
func firstWithSameTraffic(ctx context.Context, plans []Plan) []int {
	all := mapSlice(plans, func(p Plan) traffic { return trafficOf(ctx, p.Config) })
	first := make([]int, len(all))
	for i, t := range all {
		if first[i] = slices.IndexFunc(all[:i], func(earlier traffic) bool { return earlier.equal(ctx, t) }); first[i] < 0 {
			first[i] = i
		}
	}
	return first
}

// minPacedShare is the share of later turns that think times must pace for the delay ratio to matter.
const minPacedShare = 0.05

// ratioUnused reports whether the delay ratio differs, although think times paced next to no turn in any scenario.
func (r *Result) ratioUnused() bool {
	ratio := r.Scenarios[0].firstRun().Load.DelayRatio
	return slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return s.firstRun().Load.DelayRatio != ratio }) &&
		!slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return s.pacedShare >= minPacedShare })
}

func (r *Result) noEffect() string {
	var sets []string
	for _, first := range r.Scenarios {
		if names := r.namesWhere(func(s Scenario) bool { return s.sameAs == first.Name }); names != "" {
			sets = append(sets, names+" sent the same as "+first.Name)
		}
	}
	if sets != nil {
		return fmt.Sprintf("The varied flag changed nothing in what was sent: %s. A difference between them is noise, "+
			"or lies in how they were measured.", list(sets))
	}
	if !r.ratioUnused() {
		return ""
	}
	amount, advice := "nothing", "The workload needs later turns with delays."
	if slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return s.pacedShare > 0 }) {
		amount = "next to nothing"
	}
	if r.Scenarios[0].firstRun().Load.Speedup > 0 {
		advice = "Later turns wait for their timestamps unless you give --timestamps first."
	}
	return "The delay ratio changed " + amount + " in what was sent, so it explains no difference. " + advice
}
