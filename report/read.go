package report

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/goccy/go-json"

	"example.com/parley/session"
)

// countLines lets a reader allocate its rows once. It may count one too many.
func countLines(path string) (int, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	lines, buffer := 1, make([]byte, 64<<10)
	for {
		n, err := file.Read(buffer)
		lines += bytes.Count(buffer[:n], []byte{'\n'})
		if errors.Is(err, io.EOF) {
			return lines, nil
		}
		if err != nil {
			return 0, err
		}
	}
}

// readRecords calls visit with each record of a turns.jsonl, which is valid only during the call.
// It leaves out a broken last line, as a kill makes, and then returns true.
func readRecords(path string, visit func(*session.Record)) (cutOff bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	var record session.Record
	var broken error
	for number := 1; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if broken != nil {
			return false, broken
		}
		if err := parseRecord(line, &record); err != nil {
			broken = fmt.Errorf("%s:%d: %w; mend or delete that line", path, number, err)
			continue
		}
		visit(&record)
	}
	return broken != nil, lines.Err()
}

// parseRecord overwrites r with the record on a line, and sets its Sent.
func parseRecord(line []byte, r *session.Record) error {
	*r = session.Record{}
	if err := json.Unmarshal(line, r); err != nil {
		return fmt.Errorf("not a turn's record: %q", err.Error())
	}
	return checkRecord(r)
}

// checkRecord checks the fields that the figures rely on, and sets Sent from SentAt if it is not set.
func checkRecord(r *session.Record) (err error) {
	switch r.Status {
	case session.OK, session.Failed, session.Cancelled, session.Skipped:
	default:
		return fmt.Errorf(`"status" is %q, not ok, failed, cancelled or skipped`, r.Status)
	}
	if r.Turn < 1 || r.Turn > math.MaxInt32 {
		return fmt.Errorf(`"turn" is %d, but turns count from 1`, r.Turn)
	}
	if !r.Sent.IsZero() || r.SentAt == "" && r.Status != session.OK {
		return nil
	}
	if r.Sent, err = time.Parse(time.RFC3339Nano, r.SentAt); err != nil {
		return fmt.Errorf(`"sent_at" is %q, not an RFC 3339 time`, r.SentAt)
	}
	return nil
}
