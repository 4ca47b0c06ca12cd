package rows

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// TimeUnit is a unit of timestamps. The zero value is no unit.
type TimeUnit struct {
	Name, Plural string
	Length       time.Duration
}

var (
	Seconds      = TimeUnit{"s", "seconds", time.Second}
	Milliseconds = TimeUnit{"ms", "milliseconds", time.Millisecond}
	timeUnits    = []TimeUnit{Seconds, Milliseconds, {"us", "microseconds", time.Microsecond}, {"ns", "nanoseconds", time.Nanosecond}}
)

// TimeUnitNamed returns the unit called s, ms, us or ns.
func TimeUnitNamed(name string) (TimeUnit, bool) {
	for _, u := range timeUnits {
		if u.Name == name {
			return u, true
		}
	}
	return TimeUnit{}, false
}

// UnixUnit returns the unit in which n is a Unix time in the years 2000 to 2099, if there is one.
func UnixUnit(n int64) (TimeUnit, bool) {
	const year2000, year2100 = 946_684_800, 4_102_444_800
	for _, u := range timeUnits {
		if s := n / int64(time.Second/u.Length); year2000 <= s && s < year2100 {
			return u, true
		}
	}
	return TimeUnit{}, false
}

// Timestamp is a number of a unit that is not yet known. A float64 has too few digits for it.
type Timestamp struct {
	Whole      int64
	Billionths int32
	Line       int32
}

func (a Timestamp) Before(b Timestamp) bool {
	return a.Whole < b.Whole || a.Whole == b.Whole && a.Billionths < b.Billionths
}

// In returns a as a number of u, to the nanosecond.
func (a Timestamp) In(u TimeUnit) time.Duration {
	return time.Duration(a.Whole)*u.Length + (time.Duration(a.Billionths)*u.Length+time.Second/2)/time.Second
}

// ExampleDate shows in error messages how to write a date.
const ExampleDate = "2026-01-31 09:00:00"

// Timestamp reads a number, or a date as Unix seconds.
func (v Value) Timestamp(what string) (stamp Timestamp, isDate bool, err error) {
	if v = v.Unquoted(); v.IsString() && !ambiguousNumber.MatchString(v.Plain()) {
		date, ok := parseDate(v.Plain())
		switch {
		case !ok:
			return stamp, false, v.Errorf("%s is %v; write a plain number, or a date such as %s", what, v, ExampleDate)
		case date.Unix() < -MaxMillis/1000 || date.Unix() > MaxMillis/1000:
			return stamp, false, v.Errorf("%s is %v, which is centuries away; correct the year", what, v)
		}
		return Timestamp{Whole: date.Unix(), Billionths: int32(date.Nanosecond())}, true, nil
	}
	x, err := v.Number(what, "time units", MaxMillis*1e6)
	if err != nil {
		return stamp, false, err
	}
	digits := string(v)
	if bytes.ContainsAny(v, "eE") {
		if _, isUnix := UnixUnit(int64(x)); isUnix && bytes.Contains(v, []byte("E+")) && len(v) <= len("1.23456E+12") {
			return stamp, false, v.Errorf("%s is %v, which seems to have lost digits in a spreadsheet; save times as text", what, v)
		}
		digits = strconv.FormatFloat(x, 'f', -1, 64)
	}
	point := strings.IndexByte(digits, '.')
	if point >= 0 {
		fraction, _ := strconv.ParseFloat(digits[point:], 64) // Number has checked the digits and the range
		stamp.Billionths, digits = int32(math.Round(fraction*1e9)), digits[:point]
	}
	stamp.Whole, _ = strconv.ParseInt(digits, 10, 64)
	return stamp, false, nil
}

// IsTimestamp reports whether v is a number or a date.
func (v Value) IsTimestamp() bool {
	_, _, err := v.Timestamp("")
	return err == nil || v.Unquoted().IsNumber()
}

// dateLayouts are tried in order. Each also reads a fraction after its seconds.
var dateLayouts = []string{
	time.DateTime, time.DateTime + "Z07:00", time.DateTime + "Z0700", time.DateTime + "Z07",
	"2006-01-02 15:04", "2006-01-02 15:04Z07:00", time.DateOnly,
}

// zoneSuffix matches the zone that follows a space: "UTC", "+01:00", or Go's "+0100 CET".
var zoneSuffix = regexp.MustCompile(` (?:UTC|GMT|Z|([+-][\d:]+)(?: [A-Z]+)?)$`)

// parseDate reads an ISO date and time, as programs and databases write it. One with no zone is in UTC.
// Other names of zones are refused, as they are ambiguous.
func parseDate(text string) (time.Time, bool) {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), "/", "-", 2) // year first is never ambiguous
	if day := len(time.DateOnly); len(text) > day && text[day] == 'T' {
		text = text[:day] + " " + text[day+1:]
	}
	if strings.Count(text, " ") > 1 {
		text = zoneSuffix.ReplaceAllString(text, "$1")
	}
	for _, layout := range dateLayouts {
		if date, err := time.Parse(layout, text); err == nil {
			return date, true
		}
	}
	return time.Time{}, false
}
