package html

import (
	"cmp"
	"math"
	"slices"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/internal/millis"
	"example.com/parley/report"
	"example.com/parley/session"
)

const (
	mostDots    = 1000
	mostSlowest = 10
)

// detail is what the page needs of single turns. Its size is bounded, and it does not depend on the order of the records.
type detail struct {
	origin        time.Time
	ttft, latency report.Metric
	streaming     bool

	dots                   lowest[shownTurn] // a sample
	slowFirst, slowReplies lowest[shownTurn]
	overTime               *overTime
	timeline               *sessionSample
	failures               failureGroups
}

func newDetail(s *report.Summary) *detail {
	return &detail{
		origin: s.FirstSent, streaming: s.Run.Streaming,
		ttft: report.Definition(report.TimeToFirstToken), latency: report.Definition(report.RequestLatency),
		dots:      lowest[shownTurn]{most: mostDots},
		slowFirst: lowest[shownTurn]{most: mostSlowest}, slowReplies: lowest[shownTurn]{most: mostSlowest},
		overTime: newOverTime(s), timeline: newSessionSample(s), failures: failureGroups{},
	}
}

func (d *detail) add(r *session.Record) {
	if r.Status == session.Failed {
		d.failures.add(r)
	}
	if r.Status == session.Skipped || r.Sent.IsZero() {
		return
	}
	at := phasesOf(r, d.origin)
	d.overTime.addLoad(at)
	d.timeline.add(r, at)
	latency, measured := d.latency.Of(r)
	if r.Warmup || !measured {
		return
	}
	lot := turnLot(r)
	ttft, streamed := d.ttft.Of(r)
	if streamed = streamed && d.streaming; !streamed {
		ttft = math.NaN()
	}
	shown := func() shownTurn { return showTurn(r, ttft, latency) }
	d.overTime.addTimings(at.sent, lot, timings{ttft, latency})
	d.slowReplies.offer(rank{-latency, lot}, shown)
	if streamed {
		d.slowFirst.offer(rank{-ttft, lot}, shown)
	}
	if r.PromptTokens != nil && streamed == d.streaming {
		d.dots.offer(rank{lot: lot}, shown)
	}
}

// shownTurn is one ok turn. NaN is unknown.
type shownTurn struct {
	session, responseID, sentAt  string
	turn                         int
	ttft, latency, idleMS        float64
	prompt, cached, outputTokens float64
}

const longestID = 36 // a UUID

func showTurn(r *session.Record, ttft, latency float64) shownTurn {
	return shownTurn{
		session: sessionName(r), responseID: excerpt(r.ResponseID, 2*longestID), sentAt: sentClock(r), turn: r.Turn,
		ttft: ttft, latency: latency, idleMS: floatOrNaN(r.IdleMS),
		prompt: floatOrNaN(r.PromptTokens), cached: floatOrNaN(r.CachedTokens), outputTokens: floatOrNaN(r.OutputTokens),
	}
}

func sessionName(r *session.Record) string {
	return cmp.Or(excerpt(r.SessionID, longestID), "#"+display.Integer(r.Session))
}

func sentClock(r *session.Record) string {
	if r.Sent.IsZero() {
		return display.Unknown
	}
	return r.Sent.UTC().Format("2006-01-02 15:04:05.000")
}

func floatOrNaN[N int | float64](v *N) float64 {
	if v == nil {
		return math.NaN()
	}
	return float64(*v)
}

// phases are the moments of a turn, after the run's first send. It thinks from idle to due,
// waits until firstToken, and generates until ended.
type phases struct {
	idle, due, sent, firstToken, ended time.Duration
	status                             session.Status
}

func phasesOf(r *session.Record, origin time.Time) phases {
	first := func(times ...*float64) time.Duration {
		if ms := cmp.Or(times...); ms != nil {
			return millis.Duration(*ms)
		}
		return 0
	}
	p := phases{sent: r.Sent.Sub(origin), status: r.Status}
	p.due = p.sent - first(r.WaitMS) - first(r.ConnectMS) - first(r.LagMS)
	p.idle = p.due
	if r.IdleMS != nil {
		// A turn on a trace's clock may fall due before the reply to the last one has ended.
		p.idle = p.sent - first(r.IdleMS)
		p.due = max(p.due, p.idle)
	}
	p.firstToken = p.sent + first(r.TTFTMS, r.EndMS, r.LatencyMS)
	p.ended = p.sent + first(r.EndMS, r.LatencyMS)
	return p
}

// sessionLot and turnLot are like random numbers, but the same on every reading. The lowest make a fair sample.
func sessionLot(r *session.Record) uint64 { return scramble(uint64(r.Session)) }
func turnLot(r *session.Record) uint64    { return scramble(sessionLot(r) + uint64(r.Turn)) }

// scramble is the step of SplitMix64.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// rank orders items by value, and equal ones by lot.
type rank struct {
	value float64
	lot   uint64
}

func (a rank) compare(b rank) int {
	return cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(a.lot, b.lot))
}

// lowest keeps the items of the lowest ranks, in order.
type lowest[Item any] struct {
	most, offered int
	ranks         []rank
	items         []Item
}

// offer builds the item only if it is kept.
func (l *lowest[Item]) offer(r rank, build func() Item) {
	l.offered++
	if last := l.most - 1; len(l.items) == l.most {
		if r.compare(l.ranks[last]) >= 0 {
			return
		}
		l.ranks, l.items = l.ranks[:last], l.items[:last]
	}
	i, _ := slices.BinarySearchFunc(l.ranks, r, rank.compare)
	l.ranks, l.items = slices.Insert(l.ranks, i, r), slices.Insert(l.items, i, build())
}

func (l *lowest[Item]) dropped() bool { return l.offered > len(l.items) }
