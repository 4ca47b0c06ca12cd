package session

// Shard is one of Count processes that play a run together. The zero Shard is the whole run.
//
// Each is given the whole Source and Load. It keeps its share of the slots and of the sessions,
// which have the ordinals and arrival times that they have in the whole run. If the Endpoint has
// a method Skip(sessions int), Run calls it in place of Open for the sessions of other shards.
type Shard struct {
	Index int `json:"index"` // from 0
	Count int `json:"count"`
}

// Plays reports whether the session with this ordinal belongs to l.Shard.
// Sessions go round-robin to slots and slots to shards, so that a shard with a slot more has work for it.
func (l Load) Plays(ordinal int) bool {
	if ordinal >= l.WarmupRequests {
		ordinal -= l.WarmupRequests
	}
	if l.Concurrency > 0 {
		ordinal %= l.Concurrency
	}
	return ordinal%l.Shard.stride() == l.Shard.Index
}

// stride is the step from one of a shard's slots to its next.
func (s Shard) stride() int { return max(s.Count, 1) }

// skip keeps an Endpoint that assigns servers or models round-robin in step with the whole run.
func skip(e Endpoint, sessions int) {
	if e, ok := e.(interface{ Skip(sessions int) }); ok && sessions > 0 {
		e.Skip(sessions)
	}
}
