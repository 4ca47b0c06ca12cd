package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Every format reads its timestamps by the rule in this file. A timestamp is a date or a number. The unit of the
// numbers is the one given, else the one in which the earliest is a Unix time of this century, else the format's own.

// timeUnit is a unit of timestamps. The zero value is no unit.
type timeUnit struct {
	name, plural string
	length       time.Duration
}

var (
	inSeconds = timeUnit{"s", "seconds", time.Second}
	inMillis  = timeUnit{"ms", "milliseconds", time.Millisecond}
	timeUnits = []timeUnit{inSeconds, inMillis, {"us", "microseconds", time.Microsecond}, {"ns", "nanoseconds", time.Nanosecond}}
)

func timeUnitNamed(name string) (timeUnit, bool) {
	for _, u := range timeUnits {
		if u.name == name {
			return u, true
		}
	}
	return timeUnit{}, false
}

// unixUnit returns the unit in which n is a Unix time in the years 2000 to 2099, if there is one.
func unixUnit(n int64) (timeUnit, bool) {
	const year2000, year2100 = 946_684_800, 4_102_444_800
	for _, u := range timeUnits {
		if s := n / int64(time.Second/u.length); year2000 <= s && s < year2100 {
			return u, true
		}
	}
	return timeUnit{}, false
}

// needsTimeUnit reports whether a file in milliseconds that starts at this time would be taken for one in another unit.
func needsTimeUnit(earliest time.Duration) bool {
	u, ok := unixUnit(earliest.Milliseconds())
	return ok && u != inMillis
}

// timestamp is a number of a unit that is not yet known. A float64 has too few digits for it.
type timestamp struct {
	whole      int64
	billionths int32
	line       int32
}

func (a timestamp) before(b timestamp) bool {
	return a.whole < b.whole || a.whole == b.whole && a.billionths < b.billionths
}

func (a timestamp) in(u timeUnit) time.Duration {
	return time.Duration(a.whole)*u.length + (time.Duration(a.billionths)*u.length+time.Second/2)/time.Second
}

// timestamps collects the timestamps of a file, since their unit is known only after the last.
// Until then a row holds the placeholder that read returned.
type timestamps struct {
	given timeUnit // by the user
	own   timeUnit // by the file, in parley.time_unit
	usual timeUnit // by the format

	all              chunked[timestamp]
	earliest, latest timestamp
	dates, fractions bool

	unit timeUnit // set by chooseUnit
}

func newTimestamps(o Options, usual timeUnit) timestamps {
	given, _ := timeUnitNamed(o.TimeUnit) // checkTraceOptions has refused any other name
	return timestamps{given: given, usual: usual}
}

// read takes the timestamp v, and returns a placeholder for it.
func (t *timestamps) read(v value, what string, line int) (time.Duration, error) {
	stamp, isDate, err := v.timestamp(what)
	if err != nil {
		return unset, err
	}
	stamp.line = int32(line)
	switch {
	case t.all.len() == 0:
		t.earliest, t.latest, t.dates = stamp, stamp, isDate
	case isDate != t.dates:
		return unset, v.faultf("%s is %v, so the file has both dates and numbers; write all its times in one way", what, v)
	case stamp.before(t.earliest):
		t.earliest = stamp
	case t.latest.before(stamp):
		t.latest = stamp
	}
	t.fractions = t.fractions || stamp.billionths != 0
	return time.Duration(t.all.push(stamp)), nil
}

// need is read for a key that every request has.
func (t *timestamps) need(r record, key string) (time.Duration, error) {
	v, err := need(r, key)
	if err != nil {
		return unset, err
	}
	return t.read(v, key, r.line)
}

// at returns the time of a placeholder, after chooseUnit. A date counts from 1970.
func (t *timestamps) at(placeholder time.Duration) time.Duration {
	return t.all.at(int32(placeholder)).in(t.unit)
}

// chooseUnit follows the last read.
func (t *timestamps) chooseUnit() (notes []string, err error) {
	if t.all.len() == 0 {
		return nil, nil
	}
	unix, isUnix := unixUnit(t.earliest.whole)
	switch t.unit = cmp.Or(t.given, t.own); {
	case t.dates:
		if t.unit = inSeconds; t.given != (timeUnit{}) {
			notes = append(notes, "--time-unit has no effect: the timestamps are dates")
		}
	case t.unit != timeUnit{}:
	case isUnix:
		t.unit = unix
		notes = append(notes, fmt.Sprintf("the timestamps are read as Unix %s, from %s UTC; if they are not, give --time-unit",
			unix.plural, time.Unix(0, int64(t.earliest.in(unix))).UTC().Format(time.DateTime)))
	case t.usual == timeUnit{}:
		return nil, lineError{int(t.earliest.line), fmt.Errorf(
			"timestamp is %d, which is neither a date nor a Unix time; write a date such as %s, or give --time-unit", t.earliest.whole, exampleDate)}
	default:
		t.unit = t.usual
	}
	if most := int64(maxMillis * time.Millisecond / t.unit.length); t.latest.whole > most {
		return nil, lineError{int(t.latest.line), fmt.Errorf("timestamp is too large (%d) for %s; "+
			"write all times in one unit, and name it with --time-unit", t.latest.whole, t.unit.plural)}
	}
	return append(notes, t.warnOfSeconds()...), nil
}

// warnOfSeconds finds timestamps that were taken for milliseconds by default, and look like seconds from 0.
func (t *timestamps) warnOfSeconds() []string {
	const mostPerSecond = 1000
	_, isUnix := unixUnit(t.earliest.whole)
	if isUnix || !t.fractions || t.unit != inMillis || cmp.Or(t.given, t.own) == inMillis {
		return nil
	}
	span := t.latest.in(inMillis) - t.earliest.in(inMillis)
	if span == 0 || float64(t.all.len())/span.Seconds() <= mostPerSecond {
		return nil
	}
	return []string{fmt.Sprintf("Warning: as milliseconds, the timestamps put %d requests into %v, over 1,000 a second. "+
		"If they are seconds, give --time-unit s; if not, --time-unit ms.", t.all.len(), span)}
}

// resolve replaces the placeholder of each row with its time. Dates count from the earliest.
func (t *timestamps) resolve(rows *chunked[row]) (notes []string, err error) {
	if notes, err = t.chooseUnit(); err != nil {
		return nil, err
	}
	var origin time.Duration
	if t.dates {
		origin = t.earliest.in(t.unit)
		if t.latest.whole-t.earliest.whole > maxMillis/1000 {
			return nil, lineError{int(t.earliest.line), errors.New("timestamp is centuries before the latest; correct the year")}
		}
	}
	for r := range rows.all() {
		if r.at != unset {
			r.at = t.at(r.at) - origin
		}
	}
	return notes, nil
}

// earliestTime returns the least time of rows, or unset.
func earliestTime(rows *chunked[row]) time.Duration {
	earliest := unset
	for r := range rows.all() {
		if r.at != unset && (earliest == unset || r.at < earliest) {
			earliest = r.at
		}
	}
	return earliest
}

const exampleDate = "2026-01-31 09:00:00"

// timestamp reads a number, or a date as Unix seconds.
func (v value) timestamp(what string) (stamp timestamp, isDate bool, err error) {
	if v = v.unquoted(); v.isString() && !twoWays.MatchString(v.plain()) {
		date, ok := parseDate(v.plain())
		switch {
		case !ok:
			return stamp, false, v.faultf("%s is %v; write a plain number, or a date such as %s", what, v, exampleDate)
		case date.Unix() < -maxMillis/1000 || date.Unix() > maxMillis/1000:
			return stamp, false, v.faultf("%s is %v, which is centuries away; correct the year", what, v)
		}
		return timestamp{whole: date.Unix(), billionths: int32(date.Nanosecond())}, true, nil
	}
	x, err := v.amount(what, "time units", maxMillis*1e6)
	if err != nil {
		return stamp, false, err
	}
	digits := string(v)
	if bytes.ContainsAny(v, "eE") {
		if _, isUnix := unixUnit(int64(x)); isUnix && bytes.Contains(v, []byte("E+")) && len(v) <= len("1.23456E+12") {
			return stamp, false, v.faultf("%s is %v, which seems to have lost digits in a spreadsheet; save times as text", what, v)
		}
		digits = strconv.FormatFloat(x, 'f', -1, 64)
	}
	point := strings.IndexByte(digits, '.')
	if point >= 0 {
		fraction, _ := strconv.ParseFloat(digits[point:], 64) // amount has checked the digits and the range
		stamp.billionths, digits = int32(math.Round(fraction*1e9)), digits[:point]
	}
	stamp.whole, _ = strconv.ParseInt(digits, 10, 64)
	return stamp, false, nil
}

// isTimestamp reports whether v is a number or a date.
func (v value) isTimestamp() bool {
	_, _, err := v.timestamp("")
	return err == nil || v.unquoted().isNumber()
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
