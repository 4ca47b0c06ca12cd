package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// peerLoad is 2,000 tokens a second, which is meant to leave every client some of its core.
var peerLoad = load{Sessions: 100, AtOnce: 100, Turns: 3, In: 50, Out: 100, First: 100 * ms, Gap: 50 * ms, Sampled: true}

// peers runs Parley, AIPerf and GuideLLM on one load, and prints a row for each. It has no targets.
func (d *driver) peers() error {
	aiperf, guidellm := os.Getenv("AIPERF"), os.Getenv("GUIDELLM")
	if aiperf == "" || guidellm == "" {
		note("skipped: run it with make bench BENCH=peers")
		return nil
	}
	note("%-9s %21s %9s %20s %20s", "", "CPU µs a token", "peak", "TTFT p50, ms", "TTFT p99, ms")
	note("%-9s %10s %10s %9s %10s %9s %10s %9s", "", "under load", "in all", "MB", "true", "error", "true", "error")
	for _, p := range []struct {
		client
		ttft func(dir string) (reportedTTFT, error)
	}{
		{d.parley(), parleyTTFT}, {aiperfClient(aiperf), aiperfTTFT}, {guidellmClient(guidellm), guidellmTTFT},
	} {
		t, err := d.try(p.client, peerLoad)
		if err != nil {
			return err
		}
		ttft, err := p.ttft(t.dir)
		if err != nil {
			return err
		}
		if ttft.P50 == 0 || ttft.P99 == 0 {
			return fmt.Errorf("the report of %s has no TTFT", p.name)
		}
		if err := t.printRow(p.name, ttft); err != nil {
			return err
		}
	}
	return nil
}

// reportedTTFT is the TTFT in a client's own report, in milliseconds.
type reportedTTFT struct{ P50, P99 float64 }

func (t *trial) printRow(name string, ttft reportedTTFT) error {
	var trueMS []float64
	var times []int64
	err := t.eachReply(func(s logEntry) {
		trueMS = append(trueMS, s.ttftMS())
		times = append(times, s.Stamped, s.FirstToken+int64(s.Tokens-1)*int64(t.load.Gap))
	})
	if err != nil {
		return err
	}
	underLoad := t.cpuAt(time.Unix(0, slices.Max(times))) - t.cpuAt(time.Unix(0, slices.Min(times)))
	p50, p99 := percentile(trueMS, 50), percentile(trueMS, 99)
	note("%-9s %10.1f %10.1f %9.0f %10.2f %+9.2f %10.2f %+9.2f", name,
		underLoad.Seconds()*1e6/float64(t.load.tokens()), t.microsPerToken(), t.megabytes(), p50, ttft.P50-p50, p99, ttft.P99-p99)
	return nil
}

// pythonTool runs a program of scripts/tool in dir. TOKENIZER in args stands for the folder of its tokenizer.
func pythonTool(program, dir, args string) *exec.Cmd {
	words := strings.Fields(args)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "TOKENIZER", filepath.Join(program, "../../model"))
	}
	// A tool that hangs is ended, together with its workers.
	cmd := exec.Command("timeout", append([]string{"--verbose", "--kill-after=5s", "5m", program}, words...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "HF_HUB_DISABLE_TELEMETRY=1"}
	return cmd
}

// AIPerf takes its counts from the server, as the others do, and runs one worker for its one core.
func aiperfClient(program string) client {
	return client{"AIPerf", func(l load, dir string) *exec.Cmd {
		return pythonTool(program, dir, fmt.Sprintf(`profile --url http://%s --model %s --endpoint-type chat --streaming
			--conversation-num %d --concurrency %d --conversation-turn-mean %d --isl %d --osl %d
			--tokenizer TOKENIZER --use-server-token-count --workers-max 1
			--ui none --no-gpu-telemetry --no-server-metrics --artifact-dir aiperf`,
			l.Address, model, l.Sessions, l.AtOnce, l.Turns, l.In, l.Out))
	}}
}

func guidellmClient(program string) client {
	return client{"GuideLLM", func(l load, dir string) *exec.Cmd {
		cmd := pythonTool(program, dir, fmt.Sprintf(`run --backend kind=openai_http,target=http://%s,model=%s,validate_backend=false
			--profile kind=concurrent,streams=%d --constraint kind=max_requests,count=%d
			--data kind=synthetic_text,turns=%d,prompt_tokens=%d,output_tokens=%d --data-loader kind=pytorch,samples=%d
			--tokenizer kind=huggingface_auto,model=TOKENIZER --disable-console-interactive --output kind=json,path=guidellm.json`,
			l.Address, model, l.AtOnce, l.requests(), l.Turns, l.In, l.Out, l.Sessions))
		// Python sizes its pool of threads by the cores that it may use, and with one core's pool GuideLLM never starts.
		cmd.Env = append(cmd.Env, "GUIDELLM__MAX_WORKER_PROCESSES=1", "PYTHON_CPU_COUNT=8")
		return cmd
	}}
}

func parleyTTFT(dir string) (reportedTTFT, error) {
	var summary struct{ Metrics map[string]reportedTTFT }
	err := readReport(&summary, dir, "*/summary.json")
	return summary.Metrics["time_to_first_token"], err
}

func aiperfTTFT(dir string) (reportedTTFT, error) {
	var summary struct {
		TTFT reportedTTFT `json:"time_to_first_token"`
	}
	err := readReport(&summary, dir, "aiperf/profile_export_aiperf.json")
	return summary.TTFT, err
}

func guidellmTTFT(dir string) (reportedTTFT, error) {
	var summary struct {
		Benchmarks [1]struct {
			Metrics struct {
				TTFT struct {
					Successful struct{ Percentiles reportedTTFT }
				} `json:"time_to_first_token_ms"`
			}
		}
	}
	err := readReport(&summary, dir, "guidellm.json")
	return summary.Benchmarks[0].Metrics.TTFT.Successful.Percentiles, err
}
