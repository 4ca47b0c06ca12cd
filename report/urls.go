package report

import (
	"cmp"
	"math"
	"slices"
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

// urlTally counts turns by URL, and numbers the URLs so that a row need hold no pointer.
type urlTally struct {
	urls    []URL
	numbers map[string]uint16
}

// expect fixes the order of a run's URLs, and keeps a place for any that gets no turn.
func (t *urlTally) expect(urls []string) {
	if len(urls) > 1 {
		for _, url := range urls {
			t.number(url)
		}
	}
}

// number returns the place of url from 1, or 0 if it has none.
func (t *urlTally) number(url string) uint16 {
	if t.numbers == nil {
		t.numbers = map[string]uint16{}
	}
	if t.numbers[url] == 0 && url != "" && len(t.urls) < math.MaxUint16 {
		url = strings.Clone(url) // the parser's string may hold on to its whole line
		t.urls = append(t.urls, URL{URL: url})
		t.numbers[url] = uint16(len(t.urls))
	}
	return t.numbers[url]
}

// add counts r, and returns the number of its URL.
func (t *urlTally) add(r *session.Record) uint16 {
	n := t.number(r.URL)
	if n > 0 {
		u := &t.urls[n-1]
		u.Counts.add(r.Status)
		if opens(r) {
			u.Sessions++
		}
	}
	return n
}

// breakdown reorders rows. It returns nil unless there are several URLs.
func (t *urlTally) breakdown(rows []row, scratch column) []URL {
	if len(t.urls) < 2 {
		return nil
	}
	whole := served(rows)
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.url, b.url) })
	start := func(number int) int {
		i, _ := slices.BinarySearchFunc(rows, number, func(r row, n int) int { return cmp.Compare(int(r.url), n) })
		return i
	}
	for i := range t.urls {
		own := rows[start(i+1):start(i+2)]
		t.urls[i].CachedShare, t.urls[i].Metrics = cachedShare(own), scratch.metrics(own, whole.work(own))
	}
	return t.urls
}
