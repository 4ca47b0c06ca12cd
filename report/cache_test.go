package report

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/millis"
	"example.com/parley/session"
)

// cacheModel is a server whose cache is known, and the 40 sessions of 5 turns that it gets one by one.
type cacheModel struct {
	hits   func(turn int, idleS float64) bool
	idleS  func(random *rand.Rand, turn int) float64
	spread int     // of new tokens
	noise  float64 // the mean of the milliseconds added to TTFT
	says   func(cached int) *int
}

func (w cacheModel) summary(seed uint64) *Summary {
	random := rand.New(rand.NewPCG(seed, 0))
	all := Collector{Run: Run{Streaming: true}}
	for s := range 40 {
		history := 0
		for turn := 1; turn <= 5; turn++ {
			fresh, idle, cached := 550+random.IntN(w.spread+1)-w.spread/2, w.idleS(random, turn), 0
			if w.hits(turn, idle) {
				cached = history / 256 * 256
				if w.says(1) == nil || *w.says(1) == 0 {
					cached = history
				}
			}
			ttft := 20 + 0.05*float64(history+fresh-cached) + w.noise*random.ExpFloat64()
			r := okTurn(turn, 0, 10*ttft)
			r.Sent, r.TokenSource = start.Add(time.Duration(5*s+turn)*time.Minute), session.CountedByServer
			r.PromptTokens, r.ReusableTokens, r.CachedTokens = new(history+fresh), new(history), w.says(cached)
			if turn > 1 {
				r.IdleMS = new(1000 * idle)
			}
			all.add(&r)
			history += fresh + 10
		}
	}
	return all.Summary()
}

func TestCacheFindings(t *testing.T) {
	t.Parallel()
	on := func(int, float64) bool { return true }
	off := func(int, float64) bool { return false }
	evicts := func(_ int, idle float64) bool { return idle < 5 }
	shallow := func(turn int, _ float64) bool { return turn < 4 }
	varied := func(r *rand.Rand, _ int) float64 { return 10 * r.Float64() }
	constant := func(r *rand.Rand, _ int) float64 { return 4.99 + r.Float64()/50 }
	byTurn := func(_ *rand.Rand, turn int) float64 { return float64(turn) }
	truth := func(n int) *int { return &n }
	nothing := func(int) *int { return nil }
	zero := func(int) *int { return new(0) }
	onlyHits := func(n int) *int { return map[bool]*int{true: &n}[n > 0] }
	for name, c := range map[string]struct {
		cacheModel
		want string
	}{
		"on":                        {cacheModel{on, varied, 600, 5, truth}, ""},
		"off":                       {cacheModel{off, varied, 600, 5, truth}, "cache_unused"},
		"off, noisy":                {cacheModel{off, varied, 0, 50, truth}, "cache_unused"},
		"evicts":                    {cacheModel{evicts, varied, 600, 5, truth}, "cache_evicted"},
		"evicts, misses unsaid":     {cacheModel{evicts, varied, 600, 5, onlyHits}, "cache_evicted"},
		"idle follows depth":        {cacheModel{func(turn int, _ float64) bool { return turn != 3 }, byTurn, 0, 5, truth}, ""},
		"deep turns miss":           {cacheModel{shallow, byTurn, 0, 5, truth}, "cache_unused"},
		"one think time":            {cacheModel{func(_ int, idle float64) bool { return idle < 4.995 }, constant, 0, 5, truth}, "cache_unused"},
		"on, says 0":                {cacheModel{on, varied, 0, 5, zero}, ""},
		"on, says 0, noisy":         {cacheModel{on, varied, 600, 200, zero}, ""},
		"on, unsaid":                {cacheModel{on, varied, 600, 5, nothing}, ""},
		"on, unsaid, noisy":         {cacheModel{on, varied, 600, 200, nothing}, ""},
		"off, unsaid":               {cacheModel{off, varied, 600, 5, nothing}, "cache_unused"},
		"off, unsaid, equal turns":  {cacheModel{off, constant, 0, 1, nothing}, "cache_unused"},
		"off, unsaid, all is noise": {cacheModel{off, varied, 600, 5000, nothing}, ""},
		"evicts, unsaid":            {cacheModel{evicts, varied, 600, 5, nothing}, "cache_evicted"},
	} {
		right := 0
		for seed := range uint64(100) {
			if joinedCodes(c.summary(seed)) == c.want {
				right++
			}
		}
		if right < 95 {
			t.Errorf("%s: the findings were %q in only %d of 100 runs", name, c.want, right)
		}
	}
}

// These times are those of a tiny model on llama-cpp-python, whose cache works and whose attention is costly.
func TestAttentionIsNotAnUnusedCache(t *testing.T) {
	var records []session.Record
	for i := range 17 * 6 {
		r := okTurn(i%6+1, float64(1000*i), 10*[]float64{30, 43, 55, 68, 80, 93}[i%6])
		r.PromptTokens, r.ReusableTokens, r.IdleMS = new(290+295*(i%6)), new(295*(i%6)), new(0.0)
		records = append(records, r)
	}
	if got := joinedCodes(summarize(t, Run{Streaming: true}, records...)); got != "" {
		t.Errorf("got %q", got)
	}
}

func joinedCodes(s *Summary) (codes string) {
	for _, f := range s.Findings {
		codes += f.Code
	}
	return codes
}

// queueModel is a server that reports no cached tokens, and 30 sessions of 5 turns that all start at once.
type queueModel struct {
	lanes           int     // prompts that it takes side by side
	keepMS, thinkMS float64 // how long it keeps a session, and the longest think time
}

func (w queueModel) summary(seed uint64) *Summary {
	type user struct {
		due, idle     float64
		turn, history int
	}
	random := rand.New(rand.NewPCG(seed, 0))
	users, free := make([]user, 30), make([]float64, w.lanes)
	all := Collector{Run: Run{Streaming: true}}
	for len(users) > 0 {
		slices.SortStableFunc(users, func(a, b user) int { return cmp.Compare(a.due, b.due) })
		slices.Sort(free)
		u, computed := &users[0], 550
		if u.idle >= w.keepMS {
			computed += u.history
		}
		free[0] = max(free[0], u.due) + 0.2*float64(computed)*(1+random.Float64()/5)
		u.turn++
		r := okTurn(u.turn, 0, free[0]-u.due+100)
		r.Sent = start.Add(millis.Duration(u.due))
		r.TTFTMS, r.TokenSource = new(free[0]-u.due), session.CountedByServer
		r.PromptTokens, r.ReusableTokens, r.CachedTokens = new(u.history+550), new(u.history), nil
		if u.turn > 1 {
			r.IdleMS = new(u.idle)
		}
		all.add(&r)
		u.idle = w.thinkMS * random.Float64()
		u.due, u.history = free[0]+100+u.idle, u.history+560
		if u.turn == 5 {
			users = users[1:]
		}
	}
	return all.Summary()
}

func TestCacheFindingsInAQueue(t *testing.T) {
	t.Parallel()
	const forever = 1e9
	for world, want := range map[queueModel]string{
		{1, 0, 0}: "cache_unused", {1, 1000, 2000}: "cache_evicted",
		{1, forever, 0}: "", {1, forever, 2000}: "", {4, forever, 0}: "", {4, forever, 2000}: "",
		{30, forever, 0}: "", {30, forever, 500}: "", {30, forever, 2000}: "",
	} {
		for seed := range uint64(30) {
			if got := joinedCodes(world.summary(seed)); got != want {
				t.Errorf("%+v, seed %d: got %q, want %q", world, seed, got, want)
			}
		}
	}
}

func TestEvictionBehindASharedPrefix(t *testing.T) {
	var records []session.Record
	for i := range 400 {
		r := okTurn(2, float64(1000*i), 100)
		r.IdleMS, r.PromptTokens, r.ReusableTokens, r.CachedTokens = new(500.0), new(9100), new(9000), new(9000)
		if i%2 == 0 {
			r.IdleMS, r.CachedTokens = new(30_000.0), new(8000)
		}
		records = append(records, r)
	}
	if got := joinedCodes(summarize(t, Run{}, records...)); got != "cache_evicted" {
		t.Errorf("got %q, though every long pause loses all but the prefix", got)
	}
}

func TestUncachedRepliesAreNotCalledLostSessions(t *testing.T) {
	for reply, failureGroup := range map[int]string{1000: "prompts but not replies", 100: "loses sessions"} {
		r := okTurn(2, 0, 100)
		r.IdleMS, r.PromptTokens, r.ReusableTokens, r.CachedTokens, r.OutputTokens = new(0.0), new(1400), new(1200), new(192), &reply
		found := summarize(t, Run{}, slices.Repeat([]session.Record{r}, 30)...).Findings
		if len(found) != 1 || !strings.Contains(found[0].Message, failureGroup) {
			t.Errorf("replies of %d tokens: got %+v, want %q", reply, found, failureGroup)
		}
	}
}

func TestHitsByIdleGap(t *testing.T) {
	turn := func(idle time.Duration, reusable, cached int) session.Record {
		r := okTurn(2, 0, 100)
		r.IdleMS, r.ReusableTokens, r.CachedTokens = new(millis.Of(idle)), &reusable, &cached
		return r
	}
	c := summarize(t, Run{}, okTurn(1, 0, 100), turn(time.Second, 0, 0),
		turn(2*time.Second, 20, 25), turn(4*time.Second, 60, 40), turn(2*time.Hour, 20, 0)).Cache
	if c.Count != 3 || len(c.ByIdle) != 2 || c.ByIdle[0].FromS != 2 || *c.ByIdle[0].ToS != 5 || c.ByIdle[1].ToS != nil {
		t.Fatalf("got %+v", c)
	}
	near(t, "all hits", *c.HitShare, 0.6)
	near(t, "hits after 2 to 5 s", *c.ByIdle[0].HitShare, 0.75)
	near(t, "their reusable tokens", c.ByIdle[0].ReusableTokens, 40)
}

// lockstep is a server that reports no usage, and 10 sessions that send their turns together, 600 new tokens in each.
func lockstep(seed uint64, turns int, ttft func(random *rand.Rand, place, history int) float64) *Summary {
	random := rand.New(rand.NewPCG(seed, 0))
	all := Collector{Run: Run{Streaming: true}}
	for turn := range turns {
		for place := range 10 {
			r, history := okTurn(turn+1, 0, 5000), 620*turn
			r.Sent = start.Add(millis.Duration(float64(5000*turn) + 0.2*float64(place)))
			r.TTFTMS, r.PromptTokens, r.ReusableTokens = new(ttft(random, place, history)), new(history+600), &history
			if turn > 0 {
				r.IdleMS = new(0.0)
			}
			all.add(&r)
		}
	}
	return all.Summary()
}

func TestCacheFindingsWithParallelPrefill(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ttft func(random *rand.Rand, place, history int) float64
		want string
	}{
		"off":                     {func(_ *rand.Rand, _, h int) float64 { return 70 + 0.1*float64(h) }, "cache_unused"},
		"off, noisy":              {func(r *rand.Rand, _, h int) float64 { return 70 + 0.1*float64(h) + 10*r.Float64() }, "cache_unused"},
		"on":                      {func(r *rand.Rand, _, _ int) float64 { return 70 + 10*r.Float64() }, ""},
		"on, attention":           {func(r *rand.Rand, _, h int) float64 { return 70 + 0.03*float64(h) + 10*r.Float64() }, ""},
		"on, all is noise":        {func(r *rand.Rand, _, _ int) float64 { return 70 + 200*r.ExpFloat64() }, ""},
		"on, a queue from turn 2": {func(r *rand.Rand, _, h int) float64 { return 70 + float64(min(h, 250)) + 10*r.Float64() }, ""},
	} {
		for seed := range uint64(50) {
			for _, turns := range []int{5, 8} {
				if got := joinedCodes(lockstep(seed, turns, c.ttft)); got != c.want {
					t.Fatalf("%s, seed %d, %d turns: got %q, want %q", name, seed, turns, got, c.want)
				}
			}
		}
	}
}

// With a working cache, TTFT grows with depth only because more and more requests share the server.
func TestARisingLoadIsNotAnUnusedCache(t *testing.T) {
	var records []session.Record
	for turn := 1; turn <= 5; turn++ {
		for place := range 10 * turn {
			r := okTurn(turn, float64(5000*turn+place/10), float64(700*turn))
			r.PromptTokens, r.ReusableTokens, r.IdleMS = new(600*turn), new(600*(turn-1)), new(0.0)
			records = append(records, r)
		}
	}
	if got := joinedCodes(summarize(t, Run{Streaming: true}, records...)); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestCacheFindingsGiveTheFiguresOfTheTables(t *testing.T) {
	turns := func(n int, idleMS float64, reusable, cached int) []session.Record {
		r := okTurn(2, 0, 100)
		r.IdleMS, r.PromptTokens, r.ReusableTokens, r.CachedTokens = &idleMS, new(reusable+10), &reusable, &cached
		return slices.Repeat([]session.Record{r}, n)
	}
	for want, records := range map[string][]session.Record{
		"Only 30% of reusable tokens were cached in 30 later turns": turns(30, 0, 2000, 600),
		// 18,000 + 36,000 of 60,000 + 60,000 tokens.
		"45% of reusable tokens were cached in all 90 later turns, and 30% in the 30 with 1,024 reusable tokens or more": slices.Concat(
			turns(30, 0, 2000, 600), turns(60, 0, 1000, 600)),
		"only 50% of reusable tokens were cached, against 100% sooner, and in turns with 1,024 reusable tokens or more, 0% against 100%": slices.Concat(
			turns(30, 0, 2000, 2000), turns(30, 9000, 2000, 0), turns(60, 9000, 1000, 1000)),
	} {
		if found := summarize(t, Run{}, records...).Findings; len(found) != 1 || !strings.Contains(found[0].Message, want) {
			t.Errorf("got %+v, want %q", found, want)
		}
	}
}
