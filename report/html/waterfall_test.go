package html

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/parley/report"
	"example.com/parley/session"
)

func TestWaterfallOfAThousandChildren(t *testing.T) {
	dir := t.TempDir()
	w, err := report.Create(dir, report.Run{})
	if err != nil {
		t.Fatal(err)
	}
	add := func(r session.Record, sentMS int, lengthMS float64) {
		r.Status, r.LatencyMS = session.OK, &lengthMS
		r.SentAt = time.UnixMilli(int64(sentMS)).UTC().Format(session.TimeLayout)
		if err := w.Add(r); err != nil {
			t.Fatal(err)
		}
	}
	add(session.Record{SessionID: "lead", Turn: 1, TaskTurns: 1002}, 0, 500)
	for i := 1; i <= 1000; i++ {
		add(session.Record{SessionID: fmt.Sprint("c", i), Turn: 1, ParentID: "lead", ParentTurn: 1}, 600, float64(2*i))
	}
	add(session.Record{SessionID: "lead", Turn: 2, AwaitedID: "c1000"}, 2800, 700)
	if err := w.Close(""); err != nil {
		t.Fatal(err)
	}
	s, err := report.Summarize(dir)
	var out bytes.Buffer
	if err == nil {
		err = Write(&out, s)
	}
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(out.String(), "Slowest task")
	section, _, _ = strings.Cut(section, "</section>")
	for _, want := range []string{"took 3.50 s", "chain of 3 requests", "3.20 s at the server", "0.30 s of waits", "the end of c1000", "31 of 1,002 requests"} {
		if !strings.Contains(section, want) {
			t.Errorf("the waterfall lacks %q", want)
		}
	}
	if len(section) > 15_000 {
		t.Errorf("the waterfall takes %d bytes", len(section))
	}
}
