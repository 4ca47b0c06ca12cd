package render

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/montanaflynn/stats"
	"golang.org/x/term"

	"example.com/parley/internal/display"
	"example.com/parley/session"
)

const (
	redrawEvery = 250 * time.Millisecond
	logEvery    = 10 * time.Second
	recentTurns = 100 // whose median TTFT is shown
)

// Plan is what is known of a run before it starts.
type Plan struct {
	Turns int           // 0 if unknown
	Least time.Duration // the shortest that the run can take
	Live  func() int    // counts the live sessions, from another goroutine; may be nil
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
}

// StartProgress redraws one line if w is a terminal, and elsewhere writes a line every ten seconds, until Stop.
func StartProgress(w io.Writer, plan Plan) *Progress {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		line := liveLine{w: w, columns: func() int {
			columns, _, _ := term.GetSize(int(file.Fd()))
			return columns
		}}
		return startProgress(plan, redrawEvery, line.draw, line.erase)
	}
	return startProgress(plan, logEvery, func(text string) { _, _ = fmt.Fprintln(w, text) }, func() {})
}

func startProgress(plan Plan, every time.Duration, show func(string), finish func()) *Progress {
	p := &Progress{plan: plan, started: time.Now()}
	quit := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				show(p.line())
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
	return p
}

// Add counts a turn. It never waits for the terminal.
func (p *Progress) Add(r session.Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	if r.Status == session.Failed {
		p.failed++
	}
	if r.Status == session.OK && r.TTFTMS != nil {
		p.ttfts[p.timed%recentTurns] = *r.TTFTMS
		p.timed++
	}
}

// Stop erases the live line. Nothing is written once it has returned, and it may be called again.
func (p *Progress) Stop() { p.stop() }

func (p *Progress) line() string {
	p.mu.Lock()
	done, failed, ttfts, timed := p.done, p.failed, p.ttfts, p.timed
	p.mu.Unlock()

	parts := []string{display.Count(done, "turn")}
	if p.plan.Turns > 0 {
		parts[0] = display.Integer(done) + "/" + display.Count(p.plan.Turns, "turn")
	}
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

// timeLeft extrapolates from the pace so far, but is never less than the plan allows.
func (p Plan) timeLeft(done int, elapsed time.Duration) time.Duration {
	left := p.Least - elapsed
	if done > 0 && p.Turns > done {
		left = max(left, time.Duration(float64(elapsed)*float64(p.Turns-done)/float64(done)))
	}
	return left
}

// liveLine overwrites one line of a terminal. It uses no escape codes, so any console will do.
type liveLine struct {
	w       io.Writer
	columns func() int // 0 or less if unknown
	drawn   int        // the width of what is on the screen
}

func (l *liveLine) draw(text string) {
	text = fmt.Sprintf("%-*s", l.drawn, text)
	if columns := l.columns(); columns > 0 {
		text = fmt.Sprintf("%.*s", columns-1, text) // a line that wraps cannot be overwritten
	}
	l.drawn = display.Width(text)
	_, _ = io.WriteString(l.w, "\r"+text)
}

func (l *liveLine) erase() {
	if l.drawn > 0 {
		l.draw("")
		_, _ = io.WriteString(l.w, "\r")
	}
}
