package page

// Timeline shows what each of several things was doing, one row each.
type Timeline struct {
	X     Axis // linear; a span that starts before it is cut there
	Label string
	Kinds []string // the legend, in the order of the colours
	Rows  [][]Span
	Names []string // of the rows, if they have any; up to 16 characters fit
}

// Span is a stretch of one row.
type Span struct {
	Kind     int // an index into Kinds
	From, To float64
	Faint    bool   // drawn thin, so that the other kinds stand out
	Note     string // shown on hover, after the kind and the length
}

func (t *Timeline) draw() drawing {
	d := drawing{XTitle: t.X.title(), YTitle: t.Label, Height: min(max(12*len(t.Rows), 24), 480)}
	if t.Names != nil {
		d.Height = 18 * len(t.Rows)
	}
	for i, name := range t.Names {
		d.RowNames = append(d.RowNames, mark{Y: 100 * (position(i) + 0.5) / position(len(t.Rows)), Text: name})
	}
	var ends []float64
	for _, row := range t.Rows {
		for _, span := range row {
			if t.contains(span) {
				ends = append(ends, span.To)
			}
		}
	}
	if len(ends) == 0 {
		return d
	}
	x := t.X.fit(ends)
	d.XTicks = x.xTicks()
	for kind, name := range t.Kinds {
		if bars := t.bars(kind, x); len(bars) > 0 {
			d.Layers = append(d.Layers, layer{Name: name, Colour: kind % colours, Bars: bars})
		}
	}
	return d
}

func (t *Timeline) contains(s Span) bool {
	return t.X.contains(s.From) && t.X.contains(s.To) && s.To >= s.From
}

func (t *Timeline) bars(kind int, x scale) (bars []mark) {
	rowHeight := 100 / position(len(t.Rows))
	for i, row := range t.Rows {
		for _, span := range row {
			if span.Kind != kind || !t.contains(span) {
				continue
			}
			height := rowHeight * 0.76
			if span.Faint {
				height = rowHeight * 0.24
			}
			from, to := position(x.percent(max(span.From, x.low))), position(x.percent(span.To))
			bars = append(bars, mark{
				X: from, Width: max(to-from, 0.15), Y: rowHeight*(position(i)+0.5) - height/2, Height: height,
				Text: t.Kinds[kind] + ": " + t.X.describe(span.To-span.From) + "\n" + span.Note,
			})
		}
	}
	return bars
}
