package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// trace is what the readers of production traces share. In all of them a request gives its whole prompt.
type trace struct {
	table *table
	// The names of the lengths and of the time, as keys.
	input, output, time string
	times               timestamps
	unused              map[string]bool // names that mean nothing to a replay
}

// need returns the value under key, which every request has.
func need(r record, key string) (value, error) {
	v, ok := r.get(key)
	if !ok {
		return nil, fmt.Errorf("%s is missing (keys found: %s); give it for every request", key, r.keyList())
	}
	return v, nil
}

// seconds reads a time in seconds, to the microsecond.
func (v value) seconds(what string) (time.Duration, error) {
	s, err := v.amount(what, "seconds", maxMillis/1000)
	return time.Duration(math.Round(s*1e6)) * time.Microsecond, err
}

// optionalSeconds returns unset if r has nothing under key.
func optionalSeconds(r record, key string) (time.Duration, error) {
	v, ok := r.get(key)
	if !ok {
		return unset, nil
	}
	return v.seconds(key)
}

func needTokens(r record, key string) (int32, error) {
	v, err := need(r, key)
	if err != nil {
		return 0, err
	}
	return v.tokens(key)
}

// lengths starts a row from the two lengths of a request.
func (t *trace) lengths(r record) (out row, err error) {
	out = row{line: int32(r.line), think: unset, at: unset, reset: true}
	if out.input, err = needTokens(r, t.input); err != nil {
		return out, err
	}
	out.output, err = needTokens(r, t.output)
	return out, err
}

// request is lengths with the time of the request, as a placeholder.
func (t *trace) request(r record) (out row, err error) {
	if out, err = t.lengths(r); err == nil {
		out.at, err = t.times.need(r, t.time)
	}
	return out, err
}

// skips counts and reports a failed request. To a Turn, its length of 0 would mean "not given".
func (t *trace) skips(r row) bool {
	if r.input > 0 && r.output > 0 {
		return false
	}
	s := &t.table.skipped
	s.Rows, s.Input, s.Output = s.Rows+1, s.Input+int(r.input), s.Output+int(r.output)
	return true
}

// readBlocks reads hash_ids, which may or may not name a last partial block.
func (r *row) readBlocks(v value, size int32) (err error) {
	if r.blocks, err = list(v, "hash_ids", blockKey); err != nil {
		return err
	}
	r.blockSize = size
	if n := len(r.blocks); n > 0 && (n < int(r.input/size) || n > int((r.input+size-1)/size)) {
		return fmt.Errorf("hash_ids has %d ids for a prompt of %d tokens; %s", n, r.input, r.blockCure())
	}
	return nil
}

// blockCure says what to do about ids that do not fit the row's length, with the usual block size that would.
func (r *row) blockCure() string {
	cure := fmt.Sprintf("give one id for every %d tokens, or the tokens in a block with --block-size", cmp.Or(r.blockSize, blockTokens))
	for size := 1; size < int(r.input); size *= 2 {
		if (int(r.input)+size-1)/size == len(r.blocks) {
			return fmt.Sprintf("%s (%d fits this row)", cure, size)
		}
	}
	return cure
}

// oneRecipe is the block size of a row whose one id names a recipe of any length, not a hash of its text.
const oneRecipe = maxTokens

// startAlike makes r one of the prompts of session i, which all start with the same words.
func (r *row) startAlike(i int) { r.blocks, r.blockSize = []uint64{uint64(i) ^ blockMask}, oneRecipe }

const startAlikeNote = "the trace does not say what prompts share, so those of one session are taken to start alike"

// noteUnused remembers the names of r other than its lengths, its time and the used ones.
func (t *trace) noteUnused(r record, used ...string) {
	for i := range r.fields {
		f := &r.fields[i]
		is := func(key string) bool { return string(f.folded) == key }
		if is(t.input) || is(t.output) || is(t.time) || slices.ContainsFunc(used, is) || t.unused[string(f.name)] {
			continue
		}
		if t.unused == nil {
			t.unused = map[string]bool{}
		}
		t.unused[string(f.name)] = true
	}
}

// finish adds to notes what was left out.
func (t *trace) finish(notes []string) ([]string, error) {
	failed := t.table.skipped.Rows
	if t.table.rows.len() == 0 {
		return nil, fmt.Errorf("no request has both a prompt and a reply (failed ones: %d); give a trace with lengths above 0", failed)
	}
	if failed > 0 {
		notes = append(notes, fmt.Sprintf("left out %d of %d requests as failed: their prompt or reply has 0 tokens",
			failed, failed+t.table.rows.len()))
	}
	if len(t.unused) > 0 {
		notes = append(notes, "these keys do not affect the replay: "+listNames(t.unused))
	}
	return notes, nil
}

// checkTraceOptions refuses a unit or a block size that there cannot be.
func checkTraceOptions(o Options) error {
	if _, known := timeUnitNamed(o.TimeUnit); !known && o.TimeUnit != "" {
		return fmt.Errorf("--time-unit %q is unknown; use s, ms, us or ns", o.TimeUnit)
	}
	if o.BlockSize < 0 || o.BlockSize >= oneRecipe {
		return fmt.Errorf("--block-size is %d; give 1 to %d tokens", o.BlockSize, oneRecipe-1)
	}
	return nil
}

// unusedTraceOptions returns a note for each of those options that no row of t went by.
func unusedTraceOptions(t *table, o Options) (notes []string) {
	if o.TimeUnit != "" && earliestTime(&t.rows) == unset {
		notes = append(notes, "--time-unit has no effect: the file has no timestamps, and delays keep their unit")
	}
	if o.BlockSize == 0 {
		return notes
	}
	for r := range t.rows.all() {
		if len(r.blocks) > 0 && int(r.blockSize) == o.BlockSize {
			return notes
		}
	}
	return append(notes, "--block-size has no effect: the file has no hash_ids, or gives their size itself")
}
