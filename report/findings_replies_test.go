package report

import (
	"strings"
	"testing"

	"example.com/parley/session"
)

func TestStreamFindings(t *testing.T) {
	type record = session.Record
	whole := func(r *record) { r.TTFTMS = nil }
	oneChunk := func(r *record) { r.Chunks, r.OutputTokens = new(1), new(60) }
	for name, c := range map[string]struct {
		streaming  bool
		turns      int // of 20
		change     func(*record)
		code, says string
	}{
		"buffered":         {true, 2, func(r *record) { r.Buffered = true }, "stream_buffered", "2 of 20"},
		"one burst":        {true, 1, func(r *record) { r.Buffered = true }, "", ""},
		"whole":            {true, 20, whole, "stream_ignored", "20 of 20"},
		"whole, as asked":  {false, 20, whole, "", ""},
		"one chunk":        {true, 20, oneChunk, "stream_ignored", "20 of 20"},
		"a few tool calls": {true, 5, oneChunk, "", ""},
		"empty":            {true, 15, func(r *record) { r.TTFTMS, r.LatencyMS, r.OutputTokens = nil, nil, new(0) }, "empty_replies", "15 of 20"},
	} {
		records := randomTurns(20)
		for i := range c.turns {
			c.change(&records[i])
		}
		var codes, messages string
		for _, f := range summarize(t, Run{Streaming: c.streaming}, records...).Findings {
			codes, messages = codes+f.Code, messages+f.Message
		}
		if codes != c.code || !strings.Contains(messages, c.says) {
			t.Errorf("%s: got %q: %s", name, codes, messages)
		}
	}
}

func TestThroughputCoversTokensWithNoText(t *testing.T) {
	r := okTurn(1, 0, 250)
	r.OutputTokens, r.TextlessMS, r.EndMS = new(100), new(750.0), new(1000.0)
	if got := summarize(t, Run{}, r).Metrics[OutputTokenThroughput].Avg; got != 100 {
		t.Errorf("100 tokens in a second are %v a second", got)
	}
}

func TestNoProxyIsBlamedInASimulatedRun(t *testing.T) {
	r := okTurn(1, 0, 250)
	r.Buffered = true
	if got := messageOf(summarize(t, Run{Simulated: true, Streaming: true}, r), "stream_buffered"); got != "" {
		t.Error(got)
	}
}

func TestAnswersMissing(t *testing.T) {
	records := randomTurns(100)
	records[1].MissingAnswers = 1
	if found := summarize(t, Run{}, records...).Findings; len(found) != 0 {
		t.Errorf("one turn in 100 gives %v", found)
	}
	for i := range 30 {
		records[i].MissingAnswers = 2
	}
	found := summarize(t, Run{}, records...).Findings
	if len(found) != 1 || found[0].Code != "answers_missing" || !strings.Contains(found[0].Message, "30 of 100") {
		t.Errorf("got %v, want answers_missing in 30 of 100 turns", found)
	}
}
