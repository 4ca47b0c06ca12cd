package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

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

// shortNames are the other names that ParseLimit takes.
var shortNames = map[string]string{"ttft": TimeToFirstToken, "itl": InterTokenLatency, "latency": RequestLatency}

// ParseLimit reads name:number. The name is a metric's, or ttft, itl or latency.
// A time is in milliseconds unless it has a unit, as in ttft:2s.
func ParseLimit(text string) (Limit, error) {
	name, number, _ := strings.Cut(text, ":")
	name = cmp.Or(shortNames[name], name)
	if !slices.Contains(limitable, name) {
		return Limit{}, fmt.Errorf("%q is not name:number with one of these names: %s, or ttft, itl or latency for short", text, strings.Join(limitable, ", "))
	}
	value, err := strconv.ParseFloat(number, 64)
	if d, notDuration := time.ParseDuration(number); notDuration == nil && name != ThroughputPerUser {
		value, err = float64(d)/float64(time.Millisecond), nil
	}
	if err != nil || !(value >= 0) || math.IsInf(value, 0) {
		return Limit{}, fmt.Errorf("%q needs a plain number of %s, 0 or more, as in %s:50", text, Definition(name).Unit, name)
	}
	return Limit{name, value}, nil
}

// String is the form that ParseLimit reads.
func (l Limit) String() string { return l.Metric + ":" + strconv.FormatFloat(l.Value, 'f', -1, 64) }

// Lower reports whether Value is the least that passes, and not the most.
func (l Limit) Lower() bool { return l.Metric == ThroughputPerUser }

// valueIn returns the value that the limit applies to, or NaN if that is unknown.
func (l Limit) valueIn(r *row) float64 {
	if l.Metric == TimeToFirstToken {
		return r.userWait // or a backlog before the send would pass unseen
	}
	return Definition(l.Metric).ofTurn(r)
}

func (l Limit) brokenBy(value float64) bool {
	if l.Lower() {
		return value < l.Value
	}
	return value > l.Value
}

// betweenTokens reports whether the limit is on the time between tokens.
func (l Limit) betweenTokens() bool {
	return l.Metric != TimeToFirstToken && l.Metric != UserWait && l.Metric != RequestLatency
}

func checkLimits(limits []Limit) error {
	if len(limits) > len(limitable) {
		return fmt.Errorf("%d goodput limits are more than one for each metric", len(limits))
	}
	for _, l := range limits {
		if full, ok := shortNames[l.Metric]; ok {
			return fmt.Errorf("a goodput limit names the metric %q; give its full name, %s", l.Metric, full)
		}
		if _, err := ParseLimit(l.String()); err != nil {
			return err
		}
	}
	return nil
}

// Goodput says how many turns kept every limit. A turn may miss several limits, and then counts in each.
type Goodput struct {
	// Judged counts ok and failed turns, and cancelled ones that had already missed. It is 0 if all of those are Unmeasured.
	Judged     int      `json:"judged"`
	Good       int      `json:"good"`
	Attainment *float64 `json:"attainment"`           // Good over Judged; nil if none was judged
	Failed     int      `json:"failed"`               // misses by failure or timeout
	Empty      int      `json:"empty"`                // misses by a reply with no token
	Unmeasured int      `json:"unmeasured,omitempty"` // broke no limit, but are not good, since one could not be checked
	Limits     []Misses `json:"limits"`               // in the order of Run.Goodput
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
	unmeasured
)

// decided reports whether the turn is known to be good, or known not to be.
func (v verdict) decided() bool { return v != 0 && v != unmeasured }

// minITLMS is far below any model's ITL. A reply under it came in one burst, even if it is not marked as Buffered: it may have been read late.
const minITLMS = 0.01

func checkGoodput(limits []Limit, record *session.Record, r row) (v verdict) {
	switch {
	case len(limits) == 0:
		return 0
	case r.failed:
		return missedByFailure
	case r.ok && math.IsNaN(r.latency):
		return missedByEmptiness
	case !r.ok:
		// Only what the rest of the reply could not have changed counts against a cancelled turn.
		r.latency, r.itl = valueOr(record.EndMS, math.NaN()), math.NaN()
	}
	if math.IsNaN(r.ttft) { // the user saw nothing before the end
		r.userWait = beforeSend(record) + r.latency
	}
	unbroken := good
	for i, limit := range limits {
		value := limit.valueIn(&r)
		if limit.brokenBy(value) {
			v |= 1 << i
		}
		// However the chunks were bunched or read, no pause was longer than the whole request.
		surelyKept := !limit.Lower() && r.latency <= limit.Value
		if limit.betweenTokens() && !surelyKept && !hasNoPause(record, &r) && (math.IsNaN(value) || record.Buffered || r.itl < minITLMS) {
			unbroken = unmeasured
		}
	}
	if r.ok {
		return cmp.Or(v, unbroken)
	}
	return v
}

// hasNoPause reports whether a reply was one token, or was streamed as one chunk.
func hasNoPause(record *session.Record, r *row) bool {
	oneChunk := record.Chunks == nil || *record.Chunks == 1
	return r.output == 1 || oneChunk && !math.IsNaN(r.ttft) && !record.Buffered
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
	g := &Goodput{Good: count(good), Failed: count(missedByFailure), Empty: count(missedByEmptiness), Unmeasured: count(unmeasured)}
	// Unmeasured turns lower the attainment, or a few measured ones would stand for them all. Alone, they leave it unknown.
	if judged := count(math.MaxUint16); judged > g.Unmeasured {
		g.Judged = judged
	}
	g.Attainment = known(ratio(float64(g.Good), float64(g.Judged)))
	for i, limit := range limits {
		g.Limits = append(g.Limits, Misses{limit, count(1 << i)})
	}
	return g
}

func goodputUnmeasured(s *Summary, e *evidence) string {
	if s.Goodput == nil || s.Goodput.Unmeasured == 0 {
		return ""
	}
	var names []string
	for _, l := range s.Run.Goodput {
		if l.betweenTokens() {
			names = append(names, l.Metric)
		}
	}
	return fmt.Sprintf("In %d of %d turns the time between tokens could not be measured, as when a reply comes in bursts or in one piece, "+
		"or has tokens that were not streamed. They cannot pass a limit on %s, so they are not counted as good. Limit request_latency instead.",
		s.Goodput.Unmeasured, e.ok, strings.Join(names, " or "))
}
