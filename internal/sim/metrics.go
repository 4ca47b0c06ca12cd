package sim

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// metrics answers in Prometheus's text format, under vLLM's names.
func (a *api) metrics(w http.ResponseWriter, _ *http.Request) {
	e := a.engine
	var c counts
	var usage float64
	e.locked(func() { c, usage = e.counts, e.cache.usage() })

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	write := func(name, kind string, value float64) {
		_, _ = fmt.Fprintf(w, "# TYPE vllm:%[1]s %[2]s\nvllm:%[1]s{model_name=\"%[3]s\"} %[4]s\n",
			name, kind, labelEscaper.Replace(e.Model), strconv.FormatFloat(value, 'f', -1, 64))
	}
	write("num_requests_waiting", "gauge", float64(c.waiting))
	write("num_requests_running", "gauge", float64(c.running))
	write("kv_cache_usage_perc", "gauge", usage)
	write("prefix_cache_queries_total", "counter", float64(c.promptTokens))
	write("prefix_cache_hits_total", "counter", float64(c.cachedTokens))
	write("prompt_tokens_total", "counter", float64(c.promptTokens))
	write("generation_tokens_total", "counter", float64(c.generatedTokens))
}
