package report

import "testing"

func TestParseLimitTakesShortNamesAndUnits(t *testing.T) {
	for text, want := range map[string]Limit{
		"ttft:500":      {"time_to_first_token", 500},
		"itl:500us":     {"inter_token_latency", 0.5},
		"latency:1m30s": {"request_latency", 90000},
		"max_gap:1.5s":  {"max_gap", 1500},
	} {
		if got, err := ParseLimit(text); err != nil || got != want {
			t.Errorf("%s gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"ttft:-1s", "ttft:2d", "ttft:", "output_token_throughput_per_user:2s"} {
		if got, err := ParseLimit(text); err == nil {
			t.Errorf("%s gives %v, want an error", text, got)
		}
	}
	if checkLimits([]Limit{{"ttft", 500}}) == nil {
		t.Error("a Limit with a short name passed, though no metric has that name")
	}
}
