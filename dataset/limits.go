package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"unsafe"
)

// Limits on a file. docs/limits.md states them.
const (
	maxRecordBytes  = 256 << 20
	maxDepth        = 1000
	maxKeys         = 10_000    // of one object
	maxItems        = 1_000_000 // of one list
	maxDelimiters   = 5_000_000 // in one CSV row, quoted or not
	maxSessionTurns = 1_000_000
	maxLines        = math.MaxInt32
	maxTokens       = 100_000_000
	maxBlocks       = maxTokens / blockTokens
	maxMillis       = 9_000_000_000_000 // about the most that a time.Duration holds

	// defaultMaxMemory leaves room for the rest of a command within 4 GB.
	defaultMaxMemory = 1536 << 20

	// Gzip may unpack to gzipFreeBytes, or to maxGzipRatio times its size if that is more.
	gzipFreeBytes = 128 << 20
	maxGzipRatio  = 200
)

var errTooManyLines = errors.New("the file has too many lines; split it")

// footprint adds up the memory that a table holds, as it grows.
type footprint struct {
	bytes                int64
	rows, sessions, kept int // counted so far
	lastExtra            string

	file             *meter // the current file, if its size is known
	fileSize, before int64  // its bytes, and those held before it
}

// watch returns in, metered if it has a size.
func (f *footprint) watch(in io.Reader) io.Reader {
	f.file = nil
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			f.file, f.fileSize, f.before = &meter{in: in}, info.Size(), f.bytes
			return f.file
		}
	}
	return in
}

// check counts what t has gained since the last call, and refuses a table that is past a limit.
func (f *footprint) check(t *table, limit int64) error {
	for ; f.rows < t.rows.len(); f.rows++ {
		r := t.rows.at(int32(f.rows))
		f.bytes += int64(r.size())
		if r.extra != "" && r.extra != f.lastExtra { // neighbours share one copy
			f.bytes, f.lastExtra = f.bytes+int64(len(r.extra)), r.extra
		}
	}
	for ; f.sessions < t.sessions.len(); f.sessions++ {
		f.bytes += int64(unsafe.Sizeof(chain{})) + int64(len(t.sessions.at(int32(f.sessions)).id))
	}
	for ; f.kept < len(t.kept); f.kept++ {
		f.bytes += int64(unsafe.Sizeof(t.kept[0])) + int64(cap(t.kept[f.kept]))
	}
	if f.sessions > 0 && t.sessions.at(t.latest).turns > maxSessionTurns {
		return fmt.Errorf("the session %q has more than %d turns, which is the limit; split it", t.name(int(t.latest)), maxSessionTurns)
	}
	index := int64(len(t.byID.slots)) * int64(unsafe.Sizeof(idSlot{}))
	held, limit := f.bytes+index+t.pending, cmp.Or(limit, defaultMaxMemory)
	const gib = 1 << 30
	const cure = "use a part of the file, or raise --max-file-memory"
	if held > limit {
		return fmt.Errorf("the rows up to here take more than %.3g GiB of memory, which is the limit; %s", float64(limit)/gib, cure)
	}
	// A file that is heading well past the limit is refused without the wait.
	if f.file != nil && held-f.before > limit/8 {
		if whole := float64(f.before) + float64(held-f.before)*float64(f.fileSize)/float64(f.file.n); whole > 1.25*float64(limit) {
			return fmt.Errorf("judging by the rows up to here, the file takes about %.2g GiB of memory, and the limit is %.3g; %s",
				whole/gib, float64(limit)/gib, cure)
		}
	}
	return nil
}

// size returns the bytes that r holds, apart from its request fields.
func (r *row) size() int {
	n := int(unsafe.Sizeof(*r)) + len(r.text) + 8*len(r.blocks)
	if a := r.more; a != nil {
		n += int(unsafe.Sizeof(*a)) + len(a.system) + len(a.replyText)
		for _, m := range a.messages {
			n += m.size()
		}
		if a.reply != nil {
			n += a.reply.size()
		}
		if a.prefix != nil {
			n += a.prefix.size()
		}
	}
	return n
}

func (m Message) size() int {
	n := int(unsafe.Sizeof(m)) + cap(m.Extra)
	for _, p := range m.Parts {
		n += p.size()
	}
	return n
}

func (p Part) size() int { return int(unsafe.Sizeof(p)) + len(p.Text) }
