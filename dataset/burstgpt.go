package dataset

import (
	"fmt"
	"time"
)

// oneRecipe is the block size of a row whose one id names a recipe of any length, not a hash of its text.
const oneRecipe = maxTokens

// burstReader reads BurstGPT, with or without the sessions of its third release.
type burstReader struct {
	trace
	ends      chunked[time.Duration] // of each session's latest reply, or unset
	followUps bool
}

func matchesBurstGPT(r record) bool { return r.has("request_tokens", "response_tokens") }

func newBurstReader(t *table, _ Options) reader {
	return &burstReader{trace: trace{table: t, input: "request_tokens", output: "response_tokens", time: "timestamp"}}
}

func (b *burstReader) read(rec record) error {
	b.noteUnused(rec, "session_id", "elapsed_time", "total_tokens")
	r, err := b.lengths(rec)
	if err != nil {
		return err
	}
	if r.at, err = needSeconds(rec, b.time); err != nil {
		return err
	}
	end, err := optionalSeconds(rec, "elapsed_time")
	if err != nil || b.skips(r) {
		return err
	}
	if end != unset {
		end = r.at + min(end, maxMillis*time.Millisecond-r.at)
	}
	var id []byte
	if v, ok := rec.get("session_id"); ok {
		if id, err = v.id("session_id"); err != nil {
			return err
		}
		if i, found := b.table.find(id); found {
			return b.followUp(i, r, end)
		}
		r.blocks, r.blockSize = []uint64{uint64(b.table.sessions.len()) ^ blockMask}, oneRecipe
	}
	b.table.add(id, r)
	b.ends.push(end)
	return nil
}

// followUp adds r to session i. It takes the session's recipe, so its prompt starts as the last one did.
func (b *burstReader) followUp(i int32, r row, end time.Duration) error {
	before, lastEnd := b.table.rows.at(b.table.sessions.at(i).last), b.ends.at(i)
	if r.at < before.at {
		return fmt.Errorf("the timestamp (%g) is earlier than that of the session's row before (%g); sort the rows by time",
			r.at.Seconds(), before.at.Seconds())
	}
	if *lastEnd != unset {
		r.think = max(r.at-*lastEnd, 0)
	}
	r.blocks, r.blockSize = before.blocks, before.blockSize
	b.table.extend(i, r)
	*lastEnd, b.followUps = end, true
	return nil
}

func (b *burstReader) finish() ([]string, error) {
	notes, err := b.trace.finish()
	if b.followUps {
		notes = append(notes, "the trace does not say what prompts share, so those of one session are taken to start alike")
	}
	return notes, err
}
