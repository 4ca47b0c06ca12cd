package page

import (
	"fmt"
	"strconv"
	"strings"
)

// Chart is series over two axes. With nothing to draw, it says so.
type Chart struct {
	Title  string
	X, Y   Axis
	Series []Series
	Rules  []Rule
	Note   string // under the chart
}

// Style is how a series is drawn.
type Style int

const (
	Line Style = iota // joins its points in the order given
	Points
	Bars // side by side with other bars; needs categories on X
)

// Series is one colour of a chart.
type Series struct {
	Name   string
	Style  Style
	Points []Point
}

// Point is one value. NaN is unknown: it is not drawn, and it breaks a line.
type Point struct {
	X, Y float64
	Note string // added to the values on hover
}

// Rule is a dashed reference line at a value of Y, or of X if vertical. The legend names it.
type Rule struct {
	Label    string
	Value    float64
	Vertical bool
}

// colours is how many classes c0, c1… page.css has.
const colours = 8

// drawing is what the template needs. Positions are percent of the plot, from its top left, so that
// a chart follows the window while its text keeps its size.
type drawing struct {
	Title, XTitle, YTitle, Note string
	XTicks, YTicks              []mark
	RowNames                    []mark
	Categories                  []string
	Crowded                     bool // the categories stand upright on a narrow window
	Layers                      []layer
	Rules                       []mark
	Height                      int // in pixels
}

type layer struct {
	Name       string
	Colour     int
	Path       string
	Dense      bool // a line whose dots show only on hover
	Dots, Bars []mark
}

type mark struct {
	X, Y, Width, Height position
	Text                string
}

type position float64

func (p position) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) }

type plot struct {
	Chart
	x, y scale
}

func (c Chart) contains(p Point) bool { return c.X.contains(p.X) && c.Y.contains(p.Y) }

func (c Chart) draw() drawing {
	d := drawing{Title: c.Title, XTitle: c.X.title(), YTitle: c.Y.title(), Note: c.Note, Height: 210}
	var xs, ys []float64
	for _, series := range c.Series {
		for _, point := range series.Points {
			if c.contains(point) {
				xs, ys = append(xs, point.X), append(ys, point.Y)
			}
		}
	}
	if len(xs) == 0 {
		return d
	}
	var rules []Rule
	for _, rule := range c.Rules {
		if rule.Vertical && c.X.contains(rule.Value) {
			xs, rules = append(xs, rule.Value), append(rules, rule)
		} else if !rule.Vertical && c.Y.contains(rule.Value) {
			ys, rules = append(ys, rule.Value), append(rules, rule)
		}
	}
	p := plot{c, c.X.fit(xs), c.Y.fit(ys)}
	d.Categories, d.XTicks, d.Layers = c.X.Categories, p.x.xTicks(), p.layers()
	d.Crowded = len(d.Categories) > 6 && len(strings.Join(d.Categories, "")) > 24
	for _, v := range p.y.ticks {
		d.YTicks = append(d.YTicks, mark{Y: p.top(v), Text: p.y.label(v)})
	}
	for _, rule := range rules {
		d.Rules = append(d.Rules, p.rule(rule))
	}
	return d
}

func (s scale) xTicks() (ticks []mark) {
	for _, v := range s.ticks {
		ticks = append(ticks, mark{X: position(s.percent(v)), Text: s.label(v)})
	}
	return ticks
}

func (p plot) left(v float64) position { return position(p.x.percent(v)) }
func (p plot) top(v float64) position  { return position(100 - p.y.percent(v)) }

func (p plot) rule(r Rule) mark {
	if r.Vertical {
		return mark{X: p.left(r.Value), Height: 100, Text: r.Label}
	}
	return mark{Y: p.top(r.Value), Width: 100, Text: r.Label}
}

func (p plot) layers() (layers []layer) {
	bars, slot := 0, 0
	for _, series := range p.Series {
		if series.Style == Bars {
			bars++
		}
	}
	for i, series := range p.Series {
		l := layer{Name: series.Name, Colour: i % colours}
		if series.Style == Bars {
			l.Bars = p.bars(series, slot, bars)
			slot++
		} else {
			l.Dots = p.dots(series)
		}
		if series.Style == Line {
			l.Path = p.path(series)
			// A point with no neighbour on the line shows only as its dot.
			l.Dense = len(l.Dots) > 30 && strings.Count(l.Path, "M") == 1
		}
		if len(l.Dots)+len(l.Bars) > 0 {
			layers = append(layers, l)
		}
	}
	return layers
}

func (p plot) dots(s Series) (dots []mark) {
	for _, point := range s.Points {
		if p.contains(point) {
			dots = append(dots, mark{X: p.left(point.X), Y: p.top(point.Y), Text: p.tooltip(s, point)})
		}
	}
	return dots
}

func (p plot) path(s Series) string {
	var path strings.Builder
	command := "M"
	for _, point := range s.Points {
		if !p.contains(point) {
			command = "M"
			continue
		}
		fmt.Fprintf(&path, "%s%s %s", command, p.left(point.X), p.top(point.Y))
		command = "L"
	}
	return path.String()
}

// bars draws a series in one of several slots of each category.
func (p plot) bars(s Series, slot, slots int) (bars []mark) {
	width := position(min(12, 72/float64(max(len(s.Points), len(p.X.Categories), 1)*slots)))
	base := p.top(max(0, p.y.low))
	for _, point := range s.Points {
		if !p.contains(point) {
			continue
		}
		top := p.top(point.Y)
		bars = append(bars, mark{
			X: p.left(point.X) + width*(position(slot)-position(slots)/2), Width: width * 0.94,
			// A true 0 keeps a thin bar, to tell it from an unknown value.
			Y: min(top, base-0.8), Height: max(top-base, base-top, 0.8),
			Text: p.tooltip(s, point),
		})
	}
	return bars
}

func (p plot) tooltip(s Series, point Point) string {
	name := s.Name
	if name == "" {
		name = p.Y.Label
	}
	text := name + ": " + p.Y.describe(point.Y) + "\n" + p.X.Label + ": " + p.X.describe(point.X)
	return strings.TrimSpace(text + "\n" + point.Note)
}
