//go:build real

package real

import (
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"strings"
	"testing"

	"example.com/parley/test/internal/harness"
)

// TestPrometheusAnswersTheDashboard scrapes a run with the example configuration, and asks every query of the example dashboard.
func TestPrometheusAnswersTheDashboard(t *testing.T) {
	program := toolPath(t, "PROMETHEUS", "prometheus")
	ports := harness.FreePorts(t, 2)
	s := server{Sandbox: harness.NewSandbox(t), url: "http://127.0.0.1:" + ports[0]}
	s.Daemon(t, harness.Parley, strings.Fields("profile --simulate --duration 30m --session-concurrency 20 --ramp-up 1s --session-turns-mean 2 "+
		"--isl 500 --osl 11 --sim-base-latency 500ms --sim-prefill-per-token 1us --sim-decode-per-token 52ms --sim-batch-slowdown 0 --metrics-port "+ports[1])...)
	config := strings.NewReplacer("127.0.0.1:9464", "127.0.0.1:"+ports[1], "5s", "1s").Replace(harness.Read(t, harness.Root, "examples/grafana/prometheus.yml"))
	s.Daemon(t, program, "--config.file", s.Write(t, "prometheus.yml", config), "--web.listen-address", "127.0.0.1:"+ports[0])
	s.await(t, "Prometheus", "/-/ready")
	s.Await(t, "ten scrapes of a steady run", func() bool {
		return s.query(t, "count_over_time((parley_turns_total{status='ok'} > 40)[1m:1s])")["ok"] >= 10
	})

	// A turn takes 0.5 s to its first token and 10 × 52 ms more, so 20 sessions end about 20 a second. Their prompts have about 500
	// and 1,000 tokens, of which 500 are cached. A percentile is known only to its bucket, and a busy machine stretches the tail.
	want := map[string][2]float64{
		"Time to first token: p50": {0.5, 0.63}, "Time to first token: p95": {0.5, 1}, "Time to first token: p99": {0.5, 2},
		"Inter token latency: p50": {0.04, 0.063}, "Inter token latency: p95": {0.05, 0.1}, "Inter token latency: p99": {0.05, 0.2},
		"Request latency: p50": {1, 1.25}, "Request latency: p95": {1, 2}, "Request latency: p99": {1, 3},
		"Load: live sessions": {10, 20}, "Load: turns in flight": {10, 20},
		"Turns a second: ok": {15, 22}, "Turns a second: failed": {0, 0}, "Turns a second: cancelled": {0, 0}, "Turns a second: skipped": {0, 0},
		"Tokens a second: output": {15 * 11, 22 * 11}, "Tokens a second: prompt": {15 * 700, 22 * 850}, "Tokens a second: cached": {15 * 200, 22 * 300},
		"Cached share of prompt tokens: cached": {0.28, 0.38}, "Failed share of turns: failed": {0, 0},
	}
	dashboard := harness.ReadJSON[struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}](t, harness.Root, "examples/grafana/dashboard.json")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			values := s.query(t, strings.ReplaceAll(target.Expr, "$__rate_interval", "10s"))
			if len(values) == 0 {
				t.Errorf("%s has no answer", target.Expr)
			}
			for label, got := range values {
				name := panel.Title + ": " + cmp.Or(label, target.LegendFormat)
				t.Logf("%s = %.4g", name, got)
				if bounds, ok := want[name]; !ok || !(bounds[0] <= got && got <= bounds[1]) {
					t.Errorf("%s: got %v, want it within %v", name, got, bounds)
				}
				delete(want, name)
			}
		}
	}
	if len(want) > 0 {
		t.Errorf("the dashboard does not show %v", want)
	}
}

// query returns Prometheus's answer, by each series' status or kind.
func (s server) query(t *testing.T, expr string) map[string]float64 {
	t.Helper()
	response, err := s.request("/api/v1/query?query="+url.QueryEscape(expr), "")
	harness.Must(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	harness.Must(t, err)
	answer := harness.Decode[struct {
		Error string
		Data  struct {
			Result []struct {
				Metric struct{ Status, Kind string }
				Value  [2]json.Number // the time, and the value
			}
		}
	}](t, string(body))
	if answer.Error != "" {
		t.Fatalf("%s: %s", expr, answer.Error)
	}
	values := map[string]float64{}
	for _, series := range answer.Data.Result {
		values[series.Metric.Status+series.Metric.Kind], err = series.Value[1].Float64()
		harness.Must(t, err)
	}
	return values
}
