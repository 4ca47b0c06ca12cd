//go:build browser

package browser

import (
	"context"
	"encoding/json"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/parley/test/internal/harness"
)

// view is what testdata/probe.html measured at one width.
type view struct {
	Width    int
	Dark     bool
	Faults   []string
	Headings []string // of sections, and of charts that draw something
	External int      // scripts, links and things loaded
}

func TestMain(m *testing.M) { harness.Main(m, harness.Build) }

func TestReport(t *testing.T) {
	for _, c := range []struct {
		name, flags string
		headings    []string
	}{
		{"busy", "--num-sessions 60 --session-concurrency 30 --session-turns-mean 5 --session-turns-stddev 2 " +
			"--session-turn-delay-mean 100 --session-turn-delay-stddev 100 --sim-cache-tokens 40000",
			[]string{
				"Statistics", "TTFT percentiles by turn", "TTFT against prompt length", "Cached and reusable tokens by turn",
				"Cache hits against idle gap", "Load over time", "Latency over time", "Sessions", "Slowest first tokens", "Failures", "Repeat this run",
			}},
		{"deep without streaming", "--num-sessions 1 --session-turns-mean 150 --synthetic-input-tokens-mean 10 --no-streaming",
			[]string{"Latency percentiles by turn", "Latency against prompt length", "Sessions", "Slowest whole replies"}},
		{"one turn", "--num-sessions 1 --session-turns-mean 1", []string{"TTFT percentiles by turn", "Sessions"}},
		{"all failed", "--num-sessions 4 --session-concurrency 4 --sim-context-window 100 --no-preflight --model m --max-error-rate 1",
			[]string{"Failures", "Sessions"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := profile(t, c.flags)
			for _, dark := range []bool{false, true} {
				for _, v := range open(t, path, dark) {
					v.check(t, dark, c.headings)
				}
			}
		})
	}
}

func (v view) check(t *testing.T, dark bool, headings []string) {
	t.Helper()
	if v.Dark != dark || v.External > 0 || len(v.Faults) > 0 {
		t.Errorf("with dark = %v: %+v", dark, v)
	}
	for _, heading := range headings {
		if !slices.Contains(v.Headings, heading) {
			t.Errorf("no %q among %q", heading, v.Headings)
		}
	}
}

// profile runs against the simulator, and returns the page that the output names.
func profile(t *testing.T, flags string) string {
	t.Helper()
	const quick = "profile --simulate --output-tokens-mean 5 --sim-base-latency 1ms --sim-decode-per-token 1ms --sim-prefill-per-token 5us "
	out, err := exec.Command(harness.Parley, append(strings.Fields(quick+flags), "--artifact-dir", t.TempDir())...).CombinedOutput()
	match := regexp.MustCompile(`(?m)^Report: (.*report\.html)$`).FindSubmatch(out)
	if match == nil {
		t.Fatalf("no page was named: %v\n%s", err, out)
	}
	return string(match[1])
}

// open shows a page inside the probe. One origin serves both, so that the probe may look in.
func open(t *testing.T, path string, dark bool) (views []view) {
	t.Helper()
	files := map[string]string{"/probe": "testdata/probe.html", "/report.html": path}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if file, ok := files[r.URL.Path]; ok {
			http.ServeFile(w, r, file)
		}
	}))
	defer server.Close()
	dom := chromium(t, dark, server.URL+"/probe")
	_, result, _ := strings.Cut(dom, `<pre id="result">`)
	result, _, _ = strings.Cut(result, "</pre>")
	if err := json.Unmarshal([]byte(html.UnescapeString(result)), &views); err != nil || len(views) == 0 {
		t.Fatalf("the probe measured nothing: %v\n%s", err, dom)
	}
	return views
}

func chromium(t *testing.T, dark bool, url string) (dom string) {
	t.Helper()
	scheme := "1"
	if dark {
		scheme = "0"
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(),
		"--hide-scrollbars", "--blink-settings=preferredColorScheme=" + scheme, "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "chromium", append(args, url)...)
	cmd.WaitDelay = 10 * time.Second
	dom, err := harness.Output(cmd)
	if err != nil {
		t.Fatalf("chromium, which must be on the PATH: %v", err)
	}
	return dom
}
