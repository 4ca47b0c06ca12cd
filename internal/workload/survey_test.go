package workload

import (
	"testing"
	"time"

	"example.com/parley/dataset"
)

func TestPlanAndInspectionAgreeOnNewTokens(t *testing.T) {
	for name, c := range map[string]struct {
		file string
		want int
	}{
		"turns that add to a history": {`{"session_id": "a", "input_length": 100, "output_length": 10}
{"session_id": "a", "input_length": 30, "output_length": 10}`, 130},
		"whole prompts that grow": {`Timestamp,Session ID,Request tokens,Response tokens
1,a,100,10
2,b,70,10
3,a,150,10
4,a,120,10`, 100 + 70 + 50 + 0},
		"whole prompts that part ways": {`{"session_id": "a", "hash_ids": [1, 2]}
{"session_id": "a", "hash_ids": [1, 3, 4], "parley": {"reset": true}}`, 4 * 512},
		"whole prompts that share nothing": {`{"session_id": "a", "input_length": 100}
{"session_id": "a", "input_length": 30, "parley": {"reset": true}}`, 130},
		"sessions that share an opening": {`{"input_length": 512, "hash_ids": [1]}
{"input_length": 512, "hash_ids": [1]}`, 1024},
	} {
		file := openText(t, []byte(c.file))
		planned := Measure(t.Context(), file, func(d time.Duration) time.Duration { return d }).Input
		if inspected := Inspect(file, countWords).NewInput; planned != c.want || inspected != c.want {
			t.Errorf("%s: the plan has %d new tokens and the inspection %d, want %d", name, planned, inspected, c.want)
		}
	}
}

func TestLimitKnowsEveryAPIsField(t *testing.T) {
	for extra, want := range map[string]int{
		``: 7, `{"seed": 1}`: 7, `{"max_tokens": null}`: 7, `{"max_tokens": "many"}`: 7,
		`{"max_tokens": 20}`: 20, `{"max_completion_tokens": 30, "max_tokens": 20}`: 30, `{"max_output_tokens": 40.0}`: 40,
	} {
		if got := limit(dataset.Turn{Output: 7, Extra: []byte(extra)}); got != want {
			t.Errorf("%s: the limit is %d, want %d", extra, got, want)
		}
	}
}
