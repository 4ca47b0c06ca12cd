package html

import (
	"fmt"
	"math"
	"slices"

	"example.com/parley/internal/display"
	"example.com/parley/internal/page"
	"example.com/parley/report"
	"example.com/parley/report/internal/view"
)

const maxServers = 8

// serverGauges are the charts of a server's own metrics.
var serverGauges = [...]struct {
	title string
	axis  page.Axis
	of    func(report.ServerSample) float64
}{
	{"Queued requests", page.Axis{Label: "Requests", Whole: true}, func(s report.ServerSample) float64 { return floatOrNaN(s.Queued) }},
	{"Running requests", page.Axis{Label: "Requests", Whole: true}, func(s report.ServerSample) float64 { return floatOrNaN(s.Running) }},
	{"KV cache use", page.Axis{Label: "In use", Unit: "%", Reach: 100}, func(s report.ServerSample) float64 { return 100 * floatOrNaN(s.KVUse) }},
}

// gaugeTrack sums up the samples of one gauge in each window of the run.
type gaugeTrack [loadWindows]struct {
	count        int
	seconds, sum float64
}

func (g *gaugeTrack) add(atS, durationS, value float64) {
	if math.IsNaN(value) || atS < 0 || atS >= durationS {
		return
	}
	w := &g[min(int(loadWindows*atS/durationS), loadWindows-1)]
	w.count++
	w.seconds += atS
	w.sum += value
}

func (g *gaugeTrack) points() (points []page.Point) {
	for _, w := range g {
		if n := float64(w.count); n > 0 {
			points = append(points, page.Point{X: w.seconds / n, Y: w.sum / n, Note: "From " + display.Count(w.count, "sample")})
		}
	}
	return points
}

func serverSection(s *report.Summary) (*page.Section, error) {
	servers := s.Servers[:min(len(s.Servers), maxServers)]
	tracks := make([][len(serverGauges)]gaugeTrack, len(servers))
	err := s.EachServerSample(func(sample report.ServerSample) {
		if i := slices.IndexFunc(servers, func(l report.ServerLoad) bool { return l.URL == sample.URL }); i >= 0 {
			for j, gauge := range serverGauges {
				tracks[i][j].add(sample.At.Sub(s.FirstSent).Seconds(), s.DurationS, gauge.of(sample))
			}
		}
	})
	section := &page.Section{Title: "The server's own metrics", Note: "Samples that lie close together are averaged."}
	if len(servers) < len(s.Servers) {
		section.Note += fmt.Sprintf(" The first %d of %s are shown.", len(servers), display.Count(len(s.Servers), "server"))
	}
	for j, gauge := range serverGauges {
		c := page.Chart{Title: gauge.title, X: timeAxis(s.DurationS), Y: gauge.axis}
		for i, server := range servers {
			c.Series = append(c.Series, page.Series{Name: excerpt(view.ServerName(server), maxIDLength), Points: tracks[i][j].points()})
		}
		if slices.ContainsFunc(c.Series, func(s page.Series) bool { return len(s.Points) > 0 }) {
			section.Charts = append(section.Charts, c)
		}
	}
	if len(section.Charts) == 0 {
		return nil, err
	}
	return section, err
}
