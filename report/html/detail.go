package html

import (
	"cmp"
	"math"
	"time"

	"example.com/parley/internal/display"
	"example.com/parley/internal/millis"
	"example.com/parley/report"
	"example.com/parley/session"
)

const (
	maxScatterPoints = 1000
	maxSlowest       = 10
)

// detail is what the page needs of single turns. Its size is bounded but for the turns of two tasks,
// and it does not depend on the order of the records.
type detail struct {
	origin        time.Time
	ttft, latency report.Metric
	streaming     bool

	scatter                bottomK[shownTurn] // a sample
	slowFirst, slowReplies bottomK[shownTurn]
	overTime               *overTime
	timeline               *sessionSample
	waterfalls             []*waterfall
	failures               failureGroups
}

func newDetail(s *report.Summary) *detail {
	return &detail{
		origin: s.FirstSent, streaming: s.Run.Streaming,
		ttft: report.Definition(report.TimeToFirstToken), latency: report.Definition(report.RequestLatency),
		scatter:   bottomK[shownTurn]{limit: maxScatterPoints},
		slowFirst: bottomK[shownTurn]{limit: maxSlowest}, slowReplies: bottomK[shownTurn]{limit: maxSlowest},
		overTime: newOverTime(s), timeline: newSessionSample(s), waterfalls: newWaterfalls(s), failures: failureGroups{},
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
	for _, w := range d.waterfalls {
		w.add(r, at)
	}
	latency, measured := d.latency.Of(r)
	if r.Warmup || !measured {
		return
	}
	key := turnKey(r)
	ttft, streamed := d.ttft.Of(r)
	if streamed = streamed && d.streaming; !streamed {
		ttft = math.NaN()
	}
	shown := func() shownTurn { return showTurn(r, ttft, latency) }
	d.overTime.addTimings(at.sent, key, timings{ttft, latency})
	d.slowReplies.offer(rank{-latency, key}, shown)
	if streamed {
		d.slowFirst.offer(rank{-ttft, key}, shown)
	}
	if r.PromptTokens != nil && streamed == d.streaming {
		d.scatter.offer(rank{key: key}, shown)
	}
}

// shownTurn is one ok turn. NaN is unknown.
type shownTurn struct {
	session, responseID, sentAt  string
	turn                         int
	ttft, latency, idleMS        float64
	prompt, cached, outputTokens float64
}

const maxIDLength = 36 // a UUID

func showTurn(r *session.Record, ttft, latency float64) shownTurn {
	return shownTurn{
		session: sessionName(r), responseID: excerpt(r.ResponseID, 2*maxIDLength), sentAt: sentTime(r), turn: r.Turn,
		ttft: ttft, latency: latency, idleMS: floatOrNaN(r.IdleMS),
		prompt: floatOrNaN(r.PromptTokens), cached: floatOrNaN(r.CachedTokens), outputTokens: floatOrNaN(r.OutputTokens),
	}
}

func sessionName(r *session.Record) string {
	return cmp.Or(excerpt(r.SessionID, maxIDLength), "#"+display.Integer(r.Session))
}

func sentTime(r *session.Record) string {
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

// phases are the moments of a turn, after the run's first send. It awaits sub-agents from idle to joined,
// thinks until due, waits until firstToken, and generates until ended.
type phases struct {
	idle, joined, due, sent, firstToken, ended time.Duration
	status                                     session.Status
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
	p.joined = p.idle
	if r.AwaitedID != "" {
		p.joined = max(p.idle, p.due-first(r.DelayMS))
	}
	p.firstToken = p.sent + first(r.TTFTMS, r.EndMS, r.LatencyMS)
	p.ended = p.sent + first(r.EndMS, r.LatencyMS)
	return p
}
