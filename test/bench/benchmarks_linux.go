package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

const ms = time.Millisecond

var streaming = load{Sessions: 1000, AtOnce: 1000, Ramp: time.Second, Turns: 3, In: 50, Out: 100, First: 100 * ms, Gap: 25 * ms}

// clientCost is the CPU and memory that a client used over several runs.
type clientCost struct {
	micros    float64 // of CPU for a token: the median
	megabytes float64 // the highest peak
}

// alternate runs the clients in turn, so that a drift in the machine's speed affects them all.
func (d *driver) alternate(l load, clients ...client) ([]clientCost, error) {
	micros := make([][]float64, len(clients))
	costs := make([]clientCost, len(clients))
	for range d.runs {
		for i, c := range clients {
			t, err := d.try(c, l)
			if err != nil {
				return nil, err
			}
			note("%-11s %v", c.name, t)
			micros[i] = append(micros[i], t.microsPerToken())
			costs[i] = clientCost{percentile(micros[i], 50), max(costs[i].megabytes, t.megabytes())}
		}
	}
	for i, c := range clients {
		note("%-11s %.2f µs a token (%.2f to %.2f), %.1f MB",
			c.name, costs[i].micros, slices.Min(micros[i]), slices.Max(micros[i]), costs[i].megabytes)
	}
	return costs, nil
}

func (d *driver) cost() error {
	costs, err := d.alternate(streaming, d.baseline("floor"), d.parley(), d.baseline("obvious"))
	if err != nil {
		return err
	}
	floor, parley, obvious := costs[0], costs[1], costs[2]
	d.atMost("CPU a token, against the floor", parley.micros/floor.micros, 1.25)
	ratio := parley.micros / obvious.micros
	d.check("CPU a token, against the obvious client", fmt.Sprintf("%.3f", ratio), "below 1", ratio < 1)
	d.atMost("peak memory, MB", parley.megabytes, 80)
	return nil
}

func (d *driver) peer() error {
	if d.nyannPath == "" {
		note("skipped: NYANN_BENCH does not name a nyann-bench binary")
		return nil
	}
	l := streaming
	l.Ramp = 0 // with a ramp and a request limit, nyann-bench opens only half the sessions
	costs, err := d.alternate(l, d.parley(), d.nyann())
	if err != nil {
		return err
	}
	d.atMost("CPU a token, against nyann-bench", costs[0].micros/costs[1].micros, 0.7)
	return nil
}

func (d *driver) truth() error { return d.checkTruth(d.parley()) }

func (d *driver) checkTruth(parley client) error {
	a, err := d.tryParleyAs(parley, load{Sessions: 2000, AtOnce: 2000, Turns: 2, In: 50, Out: 30, First: 300 * ms, Gap: 100 * ms})
	if err != nil {
		return err
	}
	note("TTFT error, ms: %s", spread(a.ttftErrors))
	d.checkTurns(a.bad)
	d.atMost("p99 error of TTFT, ms", percentile(a.ttftErrors, 99), 1)
	return nil
}

func (d *driver) live() error {
	a, err := d.tryParley(load{
		Sessions: 10_000, AtOnce: 10_000, Ramp: 10 * time.Second, Turns: 3, In: 500, Out: 20,
		Think: 10 * time.Second, First: 100 * ms, Gap: 25 * ms,
	})
	if err != nil {
		return err
	}
	note("TTFT error, ms: %s", spread(a.ttftErrors))
	note("lag of turns 2 and 3, ms: %s", spread(a.laterLags))
	d.checkTurns(a.bad)
	d.atMost("peak memory, MB", a.megabytes(), 500)
	d.atMost("p99 lag of turns 2 and 3, ms", percentile(a.laterLags, 99), 10)
	return nil
}

func (d *driver) scale() error {
	short := func(turns int) load { return load{Sessions: turns / 4, AtOnce: 64, Turns: 4, In: 20, Out: 4} }
	var runs []*parleyTrial
	for _, l := range []load{short(20_000), short(200_000), {Sessions: 1, AtOnce: 1, Turns: 200, In: 500, Out: 20}} {
		a, err := d.tryParley(l)
		if err != nil {
			return err
		}
		runs = append(runs, a)
	}
	few, many, long := runs[0], runs[1], runs[2]
	d.checkTurns(few.bad + many.bad + long.bad)
	d.atMost("CPU of 200,000 turns, against 20,000", many.cpu.Seconds()/few.cpu.Seconds(), 12)
	d.atMost("peak bytes for each further turn", float64(many.peak-few.peak)/float64(many.load.requests()-few.load.requests()), 250)
	d.atMost("CPU of one long session, against 200,000 turns", long.cpu.Seconds()/many.cpu.Seconds(), 0.1)
	return nil
}

// starved runs one light load twice: with a core to itself, and sharing it with a spinner.
func (d *driver) starved() error {
	l := streaming
	l.Sessions, l.AtOnce, l.Turns, l.Out = 400, 400, 2, 40 // about a fifth of a core, well above its share beside the spinner
	if err := d.expectOverloaded(l, false); err != nil {
		return err
	}
	stop, err := d.background(d.clientCore, "as-spinner", l, nil)
	if err != nil {
		return err
	}
	err = d.expectOverloaded(l, true)
	_, stopErr := stop()
	return errors.Join(err, stopErr)
}

func (d *driver) expectOverloaded(l load, want bool) error {
	a, err := d.tryParley(l)
	if err != nil {
		return err
	}
	note("TTFT error, ms: %s", spread(a.ttftErrors))
	d.checkOverloaded(a, want)
	return nil
}

func (d *driver) checkTurns(bad int) {
	d.check("turns failed, lost or miscounted", strconv.Itoa(bad), "0", bad == 0)
}

func (d *driver) checkOverloaded(a *parleyTrial, want bool) {
	words := map[bool]string{false: "absent", true: "raised"}
	raised := a.overloaded != ""
	d.check("client_overloaded", words[raised], words[want], raised == want)
}
