package capacity

import (
	"fmt"
	"math"
	"strconv"

	"example.com/parley/internal/display"
)

// Quantity is what a search varies.
type Quantity int

// The quantities. Speedup is varied only to find the headroom on a trace.
const (
	Concurrency Quantity = iota
	Rate
	Speedup
	Replicas
)

var quantities = [...]struct{ column, axis, folder string }{
	Concurrency: {"Sessions", "Sessions at once", "session_concurrency"},
	Rate:        {"Sessions/s", "New sessions a second", "session_rate"},
	Speedup:     {"Speedup", "Speedup of the trace", "speedup"},
	Replicas:    {"Replicas", "Replicas", "replicas"},
}

// Point is the load of a step, which is one of the first three fields, and its fleet.
type Point struct {
	Sessions int     `json:"sessions,omitempty"`
	Rate     float64 `json:"session_rate,omitempty"`
	Speedup  float64 `json:"speedup,omitempty"`
	Replicas int     `json:"replicas,omitempty"` // 0 unless the step is predicted
}

// load returns the quantity that sets the load.
func (p Point) load() Quantity {
	switch {
	case p.Rate > 0:
		return Rate
	case p.Speedup > 0:
		return Speedup
	}
	return Concurrency
}

func (p Point) value(q Quantity) float64 {
	return [...]float64{Concurrency: float64(p.Sessions), Rate: p.Rate, Speedup: p.Speedup, Replicas: float64(p.Replicas)}[q]
}

// figure writes the value of q for people.
func (p Point) figure(q Quantity) string {
	v := p.value(q)
	if v == math.Trunc(v) {
		return display.Number(v, 0)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// name is the value of q with its unit.
func (p Point) name(q Quantity) string {
	switch {
	case q == Replicas:
		return display.Count(p.Replicas, "replica")
	case q == Speedup:
		return "the trace at a speedup of " + p.figure(q)
	case q == Rate && p.Rate == 1:
		return "1 new session a second"
	case q == Rate:
		return p.figure(q) + " new sessions a second"
	}
	return display.Count(p.Sessions, "session")
}

// folder names the run folder of a step in a search over q.
func (p Point) folder(q Quantity) string {
	return quantities[q].folder + strconv.FormatFloat(p.value(q), 'f', -1, 64)
}

// The search works on whole numbers, called levels. The level of sessions or replicas is their count.
// That of a rate or a speedup counts in fractions of the value that the search starts from, which has this level.
const startLevel = 256

func (p Point) level(q Quantity) int {
	if q == Rate || q == Speedup {
		return startLevel
	}
	return int(p.value(q))
}

// at returns the point at a level of q, in a search that starts from p.
func (p Point) at(q Quantity, level int) Point {
	switch {
	case level == p.level(q):
	case q == Concurrency:
		p.Sessions = level
	case q == Replicas:
		p.Replicas = level
	case q == Rate:
		p.Rate = threeDigits(p.Rate * float64(level) / startLevel)
	case q == Speedup:
		p.Speedup = threeDigits(p.Speedup * float64(level) / startLevel)
	}
	return p
}

func threeDigits(v float64) float64 {
	v, _ = strconv.ParseFloat(fmt.Sprintf("%.3g", v), 64) // The text is a number.
	return v
}
