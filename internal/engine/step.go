package engine

import (
	"cmp"
	"container/heap"
	"slices"
	"sort"
	"time"
)

// blockTokens is the unit of a cache hit, as in vLLM.
const blockTokens = 16

// A run is the work in progress: one step with prompt tokens, or decode steps of an unchanged batch.
type run struct {
	steps             int // 0 when idle
	prefill           bool
	start, end        time.Duration
	firstMs, growthMs float64 // the first step's time, and how much longer each is than the one before
}

// endOf returns when the run's nth step ends.
func (r *run) endOf(n int) time.Duration {
	k := float64(n)
	return after(r.start, k*r.firstMs+r.growthMs*k*(k-1)/2)
}

// stepAt returns the first step that ends at t or later, or else the last.
func (r *run) stepAt(t time.Duration) int {
	return 1 + sort.Search(r.steps-1, func(i int) bool { return r.endOf(i+1) >= t })
}

// startRun schedules the next step: first a token for each decoding job, and then prompts.
func (e *Engine) startRun() {
	p := &e.params
	preempted := e.preempt()
	budget := p.StepTokens
	if !p.SerialPrefill {
		budget -= len(e.decoding)
	}
	tokens, positions := 0, 0.0
	for i := 0; tokens < budget && (i == 0 || !p.SerialPrefill); i++ {
		if i == len(e.reading) && (preempted || !e.admit()) {
			break
		}
		j := e.reading[i]
		n := min(j.context()-j.computed, budget-tokens)
		tokens += n
		positions += float64(n) * (float64(j.computed) + float64(n)/2)
		j.computed += n
		e.hold(j)
	}
	if tokens == 0 && len(e.decoding) == 0 {
		e.interrupted = run{}
		return
	}
	e.run = run{steps: 1, prefill: tokens > 0, start: e.now, firstMs: p.stepMs(len(e.decoding), e.context, tokens, positions)}
	if tokens == 0 {
		e.run.growthMs = p.ContextMs * float64(len(e.decoding))
		e.run.start -= e.interrupted.end - e.interrupted.start
		e.interrupted = run{}
		if !preempted {
			e.run.steps = max(min(e.decoding[0].lastStep-e.steps, e.free()/len(e.decoding)), 1)
		}
	}
	e.run.end = max(e.run.endOf(e.run.steps), e.now)
	if j := e.head(); j != nil && j.visible > e.now {
		e.stopFor(j)
	}
}

// stopFor ends a run of decode steps when the first waiting job reaches the scheduler.
func (e *Engine) stopFor(j *Job) {
	r := &e.run
	if r.steps == 0 || r.prefill || j.visible >= r.end {
		return
	}
	r.steps = r.stepAt(j.visible)
	r.end = r.endOf(r.steps)
	if e.params.SerialPrefill {
		r.end = j.visible
	}
}

// settle accounts for the decode steps that are over, and leaves only the one in progress, so that the batch can change.
func (e *Engine) settle() {
	r := &e.run
	if r.steps == 0 || r.prefill {
		return
	}
	over := r.stepAt(e.now+1) - 1
	e.decode(over)
	r.start, r.firstMs, r.steps = r.endOf(over), r.firstMs+r.growthMs*float64(over), 1
	r.end = max(min(r.end, r.endOf(1)), e.now)
}

// free returns the tokens of KV memory that no running job holds.
func (e *Engine) free() int { return e.params.KVTokens - e.cache.Held() - e.private }

// preempt sends the newest jobs back to the head of the queue until every decoding job has room for a token.
func (e *Engine) preempt() (preempted bool) {
	for e.free() < len(e.decoding) && len(e.reading)+len(e.decoding) > 1 {
		jobs := e.reading
		if len(jobs) == 0 {
			jobs = e.decoding
		}
		j := slices.MaxFunc(jobs, func(a, b *Job) int { return cmp.Compare(a.order, b.order) })
		e.remove(j)
		e.waiting = slices.Insert(e.waiting, 0, j)
		preempted = true
	}
	return preempted
}

// admit starts the first waiting job, if the batch has a place for it and its whole prompt fits in memory.
func (e *Engine) admit() bool {
	j, running := e.head(), len(e.reading)+len(e.decoding)
	if j == nil || j.visible > e.now {
		return false
	}
	if running >= e.params.MaxBatch {
		j.queued, e.fullAt = true, e.now
		return false
	}
	e.evict()
	cached, shared := e.cache.Match(j.request.Segments)
	cached = min(cached, j.context()-1) / blockTokens * blockTokens // The last token is always computed.
	if running > 0 && j.context()-min(shared, cached)+len(e.decoding) >= e.free() {
		j.queued, e.fullAt = true, e.now
		return false
	}
	e.pop()
	e.serial++
	j.state, j.order, j.queued = reading, e.serial, j.queued || j.visible <= e.fullAt
	j.computed = max(cached, min(j.request.Cached, j.request.Prompt-1))
	if j.generated == 0 {
		j.cached = min(j.computed, j.request.Prompt-1)
	}
	e.private += j.context()
	e.reading = append(e.reading, j)
	e.hold(j)
	return true
}

func (e *Engine) evict() { e.cache.Trim(e.params.CacheTokens - e.private) }

// finishRun hands out the tokens of the run that has just ended.
func (e *Engine) finishRun() {
	r := e.run
	e.run = run{}
	switch {
	case r.steps == 0:
		return
	case !e.params.SerialPrefill:
		e.decode(r.steps)
	case r.prefill:
	case r.end < r.endOf(r.steps):
		e.decode(r.steps - 1)
		e.interrupted = run{start: r.endOf(r.steps - 1), end: r.end}
	default:
		e.decode(r.steps)
	}
	for len(e.reading) > 0 && e.reading[0].computed == e.reading[0].context() {
		j := e.reading[0]
		e.reading = slices.Delete(e.reading, 0, 1)
		if j.generated++; j.generated == 1 {
			e.emit(FirstToken, j)
		}
		j.state, j.lastStep = decoding, e.steps+j.request.Output-j.generated
		e.private++
		e.context += j.context()
		heap.Push(&e.decoding, j)
	}
	e.evict()
	for len(e.decoding) > 0 && e.decoding[0].lastStep <= e.steps {
		j := e.decoding[0]
		e.remove(j)
		j.state = ended
		e.load--
		e.emit(Done, j)
	}
}

// decode gives every decoding job so many tokens.
func (e *Engine) decode(steps int) {
	e.steps += steps
	e.context += steps * len(e.decoding)
	e.private += steps * len(e.decoding)
}
