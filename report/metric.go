package report

import (
	"math"
	"slices"

	"example.com/parley/session"
)

// The keys of Metrics.
const (
	TimeToFirstToken      = "time_to_first_token"
	TimeToSecondToken     = "time_to_second_token"
	RequestLatency        = "request_latency"
	InterTokenLatency     = "inter_token_latency"
	MaxGap                = "max_gap"
	UserWait              = "user_wait"
	ThroughputPerUser     = "output_token_throughput_per_user"
	OutputSequenceLength  = "output_sequence_length"
	InputSequenceLength   = "input_sequence_length"
	Lag                   = "lag"
	ReadLag               = "read_lag"
	OutputTokenThroughput = "output_token_throughput"
	RequestThroughput     = "request_throughput"
	RequestGoodput        = "request_goodput"
	RequestCount          = "request_count"
	TaskLatency           = "task_latency"
	TaskServerTime        = "task_server_time"
)

// Metric defines one figure of a Summary.
type Metric struct {
	Key      string
	Label    string
	Unit     string
	Streamed bool // means something only if replies were streamed
	Headline bool // belongs in a short report

	// A metric has one of these. Each returns NaN for unknown.
	ofTurn func(*row) float64
	ofTask func(Task) float64
	ofWork func(work) float64
}

// work is what the server did in a stretch of time.
type work struct {
	seconds, requests, goodRequests, outputTokens float64
}

var definitions = []Metric{
	{Key: TimeToFirstToken, Label: "Time to First Token", Unit: "ms", Streamed: true, Headline: true,
		ofTurn: func(r *row) float64 { return r.ttft }},
	{Key: TimeToSecondToken, Label: "Time to Second Token", Unit: "ms", Streamed: true, Headline: true,
		ofTurn: func(r *row) float64 { return r.secondToken }},
	{Key: RequestLatency, Label: "Request Latency", Unit: "ms", Headline: true,
		ofTurn: func(r *row) float64 { return r.latency }},
	{Key: InterTokenLatency, Label: "Inter Token Latency", Unit: "ms", Streamed: true, Headline: true,
		ofTurn: func(r *row) float64 { return r.itl }},
	{Key: MaxGap, Label: "Longest Pause", Unit: "ms", Streamed: true,
		ofTurn: func(r *row) float64 { return r.maxGap }},
	{Key: UserWait, Label: "User Wait", Unit: "ms", Streamed: true,
		ofTurn: func(r *row) float64 { return r.userWait }},
	{Key: ThroughputPerUser, Label: "Output Token Throughput per User", Unit: "tokens/sec/user", Streamed: true,
		ofTurn: func(r *row) float64 { return ratio(1000, r.itl) }},
	{Key: OutputSequenceLength, Label: "Output Sequence Length", Unit: "tokens", Headline: true,
		ofTurn: func(r *row) float64 { return r.output.float() }},
	{Key: InputSequenceLength, Label: "Input Sequence Length", Unit: "tokens", Headline: true,
		ofTurn: func(r *row) float64 { return r.prompt.float() }},
	{Key: Lag, Label: "Send Lag", Unit: "ms",
		ofTurn: func(r *row) float64 { return r.lag }},
	{Key: ReadLag, Label: "Read Lag", Unit: "ms",
		ofTurn: func(r *row) float64 { return r.readLag }},
	{Key: TaskLatency, Label: "Task Latency", Unit: "ms", Headline: true,
		ofTask: func(t Task) float64 { return t.LatencyMS }},
	{Key: TaskServerTime, Label: "Task Server Time", Unit: "ms", Headline: true,
		ofTask: func(t Task) float64 { return t.ServerTimeMS }},
	{Key: OutputTokenThroughput, Label: "Output Token Throughput", Unit: "tokens/sec", Headline: true,
		ofWork: func(w work) float64 { return ratio(w.outputTokens, w.seconds) }},
	{Key: RequestThroughput, Label: "Request Throughput", Unit: "requests/sec", Headline: true,
		ofWork: func(w work) float64 { return ratio(w.requests, w.seconds) }},
	{Key: RequestGoodput, Label: "Request Goodput", Unit: "requests/sec", Headline: true,
		ofWork: func(w work) float64 { return ratio(w.goodRequests, w.seconds) }},
	{Key: RequestCount, Label: "Request Count", Unit: "count", Headline: true},
}

// Definitions returns every metric, in the order in which reports show them.
func Definitions() []Metric { return slices.Clone(definitions) }

// Of returns a metric's value in one turn, if its distribution covers such a turn. Warm-up is for the caller to leave out.
func (m Metric) Of(r *session.Record) (value float64, known bool) {
	row := newRow(r)
	if m.ofTurn == nil || !row.ok || row.empty() {
		return 0, false
	}
	value = m.ofTurn(&row)
	return value, !math.IsNaN(value)
}

// Definition returns the metric with this key, or the zero Metric.
func Definition(key string) Metric {
	if i := slices.IndexFunc(definitions, func(m Metric) bool { return m.Key == key }); i >= 0 {
		return definitions[i]
	}
	return Metric{}
}

// Metrics holds figures by their key. A metric with no data is absent.
type Metrics map[string]Stat

// ratio is a/b, or NaN unless b is positive.
func ratio(a, b float64) float64 {
	if b > 0 {
		return a / b
	}
	return math.NaN()
}

// known returns nil for NaN.
func known(v float64) *float64 {
	if math.IsNaN(v) {
		return nil
	}
	return &v
}

// workspace is scratch space for the values of one metric, reused to keep memory flat.
type workspace []float64

// values returns the known values of the ok, non-empty rows, valid until the next call.
func (ws workspace) values(rows []row, of func(*row) float64) []float64 {
	values := ws[:0]
	for r := range okRows(rows) {
		if v := of(r); !math.IsNaN(v) && !r.empty() {
			values = append(values, v)
		}
	}
	return values
}

// metrics describes rows. It leaves out the throughputs if done is zero.
func (ws workspace) metrics(rows []row, done work) Metrics {
	metrics := Metrics{}
	for _, m := range definitions {
		switch {
		case m.ofTurn != nil:
			if values := ws.values(rows, m.ofTurn); len(values) > 0 {
				metrics[m.Key] = describe(m.Unit, values)
			}
		case m.ofWork != nil:
			if v := m.ofWork(done); !math.IsNaN(v) {
				metrics[m.Key] = Stat{Unit: m.Unit, Avg: v}
			}
		case m.Key == RequestCount: // the count of the turns that the distributions cover
			if n := len(ws.values(rows, func(*row) float64 { return 1 })); n > 0 {
				metrics[m.Key] = Stat{Unit: m.Unit, Avg: float64(n)}
			}
		}
	}
	return metrics
}
