package sim

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func simulate(t *testing.T, c Config, f func(t *testing.T, h http.Handler)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { f(t, New(c)) })
}

func TestLoneRequest(t *testing.T) {
	simulate(t, roundConfig(), func(t *testing.T, h http.Handler) {
		post(t.Context(), t, h, chatBody(3, promptOf(20, "a"))).wantTimes(30*ms, 40*ms, 50*ms)
		post(t.Context(), t, h, chatBody(1, promptOf(1300, "b"))).wantTimes(1310 * ms)
	})
}

func TestChunksWaitForTheirTokens(t *testing.T) {
	c := roundConfig()
	c.TokensPerChunk = 3
	simulate(t, c, func(t *testing.T, h http.Handler) {
		// Token k is due at 20 + 10k ms; chunks end with tokens 3, 6 and 7.
		post(t.Context(), t, h, chatBody(7, promptOf(20, "a"))).wantTimes(50*ms, 80*ms, 90*ms)
	})
}

func TestPrefillsQueueAndStallDecoding(t *testing.T) {
	simulate(t, roundConfig(), func(t *testing.T, h http.Handler) {
		// The device prefills a from 10 to 30 ms, b from 35 to 135, and c from 135 to 155.
		a := postAfter(t.Context(), t, h, 0, chatBody(3, promptOf(20, "a")))
		b := postAfter(t.Context(), t, h, 25*ms, chatBody(2, promptOf(100, "b")))
		c := postAfter(t.Context(), t, h, 26*ms, chatBody(1, promptOf(20, "c")))
		a().wantTimes(30*ms, 160*ms, 170*ms)
		b().wantTimes((135-25)*ms, (165-25)*ms)
		c().wantTimes((155 - 26) * ms)
	})
}

func TestBatchSlowsDecoding(t *testing.T) {
	c := roundConfig()
	c.PrefillPerToken, c.BatchSlowdown = 0, 0.5
	simulate(t, c, func(t *testing.T, h http.Handler) {
		// b runs from 11 to 26 ms, so of a's steps only the one that starts at 20 takes 15.
		a := postAfter(t.Context(), t, h, 0, chatBody(4, "a"))
		b := postAfter(t.Context(), t, h, ms, chatBody(2, "b"))
		a().wantTimes(10*ms, 20*ms, 35*ms, 45*ms)
		b().wantTimes(10*ms, 25*ms)
	})
}

func TestFullBatchQueuesInOrder(t *testing.T) {
	c := roundConfig()
	c.MaxBatch, c.CacheTokens = 1, 80
	simulate(t, c, func(t *testing.T, h http.Handler) {
		// Each runs for 30 ms, the first from 10.
		a := postAfter(t.Context(), t, h, 0, chatBody(2, promptOf(20, "a")))
		b := postAfter(t.Context(), t, h, ms, chatBody(2, promptOf(20, "b")))
		c := postAfter(t.Context(), t, h, 2*ms, chatBody(2, promptOf(20, "c")))
		time.Sleep(35 * ms)
		wantMetrics(t, h, map[string]float64{"num_requests_running": 1, "num_requests_waiting": 2, "kv_cache_usage_perc": 0.25})
		a().wantTimes(30*ms, 40*ms)
		b().wantTimes(59*ms, 69*ms)
		c().wantTimes(88*ms, 98*ms)
		wantMetrics(t, h, map[string]float64{"num_requests_running": 0, "kv_cache_usage_perc": 0, "generation_tokens_total": 6})
	})
}

func TestHangingUp(t *testing.T) {
	c := roundConfig()
	c.MaxBatch = 1
	for name, tc := range map[string]struct {
		prompt int
		ttft   time.Duration
	}{
		"while decoding": {20, (55 + 20 - 2) * ms},
		"in a prefill":   {9000, (10 + 512 + 20 - 2) * ms}, // the booked slice runs out
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, c, func(t *testing.T, h http.Handler) {
				running, cancel := context.WithTimeout(t.Context(), 55*ms)
				defer cancel()
				queued, cancel := context.WithTimeout(t.Context(), 15*ms)
				defer cancel()
				postAfter(running, t, h, 0, chatBody(1000, promptOf(tc.prompt, "a")))
				postAfter(queued, t, h, ms, chatBody(1000, "b"))
				postAfter(t.Context(), t, h, 2*ms, chatBody(1, promptOf(20, "c")))().wantTimes(tc.ttft)
				wantMetrics(t, h, map[string]float64{"num_requests_running": 0, "num_requests_waiting": 0, "kv_cache_usage_perc": 0})
			})
		})
	}
}

func TestLateWakeUpsDoNotAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		j := job{arrived: start, tokens: sequence{blockSize: 4}, output: 10}
		j.tokens.addText("one two three")
		_, err := newEngine(roundConfig()).generate(t.Context(), j, func(string) error {
			time.Sleep(4 * ms)
			return nil
		})
		if got, want := time.Since(start), (10+3+90+4)*ms; err != nil || got != want {
			t.Errorf("took %v (%v), want %v", got, err, want)
		}
	})
}

func TestNextTurnHitsPromptAndReply(t *testing.T) {
	simulate(t, roundConfig(), func(t *testing.T, h http.Handler) {
		first := post(t.Context(), t, h, chatBody(10, promptOf(20, "a")))
		first.wantTokens(20, 0)
		// 20 + 10, the reply's end mark, a message of 3 + 2, and 2; 7 whole blocks lie in the first 30.
		second := post(t.Context(), t, h, chatBody(1, promptOf(20, "a"), first.text, "go on"))
		second.wantTokens(38, 28)
		second.wantTimes(20 * ms)
		// A repeat must compute its last token, and so its last block.
		post(t.Context(), t, h, chatBody(1, promptOf(20, "a"))).wantTokens(20, 16)
		// The same words after another start are no hit.
		post(t.Context(), t, h, chatBody(1, "b "+promptOf(19, "a"))).wantTokens(20, 0)
		wantMetrics(t, h, map[string]float64{"prefix_cache_queries_total": 98, "prefix_cache_hits_total": 44})
	})
}

func TestEviction(t *testing.T) {
	for _, tc := range []struct {
		cacheTokens int
		before      string // a prompt of 5 blocks for each letter
		cached      int    // of a, afterwards
	}{
		{40, "ab", 20},
		{32, "ab", 12},   // two blocks too many: a loses its tail
		{40, "abc", 0},   // a is the oldest
		{40, "abac", 20}, // a was used again, so b goes
		{8, "a", 8},      // a prompt larger than the cache leaves its head
		{0, "a", 0},
	} {
		t.Run(fmt.Sprint(tc), func(t *testing.T) {
			c := roundConfig()
			c.CacheTokens = tc.cacheTokens
			simulate(t, c, func(t *testing.T, h http.Handler) {
				for _, word := range tc.before {
					post(t.Context(), t, h, chatBody(1, promptOf(21, string(word))))
				}
				post(t.Context(), t, h, chatBody(1, promptOf(21, "a"))).wantTokens(21, tc.cached)
			})
		})
	}
}

func TestRunningRequestKeepsAndSharesItsBlocks(t *testing.T) {
	c := roundConfig()
	c.CacheTokens = 20
	simulate(t, c, func(t *testing.T, h http.Handler) {
		long := postAfter(t.Context(), t, h, 0, chatBody(50, promptOf(21, "a")))
		postAfter(t.Context(), t, h, ms, chatBody(1, promptOf(21, "a")))().wantTokens(21, 20)
		post(t.Context(), t, h, chatBody(1, promptOf(100, "b")))
		post(t.Context(), t, h, chatBody(1, promptOf(21, "a"))).wantTokens(21, 20)
		long().wantTokens(21, 0)
	})
}

func TestJitterIsSeededAndBounded(t *testing.T) {
	run := func(seed int64) (times []time.Duration) {
		c := roundConfig()
		c.Jitter, c.Seed = 0.2, seed
		simulate(t, c, func(t *testing.T, h http.Handler) { times = post(t.Context(), t, h, chatBody(200, "a")).times })
		return times
	}
	times := run(1)
	if !slices.Equal(times, run(1)) || slices.Equal(times, run(2)) {
		t.Error("the times do not follow the seed")
	}
	var gaps []time.Duration
	for i := range times[1:] {
		gaps = append(gaps, times[i+1]-times[i])
	}
	if low, high := slices.Min(gaps), slices.Max(gaps); low < 8*ms || low > 9*ms || high < 11*ms || high > 12*ms {
		t.Errorf("gaps span %v to %v, want about 8 to 12 ms", low, high)
	}
}
