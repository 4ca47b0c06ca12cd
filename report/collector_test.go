package report

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"example.com/parley/session"
)

func TestCollectorAgreesWithAFolder(t *testing.T) {
	run := Run{URLs: []string{"a", "b"}, Streaming: true, StartedAt: start, Goodput: []Limit{{RequestLatency, 50}}}
	records := closedLoop(10, 8, 100)
	c, err := NewCollector(run, 0)
	must(t, err)
	for i := range records {
		records[i].URL = run.URLs[i%2]
		r := records[i]
		if i%3 == 0 { // Either form of the send time will do.
			r.Sent, err = time.Parse(time.RFC3339Nano, r.SentAt)
			must(t, err)
			r.SentAt = ""
		}
		must(t, c.Add(r))
	}
	got, err := json.Marshal(c.Summary())
	must(t, err)
	want, err := json.Marshal(summarize(t, run, records...))
	must(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("from memory:\n%s\nfrom a folder:\n%s", got, want)
	}
}

func TestCollectorRefusesBadInput(t *testing.T) {
	if _, err := NewCollector(Run{Goodput: []Limit{{"speed", 1}}}, 0); err == nil {
		t.Error("a limit on an unknown metric was taken")
	}
	c, err := NewCollector(Run{}, 0)
	must(t, err)
	for field, r := range map[string]session.Record{
		"status": {Turn: 1}, "turn": okTurn(-1, 0, 1), "sent_at": {Turn: 1, Status: session.OK},
	} {
		if err := c.Add(r); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("a bad %s gave %v", field, err)
		}
	}
	if counts := c.Summary().Counts; counts != (Counts{}) {
		t.Errorf("refused records were counted: %+v", counts)
	}
}
