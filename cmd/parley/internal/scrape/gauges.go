package scrape

import (
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"example.com/parley/report"
)

const dynamoQueued = "dynamo_frontend_queued_requests"

// Each quantity's names, of which the first that a server has is used: some export an old and a new one.
// A colon is written as an underscore, as some exporters do. The names with no prefix are NIM's.
var (
	queuedNames = []string{
		"vllm_num_requests_waiting", "sglang_num_queue_reqs", "tgi_queue_size", "trtllm_num_requests_waiting",
		dynamoQueued, "llamacpp_requests_deferred", "num_requests_waiting",
	}
	runningNames = []string{
		"vllm_num_requests_running", "sglang_num_running_reqs", "tgi_batch_current_size", "trtllm_num_requests_running",
		"dynamo_frontend_active_requests", "dynamo_frontend_inflight_requests", "llamacpp_requests_processing", "num_requests_running",
	}
	kvNames = []string{
		"vllm_kv_cache_usage_perc", "vllm_gpu_cache_usage_perc", "sglang_token_usage", "trtllm_kv_cache_utilization",
		"gpu_cache_usage_perc",
	}
	allNames = slices.Concat(queuedNames, runningNames, kvNames)
)

// series is one line of a page.
type series struct {
	labels model.LabelSet
	value  float64
}

// gauges holds a page's series by name.
type gauges map[string][]series

func (g gauges) sample() (s report.ServerSample) {
	if name := g.first(queuedNames); name != "" {
		queued, _ := g.total(name)
		s.Queued = &queued
	}
	if name := g.first(runningNames); name != "" {
		running, _ := g.total(name)
		if strings.HasPrefix(name, "dynamo_") { // Its count includes the queue.
			queued, _ := g.total(dynamoQueued)
			running = max(running-queued, 0)
		}
		s.Running = &running
	}
	if name := g.first(kvNames); name != "" {
		sum, engines := g.total(name)
		s.KVUse = new(sum / float64(engines))
	}
	return s
}

// first returns the first of names that the page has, or "".
func (g gauges) first(names []string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return len(g[name]) > 0 }); i >= 0 {
		return names[i]
	}
	return ""
}

// total adds up a gauge over the server's engines, and counts each request once. SGLang repeats a figure
// in two ways: by priority, beside a total whose priority is empty, and on each rank of one engine.
func (g gauges) total(name string) (sum float64, engines int) {
	hasTotal := map[string]bool{}
	for _, s := range g[name] {
		if s.labels["priority"] == "" {
			hasTotal[s.key(isPriority)] = true
		}
	}
	byRank, byEngine := map[string]float64{}, map[string]float64{}
	for _, s := range g[name] {
		rank, engine := s.key(isPriority), s.key(isWithinEngine)
		if s.labels["priority"] == "" || !hasTotal[rank] {
			byRank[rank] += s.value
			byEngine[engine] = max(byEngine[engine], byRank[rank])
		}
	}
	for _, value := range slices.Sorted(maps.Values(byEngine)) { // in order, so that rounding is the same each time
		sum += value
	}
	return sum, len(byEngine)
}

// key identifies a series by its labels, less those to be ignored.
func (s series) key(ignore func(model.LabelName) bool) string {
	labels := s.labels.Clone()
	maps.DeleteFunc(labels, func(name model.LabelName, _ model.LabelValue) bool { return ignore(name) })
	return labels.String()
}

func isPriority(name model.LabelName) bool { return name == "priority" }

// isWithinEngine is true of every rank but the data-parallel one, since only that has requests of its own.
func isWithinEngine(name model.LabelName) bool {
	return isPriority(name) || strings.HasSuffix(string(name), "_rank") && !strings.HasSuffix(string(name), "dp_rank")
}
