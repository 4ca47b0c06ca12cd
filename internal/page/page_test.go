package page

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func html(t *testing.T, sections ...Section) string {
	t.Helper()
	var out strings.Builder
	if err := (&Page{Title: "t", Sections: sections}).Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantAll(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in\n%s", part, got[strings.Index(got, "<body>"):])
		}
	}
}

func TestUnknownBreaksALine(t *testing.T) {
	got := html(t, Section{Charts: []Chart{{
		X: Axis{Label: "Turn"}, Y: Axis{Label: "TTFT", Unit: "ms"},
		Series: []Series{{Name: "p50", Points: []Point{{X: 1, Y: 10}, {X: 2, Y: 25}, {X: 3, Y: math.NaN()}, {X: 4, Y: 50}}}},
		Rules:  []Rule{{Label: "limit", Value: 100}, {Label: "unknown", Value: math.NaN()}},
	}}})
	wantAll(t, got, `d="M25.00 90.00L50.00 75.00M100.00 50.00"`, "TTFT (ms)", "p50: 25 ms\nTurn: 2", `d="M0.00 0.00l100.00 0.00"`)
	if strings.Count(got, "<circle") != 3 || strings.Contains(got, "NaN") || strings.Contains(got, "unknown") {
		t.Errorf("an unknown was drawn:\n%s", got)
	}
}

func TestNothingToDraw(t *testing.T) {
	got := html(t, Section{Timeline: &Timeline{}, Tables: []Table{nil}, Charts: []Chart{
		{},
		{Series: []Series{{Style: Bars, Points: []Point{{Y: math.Inf(1)}}}}},
		{Y: Axis{Log: true}, Series: []Series{{Points: []Point{{Y: 0}}}}},
	}})
	if strings.Count(got, "No values to show.") != 4 || strings.Contains(got, "<svg") {
		t.Error(got)
	}
}

func TestBarsAndSpansHaveTheirSize(t *testing.T) {
	wantAll(t, html(t, Section{
		Charts: []Chart{{
			X: Axis{Categories: []string{"a", "b"}}, Y: Axis{Reach: 100},
			Series: []Series{{Style: Bars, Points: []Point{{X: 1, Y: 30}}}},
		}},
		Timeline: &Timeline{X: Axis{Unit: "s"}, Kinds: []string{"busy"}, Rows: [][]Span{{{From: 1, To: 4}}}},
	}), `y="70.00%" width="11.28%" height="30.00%"`, `x="25.00%" y="12.00%" width="75.00%"`, "busy: 3 s")
}

func TestTextIsEscaped(t *testing.T) {
	const text = `"><b>`
	got := html(t, Section{Title: text, Code: text, Tables: []Table{{{text}, {text}}}, Charts: []Chart{{
		X: Axis{Label: text}, Series: []Series{{Name: text, Points: []Point{{Note: text}}}},
	}}})
	if strings.Contains(got, "<b>") {
		t.Error(got)
	}
}

func TestTicks(t *testing.T) {
	for _, c := range []struct {
		axis   Axis
		values []float64
		want   string
	}{
		{Axis{}, []float64{3, 87}, "0 20 40 60 80 100"},
		{Axis{}, []float64{0}, "0 0.2 0.4 0.6 0.8 1"},
		{Axis{}, []float64{-0.12, 0.3}, "-0.2 -0.1 0 0.1 0.2 0.3"},
		{Axis{}, []float64{24000}, "0 5k 10k 15k 20k 25k"},
		{Axis{Whole: true}, []float64{2}, "0 1 2"},
		{Axis{Log: true}, []float64{16, 128}, "10 20 50 100 200"},
		{Axis{Log: true}, []float64{10}, "10 20"},
		{Axis{Log: true}, []float64{0.7, 30000}, "1 10 100 1k 10k"},
	} {
		s := c.axis.fit(c.values)
		var got []string
		for _, v := range s.ticks {
			got = append(got, s.label(v))
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%v: ticks %v, want %s", c.values, got, c.want)
		}
	}
}

func TestTurnsStartAtOne(t *testing.T) {
	for last, want := range map[float64][]float64{1: {1, 2}, 3: {1, 2, 3}, 28: {1, 5, 10, 15, 20, 25, 30}} {
		if s := (Axis{Ordinal: true}).fit([]float64{1, last}); !slices.Equal(s.ticks, want) || s.percent(1) != 0 {
			t.Errorf("up to turn %v: got %+v, want the ticks %v", last, s, want)
		}
	}
}

func TestOnlyFindingsAreWarnings(t *testing.T) {
	var out strings.Builder
	if err := (&Page{Answer: []string{"It holds."}, Findings: []string{"It was close."}}).Write(&out); err != nil {
		t.Fatal(err)
	}
	if _, below, _ := strings.Cut(out.String(), "<p>It holds.</p>"); !strings.Contains(below, "<b>Warning:</b> It was close.") {
		t.Errorf("got %s", &out)
	}
}
