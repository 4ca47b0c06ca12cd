package workload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"

	"example.com/parley/dataset"
)

// Digest identifies what the sessions of src say and when. Saved runs are compared by it,
// so its value for a given workload must never change. It gives up when ctx is done.
func Digest(ctx context.Context, src dataset.Source) string {
	sum := sha256.New()
	var f fields
	for i := 0; i < src.Len() && ctx.Err() == nil; i++ {
		s := src.At(i)
		f = f[:0].text(s.ID).number(int64(len(s.Turns)))
		for _, t := range s.Turns {
			f = f.turn(t)
		}
		sum.Write(f)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// fields is an encoding in which no two sessions look alike.
type fields []byte

func (f fields) number(n int64) fields { return append(strconv.AppendInt(f, n, 10), ' ') }

func (f fields) text(s string) fields { return append(f.number(int64(len(s))), s...) }

func (f fields) duration(d *time.Duration) fields {
	if d == nil {
		return append(f, '?')
	}
	return f.number(int64(*d))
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
	return f
}

func (f fields) message(m dataset.Message) fields {
	f = f.text(m.Role).text(string(m.Extra)).number(int64(len(m.Parts)))
	for _, p := range m.Parts {
		f = f.text(p.Text).number(int64(p.Tokens)).number(int64(p.Key))
	}
	return f
}
