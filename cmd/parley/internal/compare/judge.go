package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/parley/report"
)

// Figure is a statistic of a metric, which gets a verdict.
type Figure struct {
	metric    string
	statistic statistic
}

// Rules say what is judged, and how. The failure rate always is.
type Rules struct {
	MinChange float64  // a change of this fraction or less is of no interest
	Judge     []Figure // nil for the p50 and p90 of the usual timings
	Gate      bool     // the verdicts set the exit code, so summary.md says whether they pass
}

// timings are the metrics that are judged unless others are chosen.
var timings = []string{report.TimeToFirstToken, report.InterTokenLatency, report.RequestLatency}

// taskTimings are judged too, where both scenarios have them.
var taskTimings = []string{report.TaskLatency, report.TaskServerTime}

// ParseFigures reads words such as ttft:p95, and drops those that repeat an earlier one.
func ParseFigures(words []string) (figures []Figure, err error) {
	short := map[string]string{"ttft": report.TimeToFirstToken, "itl": report.InterTokenLatency, "latency": report.RequestLatency}
	others := slices.Concat([]string{report.TimeToSecondToken, report.MaxGap, report.UserWait}, taskTimings)
	statistics := []statistic{average, p50, p90, p95, p99}
	for _, word := range words {
		metric, name, _ := strings.Cut(word, ":")
		metric = cmp.Or(short[metric], metric)
		if !slices.Contains(timings, metric) && !slices.Contains(others, metric) {
			return nil, fmt.Errorf("%q is not metric:statistic, as in ttft:p95; the metrics are ttft, itl, latency, %s", word, list(others))
		}
		i := slices.IndexFunc(statistics, func(s statistic) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("%q needs one of the statistics %s, as in ttft:p95", word, list(mapSlice(statistics, func(s statistic) string { return s.name })))
		}
		if f := (Figure{metric, statistics[i]}); !slices.Contains(figures, f) {
			figures = append(figures, f)
		}
	}
	return figures, nil
}

func (r Rules) figures() (figures []Figure) {
	if r.Judge != nil {
		return r.Judge
	}
	for _, metric := range slices.Concat(timings, taskTimings) {
		figures = append(figures, Figure{metric, p50}, Figure{metric, p90})
	}
	return figures
}

// required returns the metrics that must be comparable for the gate to pass.
func (r Rules) required() []string {
	if r.Judge == nil {
		return timings
	}
	return unique(mapSlice(r.Judge, func(f Figure) string { return f.metric }))
}

// unique keeps the first of equal items.
func unique(items []string) (kept []string) {
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
