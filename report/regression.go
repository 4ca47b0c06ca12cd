package report

import "math"

type point [3]float64

const x, y, z = 0, 1, 2

// regression fits z to x and y by least squares, without keeping the points.
type regression struct {
	n    float64
	mean point
	sums [3]point // of the products of deviations
}

func (p *regression) add(q point) {
	p.n++
	var deviation point
	for i := range q {
		deviation[i] = q[i] - p.mean[i]
		p.mean[i] += deviation[i] / p.n
	}
	for i := range q {
		for j := range q {
			p.sums[i][j] += deviation[i] * (q[j] - p.mean[j])
		}
	}
}

// slope is an estimate with its standard error, which is NaN if the points do not fix it.
type slope struct{ value, err float64 }

func (s slope) low() float64  { return s.value - sigmas*s.err }
func (s slope) high() float64 { return s.value + sigmas*s.err }

type fitResult struct {
	through  point
	ofX, ofY slope
	noise    float64 // the standard deviation of z around the plane; NaN if there is none
}

func (p *regression) solve() fitResult {
	const minSpread, maxCorrelation = 0.05, 0.99
	s, unknown := p.sums, slope{0, math.NaN()}
	varies := func(i int) bool { return math.Sqrt(s[i][i]/p.n) > minSpread*p.mean[i] }
	switch {
	case !varies(y), varies(x) && math.Abs(s[x][y]) > maxCorrelation*math.Sqrt(s[x][x]*s[y][y]):
		return fitResult{p.mean, unknown, unknown, math.NaN()}
	case !varies(x):
		b := s[y][z] / s[y][y]
		noise := math.Sqrt(max(s[z][z]-b*s[y][z], 0) / (p.n - 2))
		return fitResult{p.mean, unknown, slope{b, noise / math.Sqrt(s[y][y])}, noise}
	}
	det := s[x][x]*s[y][y] - s[x][y]*s[x][y]
	a, b := (s[x][z]*s[y][y]-s[y][z]*s[x][y])/det, (s[y][z]*s[x][x]-s[x][z]*s[x][y])/det
	noise := math.Sqrt(max(s[z][z]-a*s[x][z]-b*s[y][z], 0) / (p.n - 3))
	return fitResult{p.mean, slope{a, noise * math.Sqrt(s[y][y]/det)}, slope{b, noise * math.Sqrt(s[x][x]/det)}, noise}
}

// farBelow reports whether the fitted plane lies under q by more than noise or rounding explains.
func (s fitResult) farBelow(q point) bool {
	expected := s.through[z] + s.ofX.value*(q[x]-s.through[x]) + s.ofY.value*(q[y]-s.through[y])
	return q[z]-expected > max(2*s.noise, 0.01*q[z])
}
