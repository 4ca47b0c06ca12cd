package dataset

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"unsafe"

	"example.com/parley/dataset/internal/rows"
)

// These are the limits on a table. docs/reference/limits.md states them.
const (
	maxSessionTurns  = 1_000_000
	defaultMaxMemory = 1536 << 20 // leaves room for the rest of a command within 4 GB
)

// memoryUse adds up the memory that a table holds, as it grows.
type memoryUse struct {
	bytes                     int64
	rows, sessions, originals int // counted so far
	lastExtra                 string

	file             *rows.CountingReader // the current file, if its size is known
	fileSize, before int64                // its bytes, and those held before it
}

// watch returns in, wrapped to count its bytes if it has a size.
func (f *memoryUse) watch(in io.Reader) io.Reader {
	f.file = nil
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			f.file, f.fileSize, f.before = &rows.CountingReader{Reader: in}, info.Size(), f.bytes
			return f.file
		}
	}
	return in
}

// check counts what t has gained since the last call, and refuses a table that is past a limit.
func (f *memoryUse) check(t *table, limit int64) error {
	for ; f.rows < t.rows.len(); f.rows++ {
		r := t.rows.at(int32(f.rows))
		f.bytes += int64(r.size())
		if r.extra != "" && r.extra != f.lastExtra { // neighbours share one copy
			f.bytes, f.lastExtra = f.bytes+int64(len(r.extra)), r.extra
		}
	}
	for ; f.sessions < t.sessions.len(); f.sessions++ {
		f.bytes += int64(unsafe.Sizeof(sessionRows{})) + int64(len(t.sessions.at(int32(f.sessions)).id))
	}
	for ; f.originals < len(t.originals); f.originals++ {
		f.bytes += int64(unsafe.Sizeof(t.originals[0])) + int64(cap(t.originals[f.originals]))
	}
	if f.sessions > 0 && t.sessions.at(t.latest).turns > maxSessionTurns {
		return fmt.Errorf("the session %q has more than %d turns, which is the limit; split it", t.name(int(t.latest)), maxSessionTurns)
	}
	index := int64(len(t.byID.slots)) * int64(unsafe.Sizeof(idSlot{}))
	held, limit := f.bytes+index+t.pending+t.pictures.bytes, cmp.Or(limit, defaultMaxMemory)
	const gib = 1 << 30
	const hint = "use a part of the file, or raise --max-file-memory"
	if held > limit {
		return fmt.Errorf("the rows up to here take more than %.3g GiB of memory, which is the limit; %s", float64(limit)/gib, hint)
	}
	// A file that is heading well past the limit is refused without the wait.
	if f.file != nil && held-f.before > limit/8 {
		if whole := float64(f.before) + float64(held-f.before)*float64(f.fileSize)/float64(f.file.N); whole > 1.25*float64(limit) {
			return fmt.Errorf("judging by the rows up to here, the file takes about %.2g GiB of memory, and the limit is %.3g; %s",
				whole/gib, float64(limit)/gib, hint)
		}
	}
	return nil
}

// size returns the bytes that r holds, apart from its request fields.
func (r *row) size() int {
	n := int(unsafe.Sizeof(*r)) + len(r.text) + 8*len(r.blocks)
	if a := r.details; a != nil {
		n += int(unsafe.Sizeof(*a)) + len(a.system) + len(a.replyText) + picturesSize(a.pictures)
		for _, m := range a.messages {
			n += m.size()
		}
		if a.reply != nil {
			n += a.reply.size()
		}
		if a.links != nil {
			n += int(unsafe.Sizeof(*a.links))
			for _, id := range slices.Concat(a.links.spawn, a.links.await) {
				n += int(unsafe.Sizeof(id)) + len(id)
			}
		}
		if a.prefix != nil {
			n += a.prefix.size()
		}
	}
	return n
}

func (m Message) size() int {
	n := int(unsafe.Sizeof(m)) + cap(m.Extra) + picturesSize(m.Pictures)
	for _, p := range m.Pictures {
		n += len(p.Data)
	}
	for _, p := range m.Parts {
		n += p.size()
	}
	return n
}

func (p Part) size() int { return int(unsafe.Sizeof(p)) + len(p.Text) }
