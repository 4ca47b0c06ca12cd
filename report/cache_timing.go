package report

import (
	"cmp"
	"math"
	"slices"
)

// setUnqueued marks the rows that were sent while no other request waited for a first token. It reorders rows.
func setUnqueued(rows []row) {
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.sent, b.sent), cmp.Compare(a.ended, b.ended)) })
	busyUntil := map[uint16]int64{}
	for i := range rows {
		r := &rows[i]
		r.unqueued = r.sent >= busyUntil[r.url]
		busyUntil[r.url] = max(busyUntil[r.url], r.firstToken())
	}
}

// historyCost is what TTFT tells of a cache. If neither paid nor cheap is set, it cannot tell.
type historyCost struct {
	perToken    float64 // milliseconds for each reusable token
	paid, cheap bool
}

const (
	leastFitTurns = 12
	paidShare     = 0.6  // of a new token's cost, from which a reusable one is paid for
	cheapShare    = 0.4  // and up to which it is cheap
	paidOfCeiling = 0.3  // paidShare, where only a ceiling on that cost is known
	attentionSpan = 8000 // tokens of context at which attention may double a token's cost
	slightShare   = 0.2  // of TTFT, under which history is no burden
	slightMS      = 5
)

// fitHistoryCost fits TTFT = base + a × new tokens + b × reusable tokens to the unqueued rows that keep chooses.
func fitHistoryCost(rows []row, keep func(*row) bool) historyCost {
	var fit plane
	var history, ttft mean // of the long turns
	for r := range okRows(rows) {
		if !r.unqueued || r.truncated || r.reusable < 0 || r.prompt <= 0 || math.IsNaN(r.ttft) || !keep(r) {
			continue
		}
		fit.add(max(r.prompt-r.reusable, 0).float(), r.reusable.float(), r.ttft)
		if r.long() {
			history.add(r.reusable.float(), 1)
			ttft.add(r.ttft, 1)
		}
	}
	if fit.n < leastFitTurns || history.wholes < leastSideTurns {
		return historyCost{}
	}
	fresh, reused := fit.slopes()
	slight := max(slightShare**ttft.value(), slightMS) / *history.value()
	// With no base at all, a new token would cost this much. Even a cached history makes new tokens dearer, by attention.
	ceiling := (fit.mean[z] - reused.low()*fit.mean[y]) / fit.mean[x]
	nearCeiling := reused.low() >= (paidOfCeiling+fit.mean[x]/attentionSpan)*ceiling
	nearFresh := fresh.low() > 0 && reused.low() >= paidShare*fresh.value
	cheap := reused.high() < slight || reused.high() < cheapShare*fresh.low()
	return historyCost{perToken: reused.value, cheap: cheap, paid: reused.low() > slight && (nearFresh || nearCeiling) && !cheap}
}

// slope is an estimate with its standard error. Both are NaN if the data do not fix it.
type slope struct{ value, err float64 }

func (s slope) low() float64  { return s.value - sigmas*s.err }
func (s slope) high() float64 { return s.value + sigmas*s.err }

// plane fits z to x and y by least squares, without keeping the points.
type plane struct {
	n    float64
	mean [3]float64
	sums [3][3]float64 // of the products of deviations
}

const x, y, z = 0, 1, 2

func (p *plane) add(point ...float64) {
	p.n++
	var deviation [3]float64
	for i := range deviation {
		deviation[i] = point[i] - p.mean[i]
		p.mean[i] += deviation[i] / p.n
	}
	for i := range deviation {
		for j := range deviation {
			p.sums[i][j] += deviation[i] * (point[j] - p.mean[j])
		}
	}
}

func (p *plane) slopes() (ofX, ofY slope) {
	const leastSpread, mostCorrelation = 0.05, 0.99
	s, unknown := p.sums, slope{math.NaN(), math.NaN()}
	varies := func(i int) bool { return math.Sqrt(s[i][i]/p.n) > leastSpread*p.mean[i] }
	switch {
	case !varies(y):
		return unknown, unknown
	case !varies(x):
		b := s[y][z] / s[y][y]
		return unknown, slope{b, math.Sqrt(max(s[z][z]-b*s[y][z], 0) / (p.n - 2) / s[y][y])}
	case math.Abs(s[x][y]) > mostCorrelation*math.Sqrt(s[x][x]*s[y][y]):
		return unknown, unknown
	}
	det := s[x][x]*s[y][y] - s[x][y]*s[x][y]
	a, b := (s[x][z]*s[y][y]-s[y][z]*s[x][y])/det, (s[y][z]*s[x][x]-s[x][z]*s[x][y])/det
	noise := max(s[z][z]-a*s[x][z]-b*s[y][z], 0) / (p.n - 3)
	return slope{a, math.Sqrt(noise * s[y][y] / det)}, slope{b, math.Sqrt(noise * s[x][x] / det)}
}
