package calls

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"example.com/parley/dataset/internal/rows"
)

// This file holds what the decoders of coding agents' transcripts share.

// textAt returns the string under key, or "" if there is none.
func textAt(r rows.Record, key string) string {
	if v, ok := r.Get(key); ok && v.IsString() {
		return v.Plain()
	}
	return ""
}

// timeAt returns the time under key, or the zero time if there is none.
func timeAt(r rows.Record, key string) (time.Time, error) {
	v, ok := r.Get(key)
	if !ok {
		return time.Time{}, nil
	}
	return Time(v, key)
}

// unmarshalAt reads the object under key, which must be there.
func unmarshalAt[T any](r rows.Record, key string, into *T) error {
	v, err := r.Require(key)
	if err != nil {
		return err
	}
	err = json.Unmarshal(v, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return v.Errorf("%s has an unexpected %s at %q; correct the row or remove it", key, wrong.Value, wrong.Field)
	}
	return err
}

// tokenCount is a count of tokens in a log, which is checked as it is read.
type tokenCount int

func (n *tokenCount) UnmarshalJSON(v []byte) error {
	if rows.Value(v).IsNull() {
		return nil
	}
	count, err := rows.Value(v).Tokens("a count of tokens")
	*n = tokenCount(count)
	return err
}

func laterTime(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// noteAbsentAgents returns a note on the sub-agents that were started, if some have no file in the log.
func noteAbsentAgents[A, B any](started map[string]A, present map[string]B) []string {
	absent := 0
	for id := range started {
		if _, ok := present[id]; !ok {
			absent++
		}
	}
	if absent == 0 {
		return nil
	}
	return []string{fmt.Sprintf("left out %d of %d sub-agents, as their files were not given; give the folder that holds them too", absent, len(started))}
}
