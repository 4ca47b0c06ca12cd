package workload

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"example.com/parley/dataset"
)

func countWords(text string) int { return len(strings.Fields(text)) }

func openText(t *testing.T, text []byte) *dataset.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sessions")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := dataset.Open(path, dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// figures are those of an Inspection that the samples' own notes give. Hits is -1 if unknown.
type figures struct {
	format                               string
	sessions, turns, input, output, hits int
}

func figuresOf(in *Inspection) figures {
	f := figures{in.Format, in.Sessions, in.Turns, in.Input, in.Output, -1}
	if in.HitTokens != nil {
		f.hits = *in.HitTokens
	}
	return f
}

func TestInspectTraces(t *testing.T) {
	const samples, examples = "../../../shared/data/", "../../examples/"
	for path, want := range map[string]figures{
		examples + "mooncake.jsonl":             {"mooncake", 3, 3, 3000, 60, 512 + 1024},
		examples + "bailian.jsonl":              {"bailian", 2, 3, 100, 30, 16},
		examples + "weka.json":                  {"weka", 2, 4, 500, 70, 128 + 64},
		examples + "azure.csv":                  {"azure", 3, 3, 1400, 60, -1},
		examples + "burstgpt.csv":               {"burstgpt", 2, 3, 570, 60, 200},
		samples + "mooncake_conversation.jsonl": {"mooncake", 1000, 1000, 13732944, 349357, 2962776},
		samples + "aiperf_mooncake.jsonl":       {"mooncake", 3, 3, 1982, 130, 1327},
		samples + "bailian_traceA.jsonl":        {"bailian", 4, 24, 23942, 3623, 15456},
		samples + "weka_trace_0002.json":        {"weka", 1, 33, 1508817, 18463, 1409280},
		samples + "azure_conv.csv":              {"azure", 2000, 2000, 2209565, 529807, -1},
		samples + "burstgpt_1.csv":              {"burstgpt", 29, 29, 17722, 10280, -1},
		samples + "burstgpt_3.csv":              {"burstgpt", 4, 4, 3656, 776, 0},
	} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil && strings.HasPrefix(path, samples) {
				t.Skip("the public samples are absent")
			}
			file := openText(t, text)
			got := Inspect(file, countWords)
			if figuresOf(got) != want || got.Estimated {
				t.Errorf("got %+v (estimated: %v), want %+v", figuresOf(got), got.Estimated, want)
			}

			var converted bytes.Buffer
			if err := dataset.Write(&converted, file); err != nil {
				t.Fatal(err)
			}
			again := Inspect(openText(t, converted.Bytes()), countWords)
			again.Format, again.SkippedRows = got.Format, got.SkippedRows
			again.Input, again.Output = again.Input+file.Skipped.Input, again.Output+file.Skipped.Output
			if !reflect.DeepEqual(again, got) {
				t.Errorf("converted, it is %+v, not %+v", again, got)
			}
		})
	}
}

func TestBlocksHitInTimeOrder(t *testing.T) {
	got := Inspect(openText(t, []byte(`{"timestamp": 9, "input_length": 100, "hash_ids": [1]}
{"timestamp": 1, "input_length": 300, "hash_ids": [1]}`)), countWords)
	if *got.HitTokens != 100 || *got.HitRatio != 0.25 {
		t.Errorf("got %d tokens and %v, want the later row's 100 of 400", *got.HitTokens, *got.HitRatio)
	}
}

func TestInspectHistoryAndOpenings(t *testing.T) {
	got := Inspect(openText(t, []byte(`
{"session_id": "a", "timestamp": 0, "delay": 1500, "input_length": 10, "output_length": 5, "parley": {"system": "be very brief"}}
{"session_id": "a", "input_length": 20, "output_length": 7}
{"session_id": "b", "timestamp": 4000, "text": "hello there", "parley": {"system": "be very brief"}}`)), countWords)

	// The prompts hold 13, 38 and 5 tokens. The second repeats 18, and the third the system message.
	if want := (figures{"native", 2, 3, 38, 12, 18 + 3}); figuresOf(got) != want || *got.HitRatio != 21.0/56 {
		t.Errorf("got %+v and %v, want %+v of 56", figuresOf(got), *got.HitRatio, want)
	}
	if !got.Estimated || got.OpenTurns != 1 || got.LongestContext != 45 {
		t.Errorf("got %+v", got)
	}
	d := got.Distributions
	if p := d.Prompt; p.Min != 5 || p.P50 != 13 || math.Abs(p.P90-33) > 1e-9 || p.Max != 38 {
		t.Errorf("prompts are %+v", p)
	}
	if d.Turns.Avg != 1.5 || d.NewInput.Max != 20 || d.Output.Count != 2 || d.Think.P99 != 1.5 || d.ArrivalGap.Avg != 4 {
		t.Errorf("got %+v %+v %+v %+v %+v", d.Turns, d.NewInput, d.Output, d.Think, d.ArrivalGap)
	}
}

func TestOnlyTextIsCountedAndAnUpperLimitIsNoLength(t *testing.T) {
	file := openText(t, []byte(`{"max_tokens": 100, "messages": [{"role": "user", "content": [{"type": "text", "text": "name it"},
{"type": "image_url", "image_url": {"url": "`+strings.Repeat("x ", 500)+`"}}]}]}`))
	if got := Inspect(file, countWords); got.Input != 2 || got.Output != 0 || got.OpenTurns != 1 || got.LongestContext != 102 {
		t.Errorf("got %+v", got)
	}
	if got := Measure(t.Context(), file, nil); got.Input != 2 {
		t.Errorf("the survey has %d input tokens, want 2", got.Input)
	}
}
