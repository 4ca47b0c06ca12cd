package dataset

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// timedFormats gives for each format a row with a hole for its timestamp. Each %d is the row's number.
var timedFormats = map[string]string{
	"native":         `{"timestamp":%[2]s,"input_length":%[1]d}`,
	"mooncake":       `{"timestamp":%[2]s,"hash_ids":[%[1]d]}`,
	"mooncake_trace": `{"timestamp":%[2]s,"messages":[{"role":"user","content":"%[1]d"}]}`,
	"multi_turn":     `{"turns":[{"timestamp":%[2]s,"input_length":%[1]d}]}`,
	"azure":          `{"TIMESTAMP":%[2]s,"ContextTokens":%[1]d,"GeneratedTokens":1}`,
	"burstgpt":       `{"Timestamp":%[2]s,"Request tokens":%[1]d,"Response tokens":1}`,
	"bailian":        `{"chat_id":%[1]d,"parent_chat_id":-1,"timestamp":%[2]s,"input_length":1,"output_length":1,"hash_ids":[1]}`,
	"weka":           `{"block_size":4,"requests":[{"t":%[2]s,"in":%[1]d,"out":1}]}`,
}

func timedFile(format string, stamps ...string) (text string) {
	for i, stamp := range stamps {
		text += fmt.Sprintf(timedFormats[format], i+1, stamp) + "\n"
	}
	return text
}

// spanOf returns the time from the first start to the last.
func spanOf(src Source) time.Duration {
	var starts []time.Duration
	for _, s := range all(src) {
		starts = append(starts, *s.Turns[0].At)
	}
	return slices.Max(starts) - slices.Min(starts)
}

func wantNote(t *testing.T, file *File, part string) {
	t.Helper()
	if !strings.Contains(strings.Join(file.Notes, "\n"), part) {
		t.Errorf("notes %q lack %q", file.Notes, part)
	}
}

// wantReadBack checks that what convert would write reads the same with no options.
func wantReadBack(t *testing.T, text string, o Options) {
	t.Helper()
	o.KeepRows = true
	file := mustOpenChat(t, text, o)
	wantSessions(t, mustOpenChat(t, mustWrite(t, file), Options{}), all(file))
}

func TestTimestampsInEveryFormat(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		first, second, unit string
		span                time.Duration
		note                string
	}{
		{"1700000000.0", "1700000004.5", "", 4500 * time.Millisecond, "Unix seconds, from 2023-11-14 22:13:20 UTC"},
		{"1700000000.000000001", "1700000000.000000003", "", 2, "Unix seconds"},
		{"1700000004500", `"1700000000000"`, "", 4500 * time.Millisecond, "Unix milliseconds"},
		{"1700000000000001", "1.700000000000004e+15", "", 3 * time.Microsecond, "Unix microseconds"},
		{"1700000000000000001", "1700000000000000008", "", 7, "Unix nanoseconds"},
		{`"2026-01-31T09:00:00Z"`, `"2026-01-31 09:01:00 UTC"`, "", time.Minute, ""},
		{`"2026-01-31 09:00:00"`, `"2026-01-31 09:01:00"`, "us", time.Minute, "--time-unit has no effect"},
		{"0.25", "1.1", "s", 850 * time.Millisecond, ""},
		{"5", "1005", "us", time.Millisecond, ""},
		{"5", "12", "ns", 7, ""},
		{"1700000000", "1700000004", "ms", 4 * time.Millisecond, ""},
		{"1700000", "1700004", "s", 4 * time.Second, ""}, // in milliseconds these look like Unix seconds
	} {
		for format := range timedFormats {
			t.Run(format+" "+c.first, func(t *testing.T) {
				text, o := timedFile(format, c.first, c.second), Options{TimeUnit: c.unit}
				file := mustOpenChat(t, text, o)
				if got := spanOf(file); file.Format != format || got != c.span {
					t.Errorf("read as %s with a span of %v, want %v", file.Format, got, c.span)
				}
				wantNote(t, file, c.note)
				wantReadBack(t, text, o)
			})
		}
	}
}

func TestTheEarliestTimestampChoosesTheUnit(t *testing.T) {
	file := mustOpenChat(t, timedFile("native", "1700000000", "0"), Options{})
	if got := spanOf(file); got != 1700000*time.Second || len(file.Notes) > 0 {
		t.Errorf("a span of %v, with notes %q", got, file.Notes)
	}
	if text := mustWrite(t, file); strings.Contains(text, "time_unit") {
		t.Errorf("a file that starts at 0 needs no unit:\n%s", text)
	}
}

func TestAFileMayNameItsUnit(t *testing.T) {
	const text = `{"timestamp":1,"input_length":1} {"timestamp":3,"parley":{"time_unit":"s"}}`
	for unit, want := range map[string]time.Duration{"": 2 * time.Second, "us": 2 * time.Microsecond} {
		if got := spanOf(mustOpenChat(t, text, Options{TimeUnit: unit})); got != want {
			t.Errorf("with %q the span is %v, want %v", unit, got, want)
		}
		wantReadBack(t, text, Options{TimeUnit: unit})
	}
}

func TestATraceConvertedWithNoUnitKeepsItsTimes(t *testing.T) {
	const row = `{"session_id":"%[1]d","timestamp":%[1]d,"input_length":5,"output_length":1,"parley":{"reset":true}}` + "\n"
	for second, want := range map[int]time.Duration{1728004000: 4 * time.Second, 1728000007: 7 * time.Second} {
		if got := spanOf(mustOpenChat(t, fmt.Sprintf(row, 1728000000)+fmt.Sprintf(row, second), Options{})); got != want {
			t.Errorf("to %d the span is %v, want %v", second, got, want)
		}
	}
}

func TestSecondsFromZeroAreWarnedOf(t *testing.T) {
	for _, c := range []struct {
		format, unit, stamps string
		warns                bool
	}{
		{"native", "", "0.25 1.1 1.9", true},
		{"mooncake", "", "0 0.5 1", true},
		{"native", "ms", "0.25 1.1 1.9", false},
		{"native", "", "0.25 110.5 190", false},
		{"native", "", "0 0 1", false},
		{"native", "", "0.5 0.5", false},
		{"native", "", "1700000000000.1 1700000000000.2", false},
		{"burstgpt", "", "0.0001 0.0002", false},
	} {
		file := mustOpenChat(t, timedFile(c.format, strings.Fields(c.stamps)...), Options{TimeUnit: c.unit})
		if warns := strings.Contains(strings.Join(file.Notes, "\n"), "give --time-unit s"); warns != c.warns {
			t.Errorf("%+v: notes %q", c, file.Notes)
		}
	}
}

func TestTimestampFaults(t *testing.T) {
	for text, want := range map[string]string{
		timedFile("native", "1700000000", "1700000000000"):           ":2: timestamp is too large (1700000000000) for seconds",
		timedFile("native", "5", `"2026-01-31"`):                     ":2: timestamp is \"2026-01-31\", so the file has both dates and numbers",
		timedFile("native", "1.70016E+12"):                           ":1: timestamp is 1.70016E+12, which seems to have lost digits",
		timedFile("native", `"0001-01-01T00:00:00Z"`):                "correct the year",
		timedFile("native", `"2226-01-01"`, `"1726-01-01"`):          ":2: timestamp is centuries before the latest",
		timedFile("azure", "45246.76"):                               ":1: timestamp is 45246, which is neither a date nor a Unix time",
		timedFile("weka", "1e13"):                                    ":1: timestamp is too large",
		`{"parley":{"time_unit":"h"}}`:                               `:1: parley.time_unit is "h"`,
		`{"parley":{"time_unit":"s"}} {"parley":{"time_unit":"ms"}}`: ":1: parley.time_unit is ms, but was s before",
	} {
		if _, err := openChat(t, text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestBurstGPTThinkTimeWithUnixMilliseconds(t *testing.T) {
	file := mustOpenChat(t, burstHead+"1700000000000,s,1.5,5,1\n1700000004000,s,1,9,1\n", Options{})
	if got := *file.At(0).Turns[1].Think; got != 2500*time.Millisecond {
		t.Errorf("the think time is %v", got)
	}
}
