package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/parley/session"
)

// Limit is a bound that a good turn keeps, in its metric's unit. A value equal to it passes.
type Limit struct {
	Metric string  `json:"metric"`
	Value  float64 `json:"value"`
}

// limitable holds the metrics that take a Limit.
var limitable = []string{
	TimeToFirstToken, TimeToSecondToken, InterTokenLatency, RequestLatency, ThroughputPerUser, MaxGap, UserWait,
}

// ParseLimit reads name:number.
func ParseLimit(text string) (Limit, error) {
	name, number, _ := strings.Cut(text, ":")
	if !slices.Contains(limitable, name) {
		return Limit{}, fmt.Errorf("%q is not name:number with one of these names: %s", text, strings.Join(limitable, ", "))
	}
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || !(value >= 0) || math.IsInf(value, 0) {
		return Limit{}, fmt.Errorf("%q needs a plain number of %s, 0 or more, as in %s:50", text, Definition(name).Unit, name)
	}
	return Limit{name, value}, nil
}

// String is the form that ParseLimit reads.
func (l Limit) String() string { return l.Metric + ":" + strconv.FormatFloat(l.Value, 'f', -1, 64) }

// Lower reports whether Value is the least that passes, and not the most.
func (l Limit) Lower() bool { return l.Metric == ThroughputPerUser }

// brokenBy is false for an unknown value: a reply of one chunk has no pause that could be too long.
func (l Limit) brokenBy(r *row) bool {
	key := l.Metric
	if key == TimeToFirstToken {
		key = UserWait // or a backlog before the send would pass unseen
	}
	value := Definition(key).ofTurn(r)
	if l.Lower() {
		return value < l.Value
	}
	return value > l.Value
}

func checkLimits(limits []Limit) error {
	if len(limits) > len(limitable) {
		return fmt.Errorf("%d goodput limits are more than one for each metric", len(limits))
	}
	for _, l := range limits {
		if _, err := ParseLimit(l.String()); err != nil {
			return err
		}
	}
	return nil
}

// Goodput says how many turns kept every limit. A turn may miss several limits, and then counts in each.
type Goodput struct {
	Judged     int      `json:"judged"` // ok and failed turns, and cancelled ones that had already missed
	Good       int      `json:"good"`
	Attainment *float64 `json:"attainment"` // Good over Judged; nil if none was judged
	Failed     int      `json:"failed"`     // misses by failure or timeout
	Empty      int      `json:"empty"`      // misses by a reply with no token
	Limits     []Misses `json:"limits"`     // in the order of Run.Goodput
}

// Misses counts the turns that broke a limit, failed ones aside.
type Misses struct {
	Limit
	Missed int `json:"missed"`
}

// verdict is a set of flags: bit i says that a turn broke limit i. Zero is a turn that was not judged.
type verdict uint16

const (
	good verdict = 1 << (15 - iota)
	missedByFailure
	missedByEmptiness
)

func judge(limits []Limit, record *session.Record, r row) (v verdict) {
	switch {
	case len(limits) == 0:
		return 0
	case r.failed:
		return missedByFailure
	case r.ok && math.IsNaN(r.latency):
		return missedByEmptiness
	case !r.ok:
		// Only what the rest of the reply could not have mended counts against a cancelled turn.
		r.latency, r.itl = valueOr(record.EndMS, math.NaN()), math.NaN()
		if math.IsNaN(r.ttft) {
			r.userWait = beforeSend(record) + r.latency
		}
	}
	for i, limit := range limits {
		if limit.brokenBy(&r) {
			v |= 1 << i
		}
	}
	if r.ok {
		return cmp.Or(v, good)
	}
	return v
}

// goodput returns nil without limits.
func goodput(limits []Limit, rows []row) *Goodput {
	if len(limits) == 0 {
		return nil
	}
	count := func(flags verdict) (n int) {
		for i := range rows {
			if rows[i].verdict&flags != 0 {
				n++
			}
		}
		return n
	}
	g := &Goodput{Judged: count(math.MaxUint16), Good: count(good), Failed: count(missedByFailure), Empty: count(missedByEmptiness)}
	g.Attainment = known(ratio(float64(g.Good), float64(g.Judged)))
	for i, limit := range limits {
		g.Limits = append(g.Limits, Misses{limit, count(1 << i)})
	}
	return g
}
