package main

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
)

// turn is what the benchmarks read of a line of turns.jsonl.
type turn struct {
	RequestID    string  `json:"request_id"`
	Status       string  `json:"status"`
	Turn         int     `json:"turn"`
	OutputTokens int     `json:"output_tokens"`
	TTFTMS       float64 `json:"ttft_ms"`
	LagMS        float64 `json:"lag_ms"`
}

// parleyTrial is a trial of Parley, with its records compared with the server's log.
type parleyTrial struct {
	*trial
	bad        int       // turns that are missing, not ok, or have the wrong token count
	ttftErrors []float64 // milliseconds, either way
	laterLags  []float64 // lag_ms after turn 1
	overloaded string    // the message of client_overloaded, if it was raised
}

func (d *driver) tryParley(l load) (*parleyTrial, error) { return d.tryParleyAs(d.parley(), l) }

func (d *driver) tryParleyAs(parley client, l load) (*parleyTrial, error) {
	t, err := d.try(parley, l)
	if err != nil {
		return nil, err
	}
	note("%d turns: %v", l.requests(), t)
	found, _ := filepath.Glob(filepath.Join(t.dir, "*", "turns.jsonl"))
	if len(found) != 1 {
		return nil, fmt.Errorf("parley left %d run folders, not one", len(found))
	}
	a := &parleyTrial{trial: t, bad: l.requests()}
	if err := a.readTurns(found[0]); err != nil {
		return nil, err
	}
	return a, a.readFindings()
}

func (a *parleyTrial) readTurns(path string) error {
	trueMS := map[string]float64{}
	err := eachLine(a.logPath(), func(s logEntry) { trueMS[s.ID] = s.ttftMS() })
	if err != nil {
		return err
	}
	return eachLine(path, func(t turn) {
		truth, logged := trueMS[t.RequestID]
		if !logged || t.Status != "ok" || t.OutputTokens != a.load.Out {
			return
		}
		a.bad--
		a.ttftErrors = append(a.ttftErrors, math.Abs(t.TTFTMS-truth))
		if t.Turn > 1 {
			a.laterLags = append(a.laterLags, t.LagMS)
		}
	})
}

func (a *parleyTrial) readFindings() error {
	var summary struct {
		Findings []struct{ Code, Message string }
	}
	if err := readReport(&summary, a.dir, "*/summary.json"); err != nil {
		return err
	}
	for _, f := range summary.Findings {
		if f.Code == "client_overloaded" {
			a.overloaded = f.Message
			note("client_overloaded: %s", f.Message)
		}
	}
	return nil
}

// percentile takes the nearest rank. It is NaN, which meets no target, if there are no values.
func percentile(values []float64, p float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(values))[int(math.Ceil(p*float64(len(values))/100))-1]
}

func spread(values []float64) string {
	return fmt.Sprintf("p50 %.3f, p90 %.3f, p99 %.3f, max %.3f",
		percentile(values, 50), percentile(values, 90), percentile(values, 99), percentile(values, 100))
}
