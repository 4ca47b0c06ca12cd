package plan

import (
	"slices"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/report"
)

type goodputFlags struct {
	Limits cli.List `name:"goodput" short:"g" placeholder:"NAME:NUMBER ..." help:"Limits that a good turn keeps, in milliseconds or with a unit, as in ttft:2s itl:50. The names are time_to_first_token (ttft), inter_token_latency (itl), request_latency (latency), time_to_second_token, max_gap, user_wait and, as a lower bound, output_token_throughput_per_user."`
}

// limits keeps the last value of a name that is given twice.
func (f *goodputFlags) limits(streaming bool) (limits []report.Limit, err error) {
	for _, text := range f.Limits.Words() {
		limit, err := report.ParseLimit(text)
		if err != nil {
			return nil, usagef("--goodput: %w", err)
		}
		if !streaming && report.Definition(limit.Metric).Streamed {
			return nil, usagef("--goodput: there is no %s with --no-streaming; limit request_latency, or stream", limit.Metric)
		}
		limits = append(slices.DeleteFunc(limits, func(l report.Limit) bool { return l.Metric == limit.Metric }), limit)
	}
	if len(f.Limits) > 0 && len(limits) == 0 {
		return nil, usagef("--goodput is empty; give a limit, such as time_to_first_token:500")
	}
	return limits, nil
}
