package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
)

// roles are what the driver starts this same program as. Each takes a load, as JSON.
var roles = map[string]func(load) error{
	"as-server":    serve,
	"as-floor":     func(l load) error { return l.play(floorSession) },
	"as-obvious":   func(l load) error { return l.play(obviousSession) },
	"as-spinner":   spin,
	"as-stopwatch": stopwatch,
}

type benchmark struct {
	name string
	run  func(*driver) error
}

var benchmarks = []benchmark{
	{"cost", (*driver).cost},
	{"peer", (*driver).peer},
	{"peers", (*driver).peers},
	{"truth", (*driver).truth},
	{"watched", (*driver).watched},
	{"live", (*driver).live},
	{"scale", (*driver).scale},
	{"starved", (*driver).starved},
	{"record", (*driver).record},
	{"predict", (*driver).predict},
}

func run(args []string) error {
	if len(args) == 2 && roles[args[0]] != nil {
		var l load
		if err := json.Unmarshal([]byte(args[1]), &l); err != nil {
			return err
		}
		return roles[args[0]](l)
	}
	d := &driver{nyannPath: os.Getenv("NYANN_BENCH")}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&d.parleyPath, "parley", "./parley", "the binary to measure")
	flags.IntVar(&d.runs, "runs", 5, "runs of each client in cost and peer")
	_ = flags.Parse(args) // exits on an error
	if d.runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	chosen, err := choose(flags.Args())
	if err != nil {
		return err
	}
	return d.runAll(chosen)
}

// choose returns the benchmarks with these names, or all if there are none.
func choose(names []string) (chosen []benchmark, err error) {
	if len(names) == 0 {
		return benchmarks, nil
	}
	var known []string
	for _, b := range benchmarks {
		known = append(known, b.name)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no benchmark is named %q: choose from %v", name, known)
		}
		chosen = append(chosen, benchmarks[i])
	}
	return chosen, nil
}

// driver runs benchmarks and counts the missed targets.
type driver struct {
	parleyPath, nyannPath string
	runs                  int

	self                   string // this program
	dir                    string // scratch
	serverCore, clientCore int
	missed                 int
}

func (d *driver) runAll(chosen []benchmark) (err error) {
	if d.self, err = os.Executable(); err != nil {
		return err
	}
	if d.serverCore, d.clientCore, err = twoCores(); err != nil {
		return err
	}
	if d.dir, err = os.MkdirTemp("", "parley-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(d.dir) }()
	for _, b := range chosen {
		fmt.Println(b.name)
		if err := b.run(d); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	if d.missed > 0 {
		return fmt.Errorf("targets missed: %d", d.missed)
	}
	return nil
}

// note prints a figure that has no target.
func note(format string, args ...any) { fmt.Printf("          "+format+"\n", args...) }

func (d *driver) check(measure, figure, target string, met bool) {
	verdict := "ok"
	if !met {
		verdict = "MISSED"
		d.missed++
	}
	fmt.Printf("  %-7s %-50s %9s   target: %s\n", verdict, measure, figure, target)
}

func (d *driver) atMost(measure string, figure, limit float64) {
	d.check(measure, fmt.Sprintf("%.3f", figure), fmt.Sprintf("at most %g", limit), figure <= limit)
}
