package scrape

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/report"
	"example.com/parley/session/endpoint"
)

func TestParse(t *testing.T) {
	for page, want := range map[string]string{
		"# HELP vllm:num_requests_waiting 9\nvllm:num_requests_waiting{engine=\"0\",m=\"a} 7\"} 3.0\nvllm:num_requests_waiting{engine=\"1\"} 8.1e+06 1700\n" +
			"vllm:num_requests_waiting_by_reason 5\nvllm:kv_cache_usage_perc{e=\"0\"} 0.25\nvllm:kv_cache_usage_perc{e=\"1\"} 0.75\n" +
			"vllm:gpu_cache_usage_perc 0.9": `"queued":8100003,"kv_use":0.5}`,
		"sglang:num_queue_reqs 1\r\nsglang:num_running_reqs 2\r\nsglang:token_usage 0.3\r\n":              `"queued":1,"running":2,"kv_use":0.3}`,
		"trtllm_num_requests_waiting 1\ntrtllm_num_requests_running 2\ntrtllm_kv_cache_utilization 0.3\n": `"queued":1,"running":2,"kv_use":0.3}`,
		"tgi_queue_size 0\ntgi_batch_current_size 2\n":                                                    `"queued":0,"running":2}`,
		"dynamo_frontend_inflight_requests 4\ndynamo_frontend_active_requests 4\n":                        `"running":4}`,
		"llamacpp:requests_deferred NaN\n\x00\xff{\nllamacpp:requests_processing 2\ntgi_queue_size{}\n":   `"running":2}`,
	} {
		sample, err := parse(strings.NewReader(page))
		got, _ := json.Marshal(sample)
		if err != nil || !strings.HasSuffix(string(got), `"url":"",`+want) {
			t.Errorf("%q: got %s, %v; want %s", page, got, err, want)
		}
	}
}

func TestEachRequestCountsOnce(t *testing.T) {
	for name, c := range map[string]struct{ page, want string }{
		"a total beside its priorities": {`
			sglang:num_running_reqs{priority="0"} 6
			sglang:num_running_reqs{priority=""} 10
			sglang:num_running_reqs{priority="1"} 4`, `"running":10}`},
		"priorities with no total": {`
			sglang:num_queue_reqs{priority="0",tp_rank="0"} 6
			sglang:num_queue_reqs{priority="1",tp_rank="0"} 4
			sglang:num_queue_reqs{priority="0",tp_rank="1"} 6
			sglang:num_queue_reqs{priority="1",tp_rank="1"} 4`, `"queued":10}`},
		"ranks of two engines": {`
			sglang:num_running_reqs{dp_rank="0",tp_rank="0",moe_ep_rank="0"} 7
			sglang:num_running_reqs{tp_rank="1",dp_rank="0",moe_ep_rank="1"} 7
			sglang:num_running_reqs{dp_rank="1",tp_rank="2",moe_ep_rank="2"} 5
			sglang:num_running_reqs{dp_rank="1",tp_rank="3",moe_ep_rank="3"} 5
			sglang:token_usage{dp_rank="0",tp_rank="0"} 0.25
			sglang:token_usage{dp_rank="0",tp_rank="1"} 0.25
			sglang:token_usage{dp_rank="1",tp_rank="2"} 0.75`, `"running":12,"kv_use":0.5}`},
		"two models": {`
			sglang:num_running_reqs{model_name="a",tp_rank="0"} 2
			sglang:num_running_reqs{model_name="b",tp_rank="0"} 3`, `"running":5}`},
		"Dynamo": {`
			dynamo_frontend_inflight_requests{model="a"} 30
			dynamo_frontend_queued_requests{model="a"} 20`, `"queued":20,"running":10}`},
		"NIM": {`
			num_requests_running{model_name="a"} 3
			num_requests_waiting{model_name="a"} 2
			gpu_cache_usage_perc{model_name="a"} 0.5`, `"queued":2,"running":3,"kv_use":0.5}`},
	} {
		sample, err := parse(strings.NewReader(c.page))
		got, _ := json.Marshal(sample)
		if err != nil || !strings.HasSuffix(string(got), `"url":"",`+c.want) {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}

// inProcess answers requests with no network, so that synctest's clock runs.
type inProcess http.HandlerFunc

func (h inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func TestSampling(t *testing.T) {
	const page = "tgi_queue_size 1\n"
	at := func(path, body string) inProcess {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != path {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = io.WriteString(w, body)
		}
	}
	for name, c := range map[string]struct {
		server  inProcess
		lasts   time.Duration
		samples int
		warning string
	}{
		"healthy": {at("/metrics", page), 10 * time.Second, 21, ""},
		"trtllm":  {at("/prometheus/metrics", page), time.Second, 3, ""},
		"NIM":     {at("/v1/metrics", page), time.Second, 3, ""},
		"absent":  {at("/other", page), time.Minute, 0, "status 404"},
		"garbage": {at("/metrics", "<html>"), time.Minute, 0, "no queue, running or KV"},
		"huge":    {at("/metrics", page+strings.Repeat("x", maxPageBytes)), 0, 0, "over 16 MB"},
		"stalled": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, 7 * time.Second, 0, "over 5s"},
		"moved": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "http://127.0.0.1:2/metrics", http.StatusFound)
		}, 0, 0, "status 302"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				targets, _ := Targets([]string{"me:secret@127.0.0.1:1/v1?key=secret"}, endpoint.Config{})
				samples := 0
				stop := start(targets, c.server, func(report.ServerSample) error { samples++; return nil })
				time.Sleep(c.lasts + time.Millisecond)
				before := time.Now()
				warnings := strings.Join(stop(), "\n")
				if samples != c.samples || !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
					t.Errorf("got %d samples and %q, want %d and %q", samples, warnings, c.samples, c.warning)
				}
				if time.Since(before) > 0 || strings.Contains(warnings, "secret") {
					t.Errorf("stop took %v and said %q", time.Since(before), warnings)
				}
			})
		})
	}
}

func TestKeyGoesOnlyToTheRunsServer(t *testing.T) {
	run := endpoint.Config{URLs: []string{"127.0.0.1:1/v1"}, APIKey: "k"}
	targets, err := Targets([]string{auto, "http://127.0.0.1:1/metrics", "127.0.0.1:2/stats"}, run)
	if err != nil || len(targets) != 2 {
		t.Fatalf("got %v, %v; want two targets", targets, err)
	}
	if own, other := targets[0], targets[1]; own.header.Get("Authorization") != "Bearer k" || len(other.header) > 0 {
		t.Errorf("headers: %v and %v", own.header, other.header)
	}
}
