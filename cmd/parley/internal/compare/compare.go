package compare

import (
	"cmp"
	"slices"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/report"
)

// Group is the runs of one scenario, of which there is at least one.
type Group struct {
	Name string
	Runs []*runner.Result
	// SameAs names an earlier group that is known to have sent the same, if there is one.
	SameAs string
}

func (g Group) failedShare() float64 {
	var failed, sent int
	for _, run := range g.Runs {
		counts := run.Summary.Counts
		failed, sent = failed+counts.Failed, sent+counts.Failed+counts.OK
	}
	return float64(failed) / float64(max(sent, 1))
}

// Result is a comparison: the content of compare.json.
type Result struct {
	Figures     string           `json:"figures"`              // "steady" or "whole_run"
	Experiment  string           `json:"experiment,omitempty"` // set if the delay ratio differs
	MinChange   float64          `json:"min_change"`
	Scenarios   []Scenario       `json:"scenarios"`
	Differences []Difference     `json:"differences"`
	Unjudged    []Unjudged       `json:"unjudged"`
	Findings    []report.Finding `json:"findings"`
	Answer      []string         `json:"answer"` // a sentence for each scenario after the first
	Page        string           `json:"page,omitempty"`

	rules Rules
}

// Scenario holds the means of its runs' figures, and the sums of their counts of turns.
type Scenario struct {
	Name string   `json:"name"`
	Dirs []string `json:"dirs"`

	// These are nil if unknown.
	TurnsPerSecond *float64 `json:"turns_per_second"`
	LiveSessions   *float64 `json:"live_sessions"`
	CachedShare    *float64 `json:"cached_share"`
	FailureRate    *float64 `json:"failure_rate"`

	Sent    int            `json:"sent"` // turns that ended ok or failed, in the whole run but for warm-up
	Failed  int            `json:"failed"`
	Metrics report.Metrics `json:"metrics"`
	Turns   []report.Turn  `json:"turns"`

	SubAgentTurns []report.Turn `json:"sub_agent_turns,omitempty"`
	Tasks         *report.Tasks `json:"tasks,omitempty"` // in the whole run; nil unless a task has several turns

	summaries  []*report.Summary // of the runs that the figures cover
	sameAs     string            // see Group
	pacedShare float64           // of later turns, those sent when their think time ended and not at a timestamp
}

// The values of Result.Figures.
const (
	steadyFigures = "steady"
	wholeFigures  = "whole_run"
)

// minSteadyTurns is the fewest that leave five turns above a p90.
const minSteadyTurns = 50

// Compare judges each group against the first.
func Compare(groups []Group, rules Rules) (*Result, error) {
	r := &Result{Figures: steadyFigures, MinChange: rules.MinChange, Findings: []report.Finding{}, rules: rules}
	for _, g := range groups {
		s := newScenario(g)
		r.Scenarios = append(r.Scenarios, s)
		if slices.ContainsFunc(s.summaries, lacksSteady) {
			r.Figures = wholeFigures
		}
	}
	all := make([]evidence, len(groups))
	for i := range r.Scenarios {
		var err error
		if all[i], err = r.Scenarios[i].measure(r.Figures == steadyFigures, rules.required()); err != nil {
			return nil, err
		}
		all[i].failedShare = groups[i].failedShare()
	}
	r.Differences = differences(all, rules)
	for i, d := range r.Differences {
		if d.open() {
			r.Differences[i].settle(rules.MinChange)
		}
	}
	r.Unjudged = unjudged(all, r.Differences, rules)
	r.Experiment, r.Answer = r.experiment(), mapSlice(r.Scenarios[1:], r.answer)
	r.addFindings()
	return r, nil
}

func lacksSteady(s *report.Summary) bool {
	return s.Steady == nil || s.Steady.Counts.OK < minSteadyTurns
}

// newScenario leaves runs that were cut short out of the figures, unless there are no others.
func newScenario(g Group) Scenario {
	s := Scenario{Name: g.Name, sameAs: g.SameAs, Dirs: mapSlice(g.Runs, func(r *runner.Result) string { return r.Dir })}
	s.summaries = mapSlice(g.Runs, func(r *runner.Result) *report.Summary { return r.Summary })
	if whole := slices.DeleteFunc(slices.Clone(s.summaries), study.CutShort); len(whole) > 0 {
		s.summaries = whole
	}
	return s
}

// measure fills in the figures, and returns what the scenario is judged on.
func (s *Scenario) measure(steady bool, metrics []string) (evidence, error) {
	e := evidence{name: s.Name, series: map[string][]series{}, partial: study.CutShort(s.summaries[0]), findings: s.findings()}
	var runs []run
	for _, summary := range s.summaries {
		r, err := readRun(summary, steady, metrics)
		if err != nil {
			return e, err
		}
		runs, e.ok, s.pacedShare = append(runs, r), e.ok+r.ok, max(s.pacedShare, r.pacedShare)
		for key, one := range r.series {
			e.series[key] = append(e.series[key], one)
		}
		for _, turn := range slices.Concat(summary.Turns, summary.SubAgentTurns) {
			s.Sent, s.Failed = s.Sent+turn.Count+turn.Failed, s.Failed+turn.Failed
		}
		if tasks := summary.Tasks; tasks != nil {
			s.Tasks = cmp.Or(s.Tasks, &report.Tasks{})
			s.Tasks.Count, s.Tasks.LeftOut = s.Tasks.Count+tasks.Count, s.Tasks.LeftOut+tasks.LeftOut
		}
	}
	e.run, e.tasks, e.subAgents = s.firstRun(), s.Tasks, s.summaries[0].SubAgents > 0
	e.mixed = slices.ContainsFunc(s.summaries, func(run *report.Summary) bool { return run.Run.Digest != e.run.Digest })
	s.Metrics = meanMetrics(mapSlice(runs, func(r run) report.Metrics { return r.metrics }))
	s.Turns = meanTurns(runs, func(r run) []report.Turn { return r.turns })
	s.SubAgentTurns = meanTurns(runs, func(r run) []report.Turn { return r.subAgentTurns })
	s.TurnsPerSecond = s.average(report.RequestThroughput)
	s.LiveSessions = meanOf(runs, func(r run) *float64 { return r.liveSessions })
	s.CachedShare = meanOf(runs, func(r run) *float64 { return r.cachedShare })
	if failures, known := average.estimate(e.series[failureRate]); known {
		s.FailureRate = &failures.value
	}
	return e, nil
}

func (s Scenario) average(key string) *float64 {
	if stat, has := s.Metrics[key]; has {
		return &stat.Avg
	}
	return nil
}

func (s Scenario) hasCutRun() bool {
	return len(s.summaries) < len(s.Dirs) || study.CutShort(s.summaries[0])
}

func (s Scenario) predicted() bool { return s.firstRun().Predicted != nil }

func (s Scenario) uncertain() bool {
	return slices.ContainsFunc(s.summaries, func(run *report.Summary) bool { return run.Run.Predicted.Uncertain() })
}

// firstRun describes the scenario's first run.
func (s Scenario) firstRun() report.Run { return s.summaries[0].Run }
