package rows

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func TestObjectsSplitAcrossReads(t *testing.T) {
	var lines []int
	text := "\ufeff[\n{\"a\": \"\\\\\\\"}\",\n \"b\": [{}]},\n\n{}]"
	err := eachObject(iotest.OneByteReader(strings.NewReader(text)), func(r Record) error {
		lines = append(lines, r.Line)
		return nil
	})
	if err != nil || !slices.Equal(lines, []int{2, 5}) {
		t.Errorf("lines %v, error %v", lines, err)
	}
}

func TestDateSpellings(t *testing.T) {
	want := time.Date(2026, time.January, 31, 9, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2026-01-31T09:00:00Z", "2026-01-31t09:00:00z", "2026-01-31 09:00:00.000 UTC", "2026/01/31 9:00:00", "2026-01-31 09:00",
		"2026-01-31 10:00:00+01", "2026-01-31T10:00:00+0100", "2026-01-31 03:30:00 -05:30", "2026-01-31 10:00:00 +0100 CET", "2026-01-31 09:00:00,000",
	} {
		if got, ok := parseDate(text); !ok || !got.Equal(want) {
			t.Errorf("%s is read as %v", text, got)
		}
	}
	for _, text := range []string{"01/02/2026 09:00:00", "2026-01-31 09:00:00 CST", "2026-02-30 09:00:00", "09:00:00", ""} {
		if got, ok := parseDate(text); ok {
			t.Errorf("%s is read as %v", text, got)
		}
	}
}
