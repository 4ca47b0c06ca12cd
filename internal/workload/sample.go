package workload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/task"
	"example.com/parley/internal/words"
)

// A workload up to these sizes is read in full. They decide the digest, so they must never change.
const (
	wholeSessions = 100_000
	wholeTurns    = 1_000_000

	sampledSessions = 10_000
	sampledTurns    = 200_000
)

// Sample is the sessions that stand for a workload in its plan: all of a small one, and of a
// large one a bounded number, spread from its start to its end. It is the same in every shard.
type Sample struct {
	src        dataset.Source
	head, tail int // the first sessions, and how many stand for the rest
}

// NewSample samples src, but keeps all of its first head sessions.
func NewSample(src dataset.Source, head int) Sample {
	n := src.Len()
	if head >= n {
		return Sample{src, n, 0}
	}
	const probe = 100 // sessions, which tell how many turns to expect
	sessions, turns := 0, 0
	for ; sessions < min(n, probe) && turns < sampledTurns; sessions++ {
		turns += max(task.Turns(src.At(sessions)), 1)
	}
	if n <= wholeSessions && n*turns <= wholeTurns*sessions {
		return Sample{src, n, 0}
	}
	return Sample{src, head, min(n-head, sampledSessions, sampledTurns*sessions/turns+2)}
}

// Partial reports whether some sessions are left out.
func (s Sample) Partial() bool { return s.Len() < s.src.Len() }

// Len counts the sessions in the sample.
func (s Sample) Len() int { return s.head + s.tail }

// At returns a session of the sample. The last is the workload's last.
func (s Sample) At(i int) dataset.Session {
	if i < s.head {
		return s.src.At(i)
	}
	rest, k := s.src.Len()-s.head, i-s.head
	from, to := k*rest/s.tail, (k+1)*rest/s.tail
	if k == s.tail-1 {
		from = to - 1
	}
	// A fixed step could pick the same session in every pass of a file.
	return s.src.At(s.head + from + int(words.Key("sample", uint64(k))%uint64(to-from)))
}

// Digest is the Digest of the workload, or else of the sample, together with the workload's size.
func (s Sample) Digest(ctx context.Context) string {
	if s.Partial() {
		return fmt.Sprintf("%s-of-%d", Digest(ctx, s), s.src.Len())
	}
	return Digest(ctx, s)
}

// Measure is Measure with its totals scaled up to the whole workload. It also sizes the workload's sessions.
func (s Sample) Measure(ctx context.Context, delay func(time.Duration) time.Duration) (v Survey, f Footprint) {
	var head Survey
	for i := 0; i < s.Len() && ctx.Err() == nil; i++ {
		session := s.At(i)
		v.addTask(session, delay)
		f.addTask(session)
		if i < s.head {
			head = v
		}
	}
	if s.Partial() {
		scale := float64(s.src.Len()-s.head) / float64(s.tail)
		v.Sessions = s.src.Len()
		v.Turns, v.Delays = scaleUp(head.Turns, v.Turns, scale), scaleUp(head.Delays, v.Delays, scale)
		v.Input, v.Output = scaleUp(head.Input, v.Input, scale), scaleUp(head.Output, v.Output, scale)
		v.Thinking, v.TaskThinking = scaleUp(head.Thinking, v.Thinking, scale), scaleUp(head.TaskThinking, v.TaskThinking, scale)
		v.SubAgents = scaleUp(head.SubAgents, v.SubAgents, scale)
	}
	return v, f
}

// scaleUp multiplies the part of total that lies beyond head.
func scaleUp[T int | time.Duration](head, total T, scale float64) T {
	const most = 9e18 // More would overflow.
	return T(min(float64(head)+float64(total-head)*scale+0.5, most))
}

// Digest identifies what the sessions of src say and when. Saved runs are compared by it,
// so its value for a given workload must never change. It gives up when ctx is done.
func Digest(ctx context.Context, src dataset.Source) string {
	sum := sha256.New()
	var f fields
	for i := 0; i < src.Len() && ctx.Err() == nil; i++ {
		f = f[:0].session(src.At(i))
		sum.Write(f)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// fields is the input of the hash. Each value is delimited, so different sessions give different bytes.
type fields []byte

func (f fields) number(n int64) fields { return append(strconv.AppendInt(f, n, 10), ' ') }

func (f fields) text(s string) fields { return append(f.number(int64(len(s))), s...) }

func (f fields) duration(d *time.Duration) fields {
	if d == nil {
		return append(f, '?')
	}
	return f.number(int64(*d))
}

func (f fields) session(s dataset.Session) fields {
	f = f.text(s.ID).number(int64(len(s.Turns)))
	for _, t := range s.Turns {
		f = f.turn(t)
	}
	return f
}

func (f fields) turn(t dataset.Turn) fields {
	f = strconv.AppendBool(strconv.AppendBool(f, t.Reset), t.Cap)
	f = f.number(int64(t.Output)).duration(t.Think).duration(t.At).text(string(t.Extra)).number(int64(len(t.Input)))
	for _, m := range t.Input {
		f = f.message(m)
	}
	if t.Reply != nil {
		f = append(f, '>').message(*t.Reply)
	}
	for _, id := range t.Await {
		f = append(f, '<').text(id)
	}
	for _, child := range t.Spawn {
		f = append(fields(strconv.AppendBool(append(f, '('), child.Fork)).session(child), ')')
	}
	return f
}

func (f fields) message(m dataset.Message) fields {
	f = f.text(m.Role).text(string(m.Extra)).number(int64(len(m.Parts)))
	for _, p := range m.Parts {
		f = f.text(p.Text).number(int64(p.Tokens)).number(int64(p.Key))
	}
	return f.pictures(m.Pictures)
}
