package dataset

import (
	"fmt"
	"strings"
	"time"
)

// azureReader reads the Azure LLM inference traces: a date and two lengths for each request.
type azureReader struct {
	trace
	first    time.Time     // the first row's date; rows count from it until finish
	earliest time.Duration // from first, so 0 or less
}

func matchesAzure(r record) bool { return r.has("contexttokens", "generatedtokens") }

func newAzureReader(t *table, _ Options) reader {
	return &azureReader{trace: trace{table: t, input: "contexttokens", output: "generatedtokens", time: "timestamp"}}
}

func (a *azureReader) read(rec record) error {
	a.noteUnused(rec)
	r, err := a.lengths(rec)
	if err != nil {
		return err
	}
	v, err := need(rec, a.time)
	if err != nil {
		return err
	}
	date, err := v.date(a.time)
	if err != nil || a.skips(r) {
		return err
	}
	if a.table.rows.len() == 0 {
		a.first = date
	}
	const century = 100 * 365 * 24 * time.Hour
	if r.at = date.Sub(a.first); r.at.Abs() > century {
		return fmt.Errorf("%s is %v, over a century from the first row's; correct the year", a.time, v)
	}
	a.earliest = min(a.earliest, r.at)
	a.table.add(nil, r)
	return nil
}

func (a *azureReader) finish() ([]string, error) {
	for r := range a.table.rows.all() {
		r.at -= a.earliest
	}
	return a.trace.finish()
}

// date reads an ISO date and time, with any fraction. One with no zone is in UTC.
func (v value) date(what string) (time.Time, error) {
	if text, err := v.text(what); err == nil {
		text = strings.Replace(strings.TrimSpace(text), "T", " ", 1)
		text = strings.Replace(text, "/", "-", 2) // year first is never ambiguous
		layout := time.DateTime
		if len(text) > len(layout) && strings.ContainsAny(text[len(layout):], "Z+-") {
			layout = time.DateTime + "Z07:00"
		}
		if date, err := time.Parse(layout, text); err == nil {
			return date, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s is %v; write a date and time such as 2024-05-10 18:15:46.68", what, v)
}
