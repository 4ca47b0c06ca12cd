package record

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/parley/cmd/parley/internal/metrics"
	"example.com/parley/internal/calllog"
)

func TestCallsReachTheMetrics(t *testing.T) {
	const token = `{"choices":[{"delta":{"content":"a"}}]}`
	const last = `{"choices":[{"delta":{"content":"a"},"finish_reason":"length"}],` +
		`"usage":{"prompt_tokens":9,"completion_tokens":3,"prompt_tokens_details":{"cached_tokens":4}}}`
	withRig(t, stream(token, token, last, "[DONE]"), func(r *rig) {
		r.tally.metrics = metrics.New()
		r.post(chatPath, chatRequest)
		r.calls(1)
		r.tally.add(calllog.Call{Failed: true}, nil)
		r.tally.add(calllog.Call{}, errMemory)

		page := httptest.NewRecorder()
		r.tally.metrics.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		for _, want := range []string{
			`parley_turns_total{status="ok"} 1`, `parley_turns_total{status="failed"} 1`, `parley_turns_total{status="unread"} 1`,
			`parley_tokens_total{kind="prompt"} 9`, `parley_tokens_total{kind="cached"} 4`, `parley_tokens_total{kind="output"} 3`,
			`parley_ttft_seconds_sum 1`, `parley_itl_seconds_sum 1`, `parley_latency_seconds_sum 4`, `parley_latency_seconds_count 1`,
		} {
			if !strings.Contains(page.Body.String(), want+"\n") {
				r.t.Errorf("no %s in\n%s", want, page.Body)
			}
		}
	})
}
