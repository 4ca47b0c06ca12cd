package compare

import (
	"cmp"
	"slices"

	"example.com/parley/report"
)

// mapSlice maps each item through of.
func mapSlice[In, Out any](items []In, of func(In) Out) []Out {
	out := make([]Out, len(items))
	for i, item := range items {
		out[i] = of(item)
	}
	return out
}

// meanOf averages a figure over the items that know it.
func meanOf[Item any](items []Item, of func(Item) *float64) *float64 {
	var known []float64
	for _, item := range items {
		if v := of(item); v != nil {
			known = append(known, *v)
		}
	}
	if known == nil {
		return nil
	}
	return new(mean(known))
}

// meanMetrics averages each figure over the runs that have it.
func meanMetrics(runs []report.Metrics) report.Metrics {
	byKey := map[string][]report.Stat{}
	for _, metrics := range runs {
		for key, stat := range metrics {
			byKey[key] = append(byKey[key], stat)
		}
	}
	means := report.Metrics{}
	for key, stats := range byKey {
		means[key] = meanStat(stats)
	}
	return means
}

// meanStat keeps the count of the smallest run, which says how rough the percentiles are.
func meanStat(stats []report.Stat) report.Stat {
	stat := report.Stat{Unit: stats[0].Unit, Avg: mean(mapSlice(stats, func(s report.Stat) float64 { return s.Avg }))}
	if stats[0].Distribution == nil {
		return stat
	}
	figures := func(d *report.Distribution) []*float64 {
		return []*float64{&d.Min, &d.Max, &d.Std, &d.P1, &d.P5, &d.P10, &d.P25, &d.P50, &d.P75, &d.P90, &d.P95, &d.P99}
	}
	stat.Distribution = &report.Distribution{Count: slices.Min(mapSlice(stats, func(s report.Stat) int { return s.Count }))}
	for i, figure := range figures(stat.Distribution) {
		*figure = mean(mapSlice(stats, func(s report.Stat) float64 { return *figures(s.Distribution)[i] }))
	}
	return stat
}

// meanTurns pools the runs' rows for each turn or range of turns.
func meanTurns(runs []run) []report.Turn {
	rows := slices.Concat(mapSlice(runs, func(r run) []report.Turn { return r.turns })...)
	order := func(a, b report.Turn) int { return cmp.Or(a.Turn-b.Turn, min(a.LastTurn, 1)-min(b.LastTurn, 1)) }
	slices.SortStableFunc(rows, order)
	pooled := []report.Turn{}
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && order(rows[0], rows[n]) == 0 {
			n++
		}
		pooled, rows = append(pooled, meanTurn(rows[:n])), rows[n:]
	}
	return pooled
}

func meanTurn(rows []report.Turn) report.Turn {
	t := report.Turn{
		Turn:          rows[0].Turn,
		InFlight:      meanOf(rows, func(t report.Turn) *float64 { return t.InFlight }),
		PromptTokens:  meanOf(rows, func(t report.Turn) *float64 { return t.PromptTokens }),
		CachedShare:   meanOf(rows, func(t report.Turn) *float64 { return t.CachedShare }),
		ReusableShare: meanOf(rows, func(t report.Turn) *float64 { return t.ReusableShare }),
		Metrics:       meanMetrics(mapSlice(rows, func(t report.Turn) report.Metrics { return t.Metrics })),
	}
	for _, row := range rows {
		t.LastTurn, t.Count, t.Failed = max(t.LastTurn, row.LastTurn), t.Count+row.Count, t.Failed+row.Failed
	}
	return t
}
