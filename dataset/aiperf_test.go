package dataset

import (
	"fmt"
	"strings"
	"testing"
)

func TestCSVExampleEqualsJSONL(t *testing.T) {
	var files []*File
	for _, path := range []string{"../examples/inputs.csv", "../examples/inputs.jsonl"} {
		file, err := Open(path, Options{})
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	wantSessions(t, files[0], all(files[1]))
}

func TestMultiTurnExample(t *testing.T) {
	file, err := Open("../examples/multi_turn.jsonl", Options{})
	if err != nil || file.Format != "multi_turn" {
		t.Fatalf("got %+v, %v", file, err)
	}
	wantSessions(t, file, Sessions{
		{ID: "bread", Turns: []Turn{
			{Input: user(Part{Text: "Why did my loaf not rise?"}), Output: 40},
			{Input: user(Part{Text: "The yeast was new."}), Output: 30, Think: ms(1500)},
			{Input: user(Part{Text: "How warm should the water be?"}), Output: 20, Think: ms(500)},
		}},
		{ID: "train", Turns: []Turn{{Input: user(Part{Text: "What should I pack for a night train?"}), Output: 40}}},
	})
}

func TestDelayPosition(t *testing.T) {
	for _, c := range []struct {
		delays     string
		options    Options
		want, note string // the format, then the waits before turns 2 and 3
	}{
		{"1 2 null", Options{}, "native 1ms 2ms", ""},
		{"null 1 2", Options{}, "mooncake_trace 1ms 2ms", "as in AIPerf"},
		{"1 2 3", Options{}, "native 1ms 2ms", "as in GenAI-Perf"},
		{"1 2 3", Options{DelayPosition: "after"}, "native 1ms 2ms", ""},
		{"1 2 3", Options{DelayPosition: "before"}, "native 2ms 3ms", "first turn is unused"},
		{"1 2 null", Options{Format: "mooncake_trace"}, "mooncake_trace 2ms 0s", "first turn is unused"},
		{"1 2 3", Options{Format: "mooncake_trace", DelayPosition: "after"}, "mooncake_trace 1ms 2ms", ""},
		{"null null null", Options{Format: "mooncake_trace"}, "mooncake_trace <nil> <nil>", ""},
		{"null 1 2", Options{DelayPosition: "after"}, "refused", ""},
		{"null 1 null", Options{}, "refused", ""},
	} {
		var text string
		for delay := range strings.FieldsSeq(c.delays) {
			text += `{"session_id": "a", "input_length": 5, "delay": ` + delay + "}\n"
		}
		got, notes := "refused", ""
		if file, err := guess(text, c.options); err == nil {
			turns := file.At(0).Turns
			got, notes = fmt.Sprintf("%s %v %v", file.Format, turns[1].Think, turns[2].Think), strings.Join(file.Notes, "\n")
		}
		if got != c.want || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s with %+v: got %s and %q, want %s and %q", c.delays, c.options, got, notes, c.want, c.note)
		}
	}
}

func TestAIPerfInputs(t *testing.T) {
	file := mustGuess(t, `{"session_id": "a", "messages": [{"role": "user", "content": "q"}], "output_length": 4, "tools": []}
{"session_id": "a", "delay": 2, "texts": ["b", "c"], "role": "system"}`, Options{})
	wantSessions(t, file, Sessions{{ID: "a", Turns: []Turn{
		{Input: user(Part{Text: "q"}), Reset: true, Output: 4, Extra: []byte(`{"tools":[]}`)},
		{Input: []Message{{Role: "system", Parts: []Part{{Text: "b"}, {Text: "c"}}}}, Think: ms(2)},
	}}})
	file = mustGuess(t, strings.Repeat(`{"type": "multi_turn", "turns": [{"text": "a"}, {"text": "b"}]}`, 2), Options{})
	if file.Len() != 2 || file.Turns() != 4 || file.At(1).Turns[1].Think != nil {
		t.Errorf("rows with no id or delay gave %+v", all(file))
	}
}
