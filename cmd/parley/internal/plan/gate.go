package plan

import "example.com/parley/report"

// gate returns what the run must meet, or nil if no flag asks for a gate.
func (s *Profile) gate() (*report.Gate, error) {
	gate := &report.Gate{MaxErrorRate: s.Output.MaxErrorRate.Value}
	var err error
	switch {
	case s.Attainment.Given && len(s.Goodput.Limits) == 0:
		return nil, usagef("--attainment needs --goodput, which says what a good turn is; add limits, as in --goodput ttft:500 itl:50")
	case s.Attainment.Given:
		gate.Attainment, err = parseAttainment(s.Attainment.Value)
	case !s.Output.MaxErrorRate.Given:
		return nil, nil
	}
	return gate, err
}
