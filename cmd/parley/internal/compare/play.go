package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/parley/cmd/parley/internal/predict"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/dataset"
	"example.com/parley/internal/display"
	"example.com/parley/internal/task"
	"example.com/parley/internal/workload"
	"example.com/parley/session"
	"example.com/parley/session/endpoint"
)

// Plan is a scenario to play.
type Plan struct {
	Name   string
	Config runner.Config
	// Reseed, if not nil, plans a later round with a seed that is so much higher. A prediction would else repeat itself exactly.
	Reseed func(round int) (runner.Config, error)
}

func (p Plan) play(ctx context.Context, s *study.Study, round int) (_ *runner.Result, err error) {
	if p.Reseed != nil && round > 0 {
		if p.Config, err = p.Reseed(round); err != nil {
			return nil, err
		}
	}
	return s.Run(ctx, p.Config, p.Name, round+1)
}

// Play runs each plan repeats times, in rotating order so that a drifting server favours none.
// A scenario whose run breaks is not tried again. Even with an error, Play returns the scenarios that have a run.
func Play(ctx context.Context, s *study.Study, plans []Plan, repeats int) ([]Group, error) {
	groups := mapSlice(plans, func(p Plan) Group { return Group{Name: p.Name} })
	alike := firstWithSameTraffic(ctx, plans)
	for i, first := range alike {
		if first != i {
			display.Note(s.Log, fmt.Sprintf("Warning: %s will send the same as %s.", plans[i].Name, plans[first].Name))
		}
	}
	errs := make([]error, len(plans))
	for n := 0; n < repeats*len(plans) && ctx.Err() == nil; n++ {
		round := n / len(plans)
		i := (n + round) % len(plans)
		if errs[i] != nil {
			continue
		}
		display.Note(s.Log, fmt.Sprintf("Run %d of %d: %s", n+1, repeats*len(plans), plans[i].Name))
		result, err := plans[i].play(ctx, s, round)
		if result != nil {
			groups[i].Runs = append(groups[i].Runs, result)
		}
		if err != nil {
			errs[i] = fmt.Errorf("%s: %w", plans[i].Name, err)
		}
		if len(groups[0].Runs) == 0 {
			break // Without a baseline there is nothing to compare.
		}
	}
	for i, first := range alike {
		// A timeout changes what is sent only once a turn fails by it.
		sameTimeout := plans[i].Config.Endpoint.Timeout == plans[first].Config.Endpoint.Timeout
		if first != i && (sameTimeout || groups[i].failedShare()+groups[first].failedShare() == 0) {
			groups[i].SameAs = plans[first].Name
		}
	}
	err := errors.Join(errs...)
	if err == nil {
		err = ctx.Err()
	}
	return slices.DeleteFunc(groups, func(g Group) bool { return len(g.Runs) == 0 }), err
}

// Distinct numbers the names that would share a folder with an earlier one.
func Distinct(names []string) []string {
	taken := map[string]bool{}
	return mapSlice(names, func(name string) string {
		const longest = 120 // bytes; a folder's name must keep the number
		if len(name) > longest {
			name = strings.ToValidUTF8(name[:longest/2]+"…"+name[len(name)-longest/2:], "")
		}
		for n, try := 2, name; ; n++ {
			if folder := strings.ToLower(runner.FolderName(try)); !taken[folder] {
				taken[folder] = true
				return try
			}
			try = name + "#" + strconv.Itoa(n)
		}
	})
}

// traffic is the part of a run's settings that decides what is sent, where and when.
type traffic struct {
	settings trafficSettings
	sessions dataset.Source
	load     session.Load
}

// trafficSettings are equal for two runs that would send equal sessions alike.
type trafficSettings struct {
	endpoint             endpoint.Config
	predict              *predict.Config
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
	t.settings = trafficSettings{endpoint: e, predict: cfg.Predict, load: l, sessions: cfg.Source.Len(), isolate: cfg.Isolate, noPreflight: cfg.NoPreflight}
	if cfg.Warmup != nil {
		t.settings.warmups = cfg.Warmup.Len()
	}
	return t
}

// session returns the i-th session with its times as they are played.
func (t traffic) session(i int) dataset.Session {
	return task.Map(t.sessions.At(i), func(s *dataset.Session) {
		for n := range s.Turns {
			turn := &s.Turns[n]
			turn.Think = new(t.load.Delay(*cmp.Or(turn.Think, new(time.Duration))))
			if turn.At != nil {
				turn.At = new(time.Duration(float64(*turn.At) / cmp.Or(t.load.Speedup, 1)))
			}
		}
	})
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
