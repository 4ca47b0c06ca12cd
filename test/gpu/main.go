// Command gpu scores the prediction model on public measurements of vLLM, which docs/validation.md names.
//
//	go run ./test/gpu [-profile examples/server.json] FOLDER
//
// FOLDER holds sweeps_llama8b.csv (sweeps.go), and rtx4090_llama8b.csv and rtxpro6000_llama8b.csv (runs.go).
package main

import (
	"encoding/csv"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	profile := flag.String("profile", "", "write the example profile to this file, and score nothing")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: gpu [-profile FILE] FOLDER")
	}
	if err := run(flag.Arg(0), *profile); err != nil {
		log.Fatal(err)
	}
}

func run(folder, profile string) error {
	loads, err := readSweeps(filepath.Join(folder, "sweeps_llama8b.csv"))
	if err != nil {
		return err
	}
	if profile != "" {
		return exampleProfile(loads).Save(profile)
	}
	if err := scoreRuns(folder); err != nil {
		return err
	}
	scoreSweeps(loads)
	return nil
}

func readCSV(path string) ([][]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	rows, err := csv.NewReader(file).ReadAll()
	if err == nil && len(rows) < 2 {
		err = fmt.Errorf("%s has no rows", path)
	}
	return rows, err
}

// verdict writes an error in percent, and marks it if it misses its target.
func verdict(format string, fraction, target float64) string {
	text := fmt.Sprintf(format, fraction*100)
	if !(max(fraction, -fraction) <= target) {
		text += " MISS"
	}
	return text
}
