package dataset

import (
	"example.com/parley/dataset/internal/calls"
	"example.com/parley/dataset/internal/rows"
)

// logFormats returns a format for each kind of log that package calls decodes.
func logFormats() (list []format) {
	for _, f := range calls.Formats {
		list = append(list, format{f.Name, f.About, f.Matches, func(t *table, o Options) reader { return newLogReader(t, o, f.New()) }})
	}
	return list
}

// logReader reads a log of requests, and infers its sessions after the last.
type logReader struct {
	table   *table
	options Options
	decoder calls.Decoder
	log     calls.Log
}

func newLogReader(t *table, o Options, d calls.Decoder) reader {
	return &logReader{table: t, options: o, decoder: d}
}

func (l *logReader) read(r rows.Record) error { return l.decoder.Decode(r, &l.log) }

func (l *logReader) finish() ([]string, error) { return l.decoder.Finish(&l.log) }
