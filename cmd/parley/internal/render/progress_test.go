package render

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/session"
)

func TestProgressLogsEveryTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := StartProgress(&out, Plan{Turns: 9, Least: 40 * time.Second, Live: func() int { return 2 }})
		time.Sleep(15 * time.Second)
		for _, ttft := range []float64{30, 50} {
			p.Add(session.Record{Status: session.OK, Result: session.Result{TTFTMS: &ttft}})
		}
		p.Add(session.Record{Status: session.Failed})
		time.Sleep(10 * time.Second)
		p.Stop()
		p.Stop()
		const want = "0/9 turns · 2 live · 0 failed · about 30 s left\n" +
			"3/9 turns · 2 live · TTFT 40.0 ms · 1 failed · about 40 s left\n"
		if out.String() != want {
			t.Errorf("got\n%swant\n%s", &out, want)
		}
	})
}
