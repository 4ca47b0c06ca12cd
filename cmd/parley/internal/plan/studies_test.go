package plan

import (
	"fmt"
	"slices"
	"testing"
)

func TestScenarios(t *testing.T) {
	env, _ := testEnv(t)
	plans, err := specOf[Compare](t, "vary=session-concurrency=2,8 vary=no-streaming=true,false").Plan(env)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range plans {
		got = append(got, fmt.Sprint(p.Config.Load.Concurrency, p.Config.Endpoint.NoStreaming, p.Config.Source.Len()))
	}
	// Each plays twice the highest concurrency.
	if want := []string{"2 true 16", "2 false 16", "8 true 16", "8 false 16"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCapacityConflicts(t *testing.T) {
	const limit = "goodput=request_latency:5 "
	for flags, want := range map[string]string{
		"":                       "needs the limits.*--goodput",
		limit + "session-rate=2": "--session-rate does not go with capacity.*--session-concurrency",
		limit + "find=replicas":  "needs a prediction.*--predict",
		limit + "find=rate session-concurrency=2":         "--session-concurrency does not go.*--session-rate",
		limit + "duration=2s":                             "--duration does not go with capacity.*--step-duration",
		limit + "session-concurrency=9 max-concurrency=8": "--session-concurrency 9.*--max-concurrency 8",
		limit + "attainment=101%":                         `--attainment "101%" is not a share`,
		limit + "step-duration=0s":                        "--step-duration must be above 0",
	} {
		env, _ := testEnv(t)
		_, err := specOf[Capacity](t, flags).Plan(env)
		wantRefusal(t, flags, err, want)
	}
}

func TestDiagnoseConflicts(t *testing.T) {
	for flags, want := range map[string]string{
		"no-streaming=true": "drop --no-streaming",
		"model=a model=b":   "one model on one server",
		"max-time=0s":       "must be above 0",
	} {
		env, _ := testEnv(t)
		_, err := specOf[Diagnose](t, flags).Plan(env)
		wantRefusal(t, flags, err, want)
	}
}
