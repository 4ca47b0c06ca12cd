//go:build real

package real

import (
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"example.com/parley/test/internal/harness"
)

var (
	validate   = flag.Bool("validate", false, "compare predictions with live runs, which takes minutes and two idle cores")
	serveFlags = flag.String("serve", "--base-latency 50ms --prefill-per-token 120us --decode-per-token 32ms --batch-slowdown 0.035 "+
		"--max-batch 14 --cache-tokens 27000 --jitter 0.2", "the simulated server that is probed")
	keep = flag.String("keep", "", "a folder in which to keep the profiles and runs of -validate")
)

// figures are what the targets are about.
type figures struct {
	Metrics struct {
		TTFT    harness.Metric `json:"time_to_first_token"`
		Latency harness.Metric `json:"request_latency"`
	}
	CachedShare float64 `json:"cached_share"`
	Counts      harness.Counts
}

// targets are the largest errors allowed, in percent and, for the cached share, in points. 0 is no target.
type targets struct{ ttft, latency, cachedShare float64 }

// A comparison is the same sessions, played live and predicted.
type comparison struct{ live, predicted figures }

func startValidation(t *testing.T) {
	t.Helper()
	if !*validate {
		t.Skip("it is timed: run make validate")
	}
	t.Parallel()
}

// outputDir returns a new folder for the test's files.
func outputDir(t *testing.T) string {
	t.Helper()
	if *keep == "" {
		return t.TempDir()
	}
	dir, err := filepath.Abs(filepath.Join(*keep, t.Name()))
	harness.Must(t, err)
	harness.Must(t, os.MkdirAll(dir, 0o755))
	return dir
}

// probe returns the path of the profile that parley fit makes of a server, of which it is told only the URL.
func (s server) probe(t *testing.T) string {
	t.Helper()
	path := filepath.Join(outputDir(t), "server.json")
	output, err := s.Command(s.Ctx, harness.Parley, "fit", "--url", s.url, "--output", path).CombinedOutput()
	t.Logf("%s", output)
	harness.Must(t, err)
	return path
}

// comparePrediction plays sessions against s and predicts them, logs a row of the table, and fails the test for each target that is missed.
func (s server) comparePrediction(t *testing.T, sessions, profile, fleet string, want targets) (c comparison) {
	t.Helper()
	dir := outputDir(t)
	play := func(name, flags string, more ...string) figures {
		args := append(strings.Fields("profile --json "+sessions+" "+flags), append(more, "--artifact-dir", filepath.Join(dir, name))...)
		f := harness.Decode[figures](t, s.Run(t, harness.Parley, args...))
		if f.Counts.OK != f.Counts.Planned {
			t.Errorf("%s: %d of %d turns were ok", name, f.Counts.OK, f.Counts.Planned)
		}
		return f
	}
	c.live, c.predicted = play("live", "-m "+modelName, "--url", s.url), play("predicted", fleet, "--predict", profile)

	row := fmt.Sprintf("| %s | %d |", t.Name(), c.live.Counts.OK)
	add := func(name string, live, predicted, off, target float64) {
		row += fmt.Sprintf(" %.0f | %.0f (%+.1f) |", live, predicted, off)
		if target > 0 && !(math.Abs(off) <= target) {
			t.Errorf("%s is off by %.1f, and the target is %v", name, off, target)
		}
	}
	live, predicted := c.live.Metrics, c.predicted.Metrics
	add("mean TTFT", live.TTFT.Avg, predicted.TTFT.Avg, 100*(predicted.TTFT.Avg/live.TTFT.Avg-1), want.ttft)
	add("mean latency", live.Latency.Avg, predicted.Latency.Avg, 100*(predicted.Latency.Avg/live.Latency.Avg-1), want.latency)
	add("the cached share", 100*c.live.CachedShare, 100*c.predicted.CachedShare, 100*(c.predicted.CachedShare-c.live.CachedShare), want.cachedShare)
	load, _ := os.ReadFile("/proc/loadavg")
	t.Logf("turns, then TTFT, latency and cached share, each live and predicted; load average %.5s\n%s", load, row)
	return c
}

// startSimulator returns parley serve once it listens.
func startSimulator(t *testing.T) server {
	t.Helper()
	s := server{Sandbox: harness.NewSandbox(t)}
	log := s.Daemon(t, harness.Parley, strings.Fields("serve --port 0 --model "+modelName+" "+*serveFlags)...)
	s.Await(t, "parley serve", func() bool {
		s.url = strings.TrimSpace(regexp.MustCompile(`http://\S+\n`).FindString(harness.Read(t, log)))
		return s.url != ""
	})
	return s
}

// startRouter returns sglang-router, once it has two new simulators behind it.
func startRouter(t *testing.T, policy string) server {
	t.Helper()
	workers := []string{startSimulator(t).url, startSimulator(t).url}
	ports := harness.FreePorts(t, 2)
	s := server{Sandbox: harness.NewSandbox(t), url: "http://127.0.0.1:" + ports[0]}
	s.Env = append(s.Env, "HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1")
	s.Daemon(t, toolPath(t, "SGLANG_ROUTER", "sglang-router"), append([]string{
		"-m", "sglang_router.launch_router", "--policy", policy, "--log-level", "warn", "--host", "127.0.0.1", "--port", ports[0],
		"--prometheus-host", "127.0.0.1", "--prometheus-port", ports[1], "--worker-urls",
	}, workers...)...)
	s.Await(t, "the router's workers", func() bool {
		response, err := s.request("/workers", "")
		if err != nil {
			return false
		}
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		return strings.Count(string(body), `"is_healthy":true`) == len(workers)
	})
	return s
}

func TestPredictionOfTheSimulator(t *testing.T) {
	startValidation(t)
	profile := startSimulator(t).probe(t)
	// Sessions come at a fixed rate, so the longer they think, the more of them compete for the cache.
	sessions := func(replicas int, delayRatio string) string {
		return fmt.Sprintf("--session-rate %v --num-sessions %d --session-turns-mean 5 --session-turn-delay-mean 6s --session-turn-delay-stddev 3s "+
			"--isl 400 --synthetic-input-tokens-stddev 150 --osl 40 --output-tokens-stddev 15 --random-seed 7 --session-delay-ratio %s", 0.6*float64(replicas), 60*replicas, delayRatio)
	}
	for _, ratio := range []string{"0.5", "1", "2"} {
		t.Run("delay_ratio_"+ratio, func(t *testing.T) {
			t.Parallel()
			startSimulator(t).comparePrediction(t, sessions(1, ratio), profile, "", targets{ttft: 20, latency: 10, cachedShare: 5})
		})
	}
	t.Run("router", func(t *testing.T) {
		t.Parallel()
		var results [2]comparison
		var group sync.WaitGroup
		for i, routing := range []string{"round-robin", "cache-aware"} {
			group.Go(func() {
				t.Run(routing, func(t *testing.T) {
					router := startRouter(t, strings.ReplaceAll(routing, "-", "_"))
					results[i] = router.comparePrediction(t, sessions(2, "1"), profile, "--replicas 2 --routing "+routing, targets{cachedShare: 10})
				})
			})
		}
		group.Wait()
		if a, b := results[0], results[1]; a.live.CachedShare < b.live.CachedShare != (a.predicted.CachedShare < b.predicted.CachedShare) {
			t.Error("the prediction puts the two rules in the other order")
		}
	})
}

func TestPredictionOfLlamaServer(t *testing.T) {
	startValidation(t)
	// With the tiny model, the time would go on HTTP and on sampling rather than on steps.
	e := llamaServer
	e.model = shape{layers: 4, heads: 6, width: 384, hiddenWidth: 1024}
	s := e.start(t, fullVocabulary(t))
	profile := s.probe(t)
	// Two users leave slots free, and eight must share the four.
	for _, users := range []int{2, 8} {
		t.Run(strconv.Itoa(users)+"_users", func(t *testing.T) {
			sessions := fmt.Sprintf("--session-concurrency %d --num-sessions %d --session-turns-mean 4 --session-turn-delay-mean 300 --session-turn-delay-stddev 150 "+
				"--isl 150 --synthetic-input-tokens-stddev 50 --osl 40 --output-tokens-stddev 15", users, 8+2*users)
			s.comparePrediction(t, sessions, profile, "", targets{latency: 20})
		})
	}
}
