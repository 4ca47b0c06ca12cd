package workload

import (
	"cmp"
	"container/list"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// block is the unit of the plain cache. Every length in these tests is a whole number of blocks.
type block struct{ owner, index int }

const testBlock = 512

type request struct {
	at            int
	prompt, reply []block
}

// plainLRU returns the share of prompt blocks that a cache of so many tokens serves.
func plainLRU(requests []request, tokens int) float64 {
	order, places, hits, total := list.New(), map[block]*list.Element{}, 0, 0
	for _, r := range requests {
		total += len(r.prompt)
		for i, b := range slices.Concat(r.prompt, r.reply) {
			if place := places[b]; place != nil {
				order.Remove(place)
				if i < len(r.prompt) {
					hits++
				}
			}
			if places[b] = order.PushBack(b); order.Len()*testBlock > tokens {
				delete(places, order.Remove(order.Front()).(block))
			}
		}
	}
	return float64(hits) / float64(total)
}

func checkCurve(t *testing.T, text string, requests []request) *Inspection {
	t.Helper()
	slices.SortStableFunc(requests, func(a, b request) int { return cmp.Compare(a.at, b.at) })
	in := Inspect(openText(t, []byte(text)), countWords)
	if len(in.CacheCurve) < 4 || len(in.CacheSizes) != 3 {
		t.Fatalf("got the curve %v and the sizes %v", in.CacheCurve, in.CacheSizes)
	}
	for i, p := range in.CacheCurve {
		if want := (CachePoint{1_000_000 << i / 64, plainLRU(requests, p.Tokens)}); p != want {
			t.Errorf("got %v, want %v", p, want)
		}
	}
	ideal := plainLRU(requests, 1e9)
	if last := in.CacheCurve[len(in.CacheCurve)-1]; last.HitRatio != ideal || *in.HitRatio != ideal {
		t.Errorf("the curve ends at %v and the ideal is %v, want %v", last, *in.HitRatio, ideal)
	}
	for i, percent := range []float64{50, 90, 99} {
		size, want := in.CacheSizes[i].Tokens, ideal*percent/100
		if plainLRU(requests, size) < want || plainLRU(requests, size*99/100) >= want {
			t.Errorf("%d tokens is not the smallest cache for %v%% of the ideal", size, percent)
		}
	}
	return in
}

func TestCurveOfHashIDs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	var requests []request
	for range 300 {
		r, ids, owner := request{at: random.IntN(200), prompt: []block{{}}}, "0", 1+random.IntN(60)
		for i := range random.IntN(20) {
			r.prompt, ids = append(r.prompt, block{owner, i}), fmt.Sprint(ids, ",", 100*owner+i)
		}
		fmt.Fprintf(&text, `{"timestamp":%d,"input_length":%d,"output_length":9,"hash_ids":[%s]}`+"\n", r.at, testBlock*len(r.prompt), ids)
		requests = append(requests, r)
	}
	checkCurve(t, text.String(), requests)
}

func TestCurveOfGrowingSessions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var text strings.Builder
	var requests []request
	for s := range 40 {
		var history []block
		grow := func(blocks int) int {
			for range blocks {
				history = append(history, block{s, len(history)})
			}
			return blocks * testBlock
		}
		at := 0
		for turn := range 5 {
			wait, field := random.IntN(50_000), "delay"
			if at += wait; turn == 0 {
				field = "timestamp"
			}
			input, output := 1+random.IntN(4), 1+random.IntN(2)
			fmt.Fprintf(&text, `{"session_id":"s%d",%q:%d,"input_length":%d,"output_length":%d}`+"\n", s, field, wait, grow(input), grow(output))
			requests = append(requests, request{at, history[:len(history)-output], history[len(history)-output:]})
		}
	}
	if in := checkCurve(t, text.String(), requests); in.UntimedTurns != 160 {
		t.Errorf("%d turns are untimed, want 160", in.UntimedTurns)
	}
}

// A fork reads only the start of its parent's history, as a shorter prompt does of a longer one.
func TestCurveOfUsesOfAnyLength(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var log useLog
	var requests []request
	total := 0
	for range 5000 {
		owner, read, reply := random.IntN(40), 1+random.IntN(30), random.IntN(3)
		blocks := make([]block, read+reply)
		for i := range blocks {
			blocks[i] = block{owner, i}
		}
		log.add(0, uint64(owner), read*testBlock, len(blocks)*testBlock)
		requests, total = append(requests, request{0, blocks[:read], blocks[read:]}), total+read*testBlock
	}
	points, _ := log.curve(total)
	for _, p := range points {
		if want := plainLRU(requests, p.Tokens); p.HitRatio != want {
			t.Errorf("got %v, want %v", p, want)
		}
	}
}

func TestNoCurveWithoutTimestamps(t *testing.T) {
	row := `{"session_id":"a","delay":5,"input_length":9,"output_length":9}` + "\n"
	if in := Inspect(openText(t, []byte(row+row)), countWords); in.HitRatio == nil || in.CacheCurve != nil || in.CacheSizes != nil {
		t.Errorf("got %+v", in)
	}
}

func TestVarintsKeepDurations(t *testing.T) {
	want := slices.Repeat([]time.Duration{0, 1, -1, time.Second, -time.Second, 1_500_001, -1_500_001, 1 << 62}, 1000)
	var list varints
	for _, d := range want {
		list.addDuration(d)
	}
	for _, d := range want {
		if got := list.nextDuration(); got != d {
			t.Fatalf("got %v, want %v", got, d)
		}
	}
}
