package report

import (
	"fmt"
	"strings"
	"testing"

	"example.com/parley/session"
)

func TestFindings(t *testing.T) {
	type record = session.Record
	embedded := Run{Tokenizer: "embedded"}
	estimate := func(r *record) { r.TokenSource = session.CountedByTokenizer }
	for name, c := range map[string]struct {
		run        Run
		change     func(*record)
		code, says string
	}{
		"healthy":           {embedded, func(r *record) { r.LagMS, r.ReadLagMS, r.WaitMS = new(2.0), new(1.0), new(0.0) }, "", ""},
		"simulated":         {Run{Simulated: true}, func(*record) {}, "simulated", "simulator"},
		"short":             {Run{}, func(r *record) { r.OutputTokens = new(3) }, "short_outputs", "3.0 tokens of the 10.0"},
		"capped":            {Run{}, func(r *record) { r.OutputTokens, r.Capped = new(3), true }, "", ""},
		"estimated":         {embedded, estimate, "estimated_tokens", "20 of 20"},
		"pictures":          {Run{}, func(r *record) { r.PicturesUncounted = true }, "pictures_uncounted", "20 of 20"},
		"own tokenizer":     {Run{Tokenizer: "gpt2"}, estimate, "", ""},
		"truncated":         {Run{}, func(r *record) { r.Truncated = r.Turn > 6 }, "prompt_truncated", "from turn 7"},
		"backlog":           {Run{}, func(r *record) { r.WaitMS = new(900.0) }, "backlog", "900 ms"},
		"late sends":        {Run{}, func(r *record) { r.LagMS = new(40.0) }, "client_overloaded", "only the schedule"},
		"late reads":        {Run{}, func(r *record) { r.ReadLagMS = new(40.0) }, "client_overloaded", "kept the timings true"},
		"merged reads":      {Run{}, func(r *record) { r.ReadLagMS, r.StampsMerged = new(40.0), true }, "client_overloaded", "timings suffered"},
		"merged in time":    {Run{}, func(r *record) { r.ReadLagMS, r.StampsMerged = new(1.0), true }, "", ""},
		"backlog at a rate": {Run{Load: Load{Rate: 2.5, Concurrency: 4}}, func(r *record) { r.Turn, r.WaitMS = 1, new(900.0) }, "backlog", "--session-rate from 2.5"},
		"never started":     {Run{Queued: 19}, func(*record) {}, "backlog", "19 sessions were still waiting"},
		"late warm-up":      {Run{}, func(r *record) { r.WaitMS, r.LagMS, r.Warmup = new(900.0), new(40.0), true }, "", ""},
		"failures with a cure": {Run{}, func(r *record) {
			r.Status, r.Error = session.Failed, &session.Failure{Kind: session.KindServerError, Message: "busy"}
			if r.Turn > 1 {
				r.Error.Message = "add --no-force-output-length"
			}
		}, "failures", `19 × server_error, "add --no-force-output-length"; 1 × server_error, "busy"`},
		"failures": {Run{}, func(r *record) {
			r.Status = session.Failed
			r.Error = &session.Failure{Kind: session.KindHTTP, HTTPStatus: 400 + min(r.Turn, 9), Message: fmt.Sprint("no\x1b", r.Turn)}
		}, "failures", `12 × http (status 409), "no\x1b9"; 1 × http (status 401), "no\x1b1"; 1 × http (status 402), "no\x1b2"; 6 of other`},
	} {
		t.Run(name, func(t *testing.T) {
			records := randomTurns(20)
			for i := range records {
				c.change(&records[i])
			}
			var codes, messages string
			for _, f := range summarize(t, c.run, records...).Findings {
				codes, messages = codes+f.Code, messages+f.Message
			}
			if codes != c.code || !strings.Contains(messages, c.says) {
				t.Errorf("got %q: %s\nwant %q: …%s…", codes, messages, c.code, c.says)
			}
		})
	}
}
