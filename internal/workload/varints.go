package workload

import (
	"encoding/binary"
	"time"
)

// varints is a compact list of numbers, for what is kept of every row while a whole file is in memory.
// It grows by chunks, since a copy would raise the peak.
type varints [][]byte

func (l *varints) add(values ...int64) {
	const chunk = 1 << 13
	if n := len(*l); n == 0 || len((*l)[n-1])+len(values)*binary.MaxVarintLen64 > chunk {
		*l = append(*l, make([]byte, 0, chunk))
	}
	last := &(*l)[len(*l)-1]
	for _, v := range values {
		*last = binary.AppendVarint(*last, v)
	}
}

// next removes and returns the first number. The list must not be empty.
func (l *varints) next() int64 {
	first := &(*l)[0]
	v, n := binary.Varint(*first)
	if *first = (*first)[n:]; len(*first) == 0 {
		*l = (*l)[1:]
	}
	return v
}

// addDuration stores whole milliseconds, which most files have, in fewer bytes. The lowest bit says that a remainder follows.
func (l *varints) addDuration(d time.Duration) {
	if d%time.Millisecond == 0 {
		l.add(d.Milliseconds() << 1)
	} else {
		l.add(d.Milliseconds()<<1|1, int64(d%time.Millisecond))
	}
}

func (l *varints) nextDuration() time.Duration {
	v := l.next()
	d := time.Duration(v>>1) * time.Millisecond
	if v&1 != 0 {
		d += time.Duration(l.next())
	}
	return d
}
