package scrape

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"

	"example.com/parley/report"
)

// Each quantity's names, of which the first that a server has is used: some export an old and a new one.
// A colon is written as an underscore, as some exporters do.
var (
	queuedNames = []string{
		"vllm_num_requests_waiting", "sglang_num_queue_reqs", "tgi_queue_size", "trtllm_num_requests_waiting",
		"dynamo_frontend_queued_requests", "llamacpp_requests_deferred",
	}
	runningNames = []string{
		"vllm_num_requests_running", "sglang_num_running_reqs", "tgi_batch_current_size", "trtllm_num_requests_running",
		"dynamo_frontend_active_requests", "dynamo_frontend_inflight_requests", "llamacpp_requests_processing",
	}
	kvNames  = []string{"vllm_kv_cache_usage_perc", "vllm_gpu_cache_usage_perc", "sglang_token_usage", "trtllm_kv_cache_utilization"}
	allNames = slices.Concat(queuedNames, runningNames, kvNames)
)

const (
	largestPage  = 16 << 20
	largestValue = 1e12 // keeps sums finite
)

var (
	errNoMetrics = errors.New("it has no queue, running or KV metric that Parley knows")
	errTooLarge  = errors.New("its answer is over 16 MB")
)

// total adds up the series of one name, which differ by labels such as model or rank.
type total struct{ sum, series float64 }

// parse reads Prometheus's text format. It picks its few lines and passes over the rest, so that a page
// of many histograms costs the run little CPU, and one odd line does not lose the sample.
func parse(page io.Reader) (report.ServerSample, error) {
	totals := map[string]total{}
	limited := &io.LimitedReader{R: page, N: largestPage + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, 2*largestPage)
	for lines.Scan() {
		if name, value, ok := parseLine(lines.Bytes()); ok {
			totals[name] = total{totals[name].sum + value, totals[name].series + 1}
		}
	}
	switch {
	case lines.Err() != nil:
		return report.ServerSample{}, lines.Err()
	case limited.N == 0:
		return report.ServerSample{}, errTooLarge
	case len(totals) == 0:
		return report.ServerSample{}, errNoMetrics
	}
	first := func(names []string, value func(total) float64) *float64 {
		for _, name := range names {
			if t, ok := totals[name]; ok {
				return new(value(t))
			}
		}
		return nil
	}
	sum := func(t total) float64 { return t.sum }
	mean := func(t total) float64 { return t.sum / t.series }
	return report.ServerSample{Queued: first(queuedNames, sum), Running: first(runningNames, sum), KVUse: first(kvNames, mean)}, nil
}

// parseLine reads `name{labels} value [timestamp]`, if the name is a wanted one. It alters line.
func parseLine(line []byte) (name string, value float64, ok bool) {
	line = bytes.TrimSpace(line)
	end := bytes.IndexAny(line, "{ \t")
	if end < 0 {
		return "", 0, false
	}
	if colon := bytes.IndexByte(line[:end], ':'); colon >= 0 {
		line[colon] = '_'
	}
	i := slices.IndexFunc(allNames, func(name string) bool { return name == string(line[:end]) })
	if i < 0 {
		return "", 0, false
	}
	fields := bytes.Fields(line[max(end, bytes.LastIndexByte(line, '}')+1):])
	if len(fields) == 0 {
		return "", 0, false
	}
	value, err := strconv.ParseFloat(string(fields[0]), 64)
	return allNames[i], value, err == nil && value >= 0 && value <= largestValue
}
