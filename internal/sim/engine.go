package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// prefillChunk is how many prompt tokens the device prefills at a time,
// and so the most work that a client wastes by hanging up.
const prefillChunk = 512

// The engine decides when tokens appear. It knows no wire format, and has no goroutine:
// each request paces itself against the shared state.
type engine struct {
	Config
	batch  semaphore // a slot for each running request
	device semaphore // one prefill at a time

	mu          sync.Mutex
	cache       *cache
	prefillTime time.Duration // the sum of all prefills, during which decoding stalls
	counts      counts
}

type counts struct {
	waiting, running                            int
	promptTokens, cachedTokens, generatedTokens int64
}

func newEngine(c Config) *engine {
	return &engine{
		Config: c,
		batch:  newSemaphore(c.MaxBatch),
		device: newSemaphore(1),
		cache:  &cache{capacity: c.CacheTokens / c.BlockSize, blocks: map[uint64]*block{}},
	}
}

// A job is a request as the engine sees it.
type job struct {
	number  uint64 // the request's ordinal
	arrived time.Time
	tokens  sequence // the prompt; the engine's copy grows by the reply
	output  int      // tokens to generate, at least 1
}

// A generation is the state of a job in progress.
type generation struct {
	job
	engine       *engine
	clock        clock
	words, noise *rand.Rand
	cached       int           // prompt tokens that the cache served
	held         []*block      // the leading blocks of tokens
	prefillSeen  time.Duration // how much of engine.prefillTime is accounted for
}

// generate runs a job, calls emit with each word when it is due, and returns how many prompt
// tokens were cached. It stops early, with the error, if ctx ends or emit fails.
func (e *engine) generate(ctx context.Context, j job, emit func(word string) error) (cached int, err error) {
	g := &generation{
		job:    j,
		engine: e,
		clock:  clock{now: j.arrived},
		words:  rand.New(rand.NewPCG(uint64(e.Seed), j.tokens.hash)),
		noise:  rand.New(rand.NewPCG(uint64(e.Seed), j.number)),
	}
	if err := g.clock.sleep(ctx, g.jitter(e.BaseLatency)); err != nil {
		return 0, err
	}
	if err := g.joinBatch(ctx); err != nil {
		return 0, err
	}
	defer g.leaveBatch()
	if err := g.prefill(ctx); err != nil {
		return 0, err
	}
	for i := range j.output {
		if i > 0 { // The prefill yields the first token.
			if err := g.decodeStep(ctx); err != nil {
				return 0, err
			}
		}
		if err := emit(g.nextWord()); err != nil {
			return 0, err
		}
	}
	return g.cached, nil
}

func (g *generation) joinBatch(ctx context.Context) error {
	e := g.engine
	e.locked(func() { e.counts.waiting++ })
	err := e.batch.acquire(ctx, &g.clock)
	e.locked(func() {
		e.counts.waiting--
		if err == nil {
			e.counts.running++
		}
	})
	return err
}

func (g *generation) leaveBatch() {
	e := g.engine
	e.locked(func() {
		e.counts.running--
		e.cache.release(g.held)
	})
	g.clock.stop()
	e.batch.release(&g.clock)
}

// prefill waits for the device, then computes what the cache lacks. The lookup follows
// the wait, so that requests which arrive together compute a shared prefix once.
func (g *generation) prefill(ctx context.Context) error {
	e := g.engine
	if err := e.device.acquire(ctx, &g.clock); err != nil {
		return err
	}
	defer e.device.release(&g.clock)
	e.locked(g.lookUp)
	for done := g.cached; done < g.tokens.length; {
		n := min(prefillChunk, g.tokens.length-done)
		cost := g.jitter(time.Duration(n) * e.PrefillPerToken)
		e.locked(func() {
			e.prefillTime += cost
			g.prefillSeen = e.prefillTime
		})
		if err := g.clock.sleep(ctx, cost); err != nil {
			return err
		}
		done += n
		e.locked(func() { g.holdUpTo(done) })
	}
	return nil
}

// lookUp holds the prompt's cached blocks. The caller holds the lock.
func (g *generation) lookUp() {
	e := g.engine
	usable := (g.tokens.length - 1) / e.BlockSize // The last token is always computed.
	g.cached = e.cache.match(g.tokens.blocks[:usable]) * e.BlockSize
	g.holdUpTo(g.cached)
	e.counts.promptTokens += int64(g.tokens.length)
	e.counts.cachedTokens += int64(g.cached)
}

// holdUpTo puts the full blocks among the first n tokens in the cache. The caller holds the lock.
func (g *generation) holdUpTo(n int) {
	e := g.engine
	if e.cache.capacity == 0 {
		return
	}
	for _, hash := range g.tokens.blocks[len(g.held) : n/e.BlockSize] {
		g.held = append(g.held, e.cache.hold(hash))
	}
}

// decodeStep waits for one token: a step at the batch's present size,
// and then as long as other requests' prefills have taken the device meanwhile.
func (g *generation) decodeStep(ctx context.Context) error {
	e := g.engine
	var others int
	e.locked(func() { others = e.counts.running - 1 })
	wait := g.jitter(scale(e.DecodePerToken, 1+e.BatchSlowdown*float64(others)))
	for {
		if err := g.clock.sleep(ctx, wait); err != nil {
			return err
		}
		e.locked(func() { wait = e.prefillTime - g.prefillSeen })
		if wait == 0 {
			return nil
		}
		g.prefillSeen += wait
	}
}

func (g *generation) nextWord() string {
	e := g.engine
	word := replyWords[g.words.IntN(len(replyWords))]
	g.tokens.addToken(word)
	e.locked(func() {
		e.counts.generatedTokens++
		g.holdUpTo(g.tokens.length)
	})
	return word
}

func (g *generation) jitter(d time.Duration) time.Duration {
	return scale(d, 1+g.engine.Jitter*(2*g.noise.Float64()-1))
}

func (e *engine) locked(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
}

// replyLength decides how long a reply runs, and whether a limit is what ends it.
// It fails with vLLM's message if the request cannot fit the window.
func (e *engine) replyLength(prompt int, limit *int) (n int, limited bool, err error) {
	room := e.ContextWindow - prompt
	n, limited = min(e.ReplyTokens, max(room, 1)), room < e.ReplyTokens
	if limit != nil {
		n, limited = *limit, true
	}
	if n > room {
		return 0, false, fmt.Errorf("this model's maximum context length is %d tokens, but the request needs "+
			"%d for the prompt and %d for the reply: shorten either", e.ContextWindow, prompt, n)
	}
	return n, limited, nil
}
