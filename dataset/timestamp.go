package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"example.com/parley/dataset/internal/rows"
)

// needsTimeUnit reports whether a file in milliseconds that starts at this time would be taken for one in another unit.
func needsTimeUnit(earliest time.Duration) bool {
	u, ok := rows.UnixUnit(earliest.Milliseconds())
	return ok && u != rows.Milliseconds
}

// Every format reads its timestamps by the rule in this file. A timestamp is a date or a number. The unit of the
// numbers is the one given, else the one in which the earliest is a Unix time of this century, else the format's own.

// timestamps collects the timestamps of a file, since their unit is known only after the last.
// Until then a row holds the placeholder that read returned.
type timestamps struct {
	given    rows.TimeUnit // by the user
	declared rows.TimeUnit // by the file, in parley.time_unit
	fallback rows.TimeUnit // by the format

	all              chunked[rows.Timestamp]
	earliest, latest rows.Timestamp
	dates, fractions bool

	unit rows.TimeUnit // set by chooseUnit
}

func newTimestamps(o Options, usual rows.TimeUnit) timestamps {
	given, _ := rows.TimeUnitNamed(o.TimeUnit) // Options.check has refused any other name
	return timestamps{given: given, fallback: usual}
}

// read takes the timestamp v, and returns a placeholder for it.
func (t *timestamps) read(v rows.Value, what string, line int) (time.Duration, error) {
	stamp, isDate, err := v.Timestamp(what)
	if err != nil {
		return unset, err
	}
	stamp.Line = int32(line)
	switch {
	case t.all.len() == 0:
		t.earliest, t.latest, t.dates = stamp, stamp, isDate
	case isDate != t.dates:
		return unset, v.Errorf("%s is %v, so the file has both dates and numbers; write all its times in one way", what, v)
	case stamp.Before(t.earliest):
		t.earliest = stamp
	case t.latest.Before(stamp):
		t.latest = stamp
	}
	t.fractions = t.fractions || stamp.Billionths != 0
	return time.Duration(t.all.push(stamp)), nil
}

// require is read for a key that every request has.
func (t *timestamps) require(r rows.Record, key string) (time.Duration, error) {
	v, err := r.Require(key)
	if err != nil {
		return unset, err
	}
	return t.read(v, key, r.Line)
}

// at returns the time of a placeholder, after chooseUnit. A date counts from 1970.
func (t *timestamps) at(placeholder time.Duration) time.Duration {
	return t.all.at(int32(placeholder)).In(t.unit)
}

// chooseUnit follows the last read.
func (t *timestamps) chooseUnit() (notes []string, err error) {
	if t.all.len() == 0 {
		return nil, nil
	}
	unix, isUnix := rows.UnixUnit(t.earliest.Whole)
	switch t.unit = cmp.Or(t.given, t.declared); {
	case t.dates:
		if t.unit = rows.Seconds; t.given != (rows.TimeUnit{}) {
			notes = append(notes, "--time-unit has no effect: the timestamps are dates")
		}
	case t.unit != rows.TimeUnit{}:
	case isUnix:
		t.unit = unix
		notes = append(notes, fmt.Sprintf("the timestamps are read as Unix %s, from %s UTC; if they are not, give --time-unit",
			unix.Plural, time.Unix(0, int64(t.earliest.In(unix))).UTC().Format(time.DateTime)))
	case t.fallback == rows.TimeUnit{}:
		return nil, rows.AtLine(int(t.earliest.Line), fmt.Errorf(
			"timestamp is %d, which is neither a date nor a Unix time; write a date such as %s, or give --time-unit", t.earliest.Whole, rows.ExampleDate))
	default:
		t.unit = t.fallback
	}
	if most := int64(rows.MaxMillis * time.Millisecond / t.unit.Length); t.latest.Whole > most {
		return nil, rows.AtLine(int(t.latest.Line), fmt.Errorf("timestamp is too large (%d) for %s; "+
			"write all times in one unit, and name it with --time-unit", t.latest.Whole, t.unit.Plural))
	}
	return append(notes, t.warnOfSeconds()...), nil
}

// warnOfSeconds finds timestamps that were taken for milliseconds by default, and look like seconds from 0.
func (t *timestamps) warnOfSeconds() []string {
	const mostPerSecond = 1000
	_, isUnix := rows.UnixUnit(t.earliest.Whole)
	if isUnix || !t.fractions || t.unit != rows.Milliseconds || cmp.Or(t.given, t.declared) == rows.Milliseconds {
		return nil
	}
	span := t.latest.In(rows.Milliseconds) - t.earliest.In(rows.Milliseconds)
	if span == 0 || float64(t.all.len())/span.Seconds() <= mostPerSecond {
		return nil
	}
	return []string{fmt.Sprintf("Warning: as milliseconds, the timestamps put %d requests into %v, over 1,000 a second. "+
		"If they are seconds, give --time-unit s; if not, --time-unit ms.", t.all.len(), span)}
}

// resolve replaces the placeholder of each row with its time. Dates count from the earliest.
func (t *timestamps) resolve(turns *chunked[row]) (notes []string, err error) {
	if notes, err = t.chooseUnit(); err != nil || t.all.len() == 0 {
		return nil, err
	}
	var origin time.Duration
	if t.dates {
		origin = t.earliest.In(t.unit)
		if t.latest.Whole-t.earliest.Whole > rows.MaxMillis/1000 {
			return nil, rows.AtLine(int(t.earliest.Line), errors.New("timestamp is centuries before the latest; correct the year"))
		}
	}
	for r := range turns.all() {
		if r.at != unset {
			r.at = t.at(r.at) - origin
		}
	}
	return notes, nil
}

// earliestTime returns the least time of turns, or unset.
func earliestTime(turns *chunked[row]) time.Duration {
	earliest := unset
	for r := range turns.all() {
		if r.at != unset && (earliest == unset || r.at < earliest) {
			earliest = r.at
		}
	}
	return earliest
}
