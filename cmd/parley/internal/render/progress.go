package render

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/montanaflynn/stats"

	"example.com/parley/internal/display"
	"example.com/parley/report"
	"example.com/parley/session"
)

const (
	redrawEvery = 500 * time.Millisecond
	logEvery    = 10 * time.Second
	recentTurns = 100 // whose median TTFT is shown
)

// Plan is what is known of a run before it starts.
type Plan struct {
	Turns int           // 0 if unknown
	Least time.Duration // the shortest that the run can take

	// Live counts the live sessions, from another goroutine. It is nil if the run is not a load on a real clock, and then there is no panel.
	Live    func() int
	Goodput []report.Limit
}

// Progress shows how a run is going.
type Progress struct {
	plan    Plan
	started time.Time
	stop    func()

	mu           sync.Mutex
	done, failed int
	ttfts        [recentTurns]float64 // a ring buffer
	timed        int                  // how many TTFTs the ring has had
	window       *window              // nil without a panel
}

// StartProgress redraws a panel or one line if w is a terminal from Console, and elsewhere writes a line every ten seconds, until Stop.
func StartProgress(w io.Writer, plan Plan) *Progress {
	p := &Progress{plan: plan, started: time.Now()}
	c, ok := w.(*console)
	if !ok {
		p.start(logEvery, func() { _, _ = fmt.Fprintln(w, p.line()) }, func() {})
		return p
	}
	if plan.Live != nil {
		p.window = new(window)
	}
	p.start(redrawEvery, func() {
		if p.window != nil && c.fitsPanel() {
			c.drawPanel(p.panel())
		} else {
			c.drawLine(p.line())
		}
	}, c.clear)
	return p
}

func (p *Progress) start(every time.Duration, show, finish func()) {
	quit := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				show()
			case <-quit:
				finish()
				return
			}
		}
	})
	p.stop = sync.OnceFunc(func() {
		close(quit)
		showing.Wait()
	})
}

// Add counts a turn. It never waits for the terminal.
func (p *Progress) Add(r session.Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	if p.window != nil {
		p.window.add(r)
	}
	if r.Status == session.Failed {
		p.failed++
	}
	if r.Status == session.OK && r.TTFTMS != nil {
		p.ttfts[p.timed%recentTurns] = *r.TTFTMS
		p.timed++
	}
}

// Stop erases what was drawn. Nothing is written once it has returned, and it may be called again.
func (p *Progress) Stop() { p.stop() }

func (p *Progress) line() string {
	p.mu.Lock()
	done, failed, ttfts, timed := p.done, p.failed, p.ttfts, p.timed
	p.mu.Unlock()

	parts := []string{p.plan.turns(done)}
	if p.plan.Live != nil {
		parts = append(parts, display.Integer(p.plan.Live())+" live")
	}
	if median, err := stats.Median(ttfts[:min(timed, recentTurns)]); err == nil {
		parts = append(parts, "TTFT "+display.Number(median, 1)+" ms")
	}
	parts = append(parts, display.Integer(failed)+" failed")
	if left := p.plan.timeLeft(done, time.Since(p.started)); left > 0 {
		parts = append(parts, "about "+display.Span(max(left, time.Second))+" left")
	}
	return strings.Join(parts, " · ")
}

func (p Plan) turns(done int) string {
	if p.Turns > 0 {
		return display.Integer(done) + "/" + display.Count(p.Turns, "turn")
	}
	return display.Count(done, "turn")
}

// timeLeft extrapolates from the pace so far, but is never less than the plan allows.
func (p Plan) timeLeft(done int, elapsed time.Duration) time.Duration {
	left := p.Least - elapsed
	if done > 0 && p.Turns > done {
		left = max(left, time.Duration(float64(elapsed)*float64(p.Turns-done)/float64(done)))
	}
	return left
}
