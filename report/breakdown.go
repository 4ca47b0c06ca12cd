package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"

	"example.com/parley/session"
)

// URL holds the figures of the turns sent to one server.
type URL struct {
	URL         string   `json:"url"`
	Sessions    int      `json:"sessions"`
	Counts      Counts   `json:"counts"`       // with warm-up; a skipped turn went to no URL
	CachedShare *float64 `json:"cached_share"` // as in Turn
	Metrics     Metrics  `json:"metrics"`      // throughputs are over the whole run's time, so they add up
}

// Model holds the figures of the turns that asked for one model, such as a LoRA adapter. Its fields are those of URL.
type Model struct {
	Model       string   `json:"model"`
	Sessions    int      `json:"sessions"`
	Counts      Counts   `json:"counts"`
	CachedShare *float64 `json:"cached_share"`
	Metrics     Metrics  `json:"metrics"`
}

// A breakdown groups turns by a name: their URL or their model. It numbers the names from 1, so that a row need hold no pointer.
type breakdown struct {
	groups  []group
	numbers map[string]uint16
}

type group struct {
	name        string
	sessions    int
	counts      Counts
	cachedShare *float64
	metrics     Metrics
}

// number returns 0 for the empty name, and once the numbers have run out.
func (b *breakdown) number(name string) uint16 {
	if b.numbers == nil {
		b.numbers = map[string]uint16{}
	}
	if b.numbers[name] == 0 && name != "" && len(b.groups) < math.MaxUint16 {
		name = strings.Clone(name) // The parser's string may keep its whole line alive.
		b.groups = append(b.groups, group{name: name})
		b.numbers[name] = uint16(len(b.groups))
	}
	return b.numbers[name]
}

// add counts r in the named group, and returns that group's number.
func (b *breakdown) add(name string, r *session.Record) uint16 {
	n := b.number(name)
	if n > 0 {
		g := &b.groups[n-1]
		g.counts.add(r.Status)
		if startsSession(r) {
			g.sessions++
		}
	}
	return n
}

// summarize returns the figures of each group, or nil unless there are several. It reorders rows.
func (b *breakdown) summarize(rows []row, scratch workspace, numberOf func(row) uint16) []group {
	if len(b.groups) < 2 {
		return nil
	}
	whole := okExtent(rows)
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(numberOf(a), numberOf(b)) })
	start := func(number int) int {
		return sort.Search(len(rows), func(i int) bool { return int(numberOf(rows[i])) >= number })
	}
	for i := range b.groups {
		own := rows[start(i+1):start(i+2)]
		b.groups[i].cachedShare, b.groups[i].metrics = cachedShare(own), scratch.metrics(own, whole.work(own))
	}
	return b.groups
}

// namesUnless returns the first names in sorted order, or nil if they are just the planned ones.
// A turn's body fields can override the run's model.
func (b *breakdown) namesUnless(planned []string) []string {
	const most = 16
	names := slices.Sorted(maps.Keys(b.numbers))
	if slices.Equal(names, slices.Compact(slices.Sorted(slices.Values(planned)))) {
		return nil
	}
	return names[:min(len(names), most)]
}
