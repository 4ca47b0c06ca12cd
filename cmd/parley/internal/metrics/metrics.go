// Package metrics serves the figures of a run or a recording to Prometheus.
//
// metrics.go defines the series, and server.go the flags and the listener.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"example.com/parley/report"
	"example.com/parley/session"
)

// Metrics holds the series. No label takes its value from a user or a server, so their number is fixed.
// A nil *Metrics counts nothing.
type Metrics struct {
	registry      *prometheus.Registry
	times         []histogram
	turns, tokens *prometheus.CounterVec
}

// histogram observes a metric of the report, in seconds.
type histogram struct {
	prometheus.Histogram
	metric report.Metric
}

// New returns the series, as yet without the gauges.
func New() *Metrics {
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		turns: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "parley_turns_total", Help: "Turns that have ended, by status."}, []string{"status"}),
		tokens: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "parley_tokens_total", Help: "Tokens of ok turns, by kind. Cached tokens are among the prompt's."}, []string{"kind"}),
	}
	m.registry.MustRegister(m.turns, m.tokens)
	m.addHistogram("parley_ttft_seconds", "Time to first token of ok turns.", report.TimeToFirstToken)
	m.addHistogram("parley_itl_seconds", "Inter token latency of ok turns, one mean for each turn.", report.InterTokenLatency)
	m.addHistogram("parley_latency_seconds", "Request latency of ok turns.", report.RequestLatency)

	// A rate misses the first rise of a series that did not start at 0. Cached tokens stay absent until a server reports them.
	for _, status := range []session.Status{session.OK, session.Failed, session.Cancelled, session.Skipped} {
		m.turns.WithLabelValues(string(status))
	}
	m.tokens.WithLabelValues("prompt")
	m.tokens.WithLabelValues("output")
	return m
}

func (m *Metrics) addHistogram(name, help, key string) {
	var buckets []float64 // from 1 ms to 800 s, each about a quarter above the one before
	for scale := 1.0; scale <= 1e5; scale *= 10 {
		for _, step := range []float64{100, 125, 160, 200, 250, 320, 400, 500, 630, 800} {
			buckets = append(buckets, step*scale/1e5)
		}
	}
	h := prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	m.registry.MustRegister(h)
	m.times = append(m.times, histogram{h, report.Definition(key)})
}

// Add counts a turn that has ended. It never waits for a scraper.
func (m *Metrics) Add(r session.Record) {
	if m == nil {
		return
	}
	m.turns.WithLabelValues(string(r.Status)).Inc()
	if r.Status != session.OK {
		return
	}
	for _, h := range m.times {
		if ms, known := h.metric.Of(&r); known {
			h.Observe(ms / 1000)
		}
	}
	m.addTokens("prompt", r.PromptTokens)
	m.addTokens("output", r.OutputTokens)
	if r.CachedTokens != nil && r.PromptTokens != nil {
		m.addTokens("cached", new(min(*r.CachedTokens, *r.PromptTokens)))
	}
}

func (m *Metrics) addTokens(kind string, n *int) {
	if n != nil && *n >= 0 { // A counter panics if it is lowered.
		m.tokens.WithLabelValues(kind).Add(float64(*n))
	}
}

// LiveSessions serves what count returns at each scrape, until remove is called.
func (m *Metrics) LiveSessions(count func() int) (remove func()) {
	return m.gauge("parley_live_sessions", "Sessions that have begun and not ended.", count)
}

// TurnsInFlight serves what count returns at each scrape, until remove is called.
func (m *Metrics) TurnsInFlight(count func() int) (remove func()) {
	return m.gauge("parley_turns_in_flight", "Turns that wait for the end of their reply.", count)
}

func (m *Metrics) gauge(name, help string, count func() int) (remove func()) {
	if m == nil {
		return func() {}
	}
	gauge := prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(count()) })
	m.registry.MustRegister(gauge)
	return func() { m.registry.Unregister(gauge) }
}
