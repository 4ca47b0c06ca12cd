package fit

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// columns are those of a CSV file. The first three need a value in every row, and the last may be missing.
var columns = [...]string{"sent_s", "prompt_tokens", "output_tokens", "ttft_ms", "latency_ms", "cached_tokens"}

func (r *reader) readCSV(path string, in *bufio.Reader) error {
	rows := csv.NewReader(in)
	rows.FieldsPerRecord = -1
	start, _ := in.Peek(512)
	if i := bytes.IndexAny(start, ",;\t"); i >= 0 {
		rows.Comma = rune(start[i])
	}
	rows.TrimLeadingSpace = rows.Comma != '\t' // It would swallow an empty cell.
	header, _ := rows.Read()
	var places [len(columns)]int
	for i, name := range columns {
		places[i] = slices.IndexFunc(header, func(h string) bool { return strings.EqualFold(strings.TrimSpace(h), name) })
		if places[i] < 0 && name != "cached_tokens" {
			return fmt.Errorf("%s has no column %s; name a run folder, a log of `parley record`, or a CSV file with the header %s",
				path, name, strings.Join(columns[:5], ","))
		}
	}
	var s Series
	for ; !r.full(); r.requests-- {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if strings.TrimSpace(strings.Join(row, "")) == "" {
			continue
		}
		o, err := parseRow(row, places)
		if len(row) > len(header) {
			err = fmt.Errorf("it has %d cells, and the header has %d", len(row), len(header))
		}
		if err != nil {
			line, _ := rows.FieldPos(0)
			return fmt.Errorf("%s:%d: %w; mend or delete that line", path, line, err)
		}
		s = append(s, o)
	}
	if places[5] < 0 {
		r.note("The data does not count cached tokens, so every prompt is taken to have been computed whole.")
	}
	s.sort()
	r.add(s)
	return nil
}

func parseRow(row []string, places [len(columns)]int) (Observation, error) {
	var v [len(columns)]float64
	for i, place := range places {
		cell := ""
		if place >= 0 && place < len(row) {
			cell = strings.TrimSpace(row[place])
		}
		if cell == "" && i >= 3 {
			continue
		}
		const most = 4e9 // Unix time in seconds fits, and in milliseconds does not.
		var err error
		if v[i], err = strconv.ParseFloat(cell, 64); err != nil || !(v[i] >= 0 && v[i] <= most) {
			return Observation{}, fmt.Errorf("%s is %q, not a number from 0 to %g", columns[i], cell, most)
		}
	}
	o := Observation{
		Sent: time.Duration(math.Round(v[0] * 1e9)), Prompt: int(v[1]), Output: int(v[2]),
		TTFT: milliseconds(&v[3]), Latency: milliseconds(&v[4]), Cached: int(v[5]),
	}
	return o, o.check()
}

// milliseconds returns 0 for nil.
func milliseconds(ms *float64) time.Duration {
	if ms == nil {
		return 0
	}
	return time.Duration(math.Round(*ms * 1e6))
}
