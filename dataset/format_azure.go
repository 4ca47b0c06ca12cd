package dataset

import "example.com/parley/dataset/internal/rows"

// azureReader reads the Azure LLM inference traces: a date and two lengths for each request.
type azureReader struct{ trace }

func matchesAzure(r rows.Record) bool { return r.Has("contexttokens", "generatedtokens") }

func newAzureReader(t *table, o Options) reader {
	// The format has no unit of its own: a small number may as well be a spreadsheet's count of days.
	times := newTimestamps(o, rows.TimeUnit{})
	return &azureReader{trace{table: t, input: "contexttokens", output: "generatedtokens", time: "timestamp", times: times}}
}

func (a *azureReader) read(rec rows.Record) error {
	a.noteUnused(rec)
	r, err := a.request(rec)
	if err == nil && !a.skipIfFailed(r) {
		a.table.add(nil, r)
	}
	return err
}

func (a *azureReader) finish() ([]string, error) {
	notes, err := a.times.resolve(&a.table.rows)
	if err != nil {
		return nil, err
	}
	earliest := earliestTime(&a.table.rows)
	for r := range a.table.rows.all() {
		r.at -= earliest
	}
	return a.trace.finish(notes)
}
