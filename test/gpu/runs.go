package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// scoreRuns has `parley fit` fit the first half of each run's timings, and check the second. All arrivals and lengths are given.
func scoreRuns(folder string) error {
	scratch, err := os.MkdirTemp("", "parley-gpu")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	profile, first, second := filepath.Join(scratch, "server.json"), filepath.Join(scratch, "1.csv"), filepath.Join(scratch, "2.csv")

	fmt.Println("| Run, second half | Mean TTFT (target 15) | Mean ITL | Mean latency (target 5) |\n|---|--:|--:|--:|")
	for _, run := range []struct{ name, limits string }{
		{"rtx4090", "--max-batch 256 --step-tokens 2048 --kv-tokens 41408"},
		{"rtxpro6000", "--max-batch 128 --step-tokens 2048"},
	} {
		rows, err := readCSV(filepath.Join(folder, run.name+"_llama8b.csv"))
		if err != nil {
			return err
		}
		for half, path := range []string{first, second} {
			var text strings.Builder
			for i, row := range rows {
				if i > 0 && (i-1)*2/(len(rows)-1) != half {
					row = row[:3] // load only
				}
				text.WriteString(strings.Join(row, ",") + "\n")
			}
			if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
				return err
			}
		}
		if _, err := parleyFit(append(strings.Fields(run.limits), first, "--output", profile)...); err != nil {
			return err
		}
		out, err := parleyFit("--check", profile, second, "--json")
		if err != nil {
			return err
		}
		var check struct {
			TTFT    means `json:"ttft_ms"`
			ITL     means `json:"itl_ms"`
			Latency means `json:"latency_ms"`
		}
		if err := json.Unmarshal(out, &check); err != nil {
			return err
		}
		fmt.Printf("| %s | %s | %+.1f | %s |\n", run.name, verdict("%+.1f", check.TTFT.off(), 0.15), check.ITL.off()*100, verdict("%+.1f", check.Latency.off(), 0.05))
	}
	return nil
}

type means struct{ Measured, Predicted struct{ Mean float64 } }

func (m means) off() float64 { return m.Predicted.Mean/m.Measured.Mean - 1 }

func parleyFit(args ...string) ([]byte, error) {
	cmd := exec.Command("go", append([]string{"run", "example.com/parley/cmd/parley", "fit"}, args...)...)
	cmd.Stderr = os.Stderr
	return cmd.Output()
}
