package probe

import (
	"context"
	"slices"
	"time"

	"example.com/parley/internal/millis"
)

// linger is how long a burst goes on after its first reply has ended.
const linger = 2 * time.Second

// probeBatch sends ever larger bursts of short prompts, until some have to wait for a reply to end.
func (p *prober) probeBatch(ctx context.Context) {
	p.Limits.MaxBatch, p.Limits.AtLeast.MaxBatch = 1, true
	for _, n := range []int{4, 16, 64, 256, 640} {
		// Replies must outlast the reading of all the prompts.
		reading := duration(float64(n*(shortPrompt+p.template)) * p.tokenMs)
		output := clamp(p.replyTokens(min(max(3*reading, 1500*time.Millisecond), 5*time.Second)), shortReply, 256)
		n = min(n, p.allowance()/p.cost(Request{Prompt: shortPrompt, Output: output}))
		if n <= p.Limits.MaxBatch || timeLeft(ctx) < 15*time.Second {
			return
		}
		running, full := p.burst(ctx, n, shortPrompt, output)
		if full || running == 0 {
			p.Limits.MaxBatch, p.Limits.AtLeast.MaxBatch = max(p.Limits.MaxBatch, running), !full
			return
		}
		p.Limits.MaxBatch = max(p.Limits.MaxBatch, running)
	}
}

// probeMemory sends no more long prompts than the batch has places for, so that only memory can make one wait.
func (p *prober) probeMemory(ctx context.Context) {
	p.Limits.KVTokens, p.Limits.AtLeast.KVTokens = max(p.longest, p.server.Window), true // A server must hold one whole window.
	n := min(p.Limits.MaxBatch, 160)
	tokens := min(p.promptTokens(min(30*time.Second, timeLeft(ctx)/2)), p.allowance(), n*p.longest)
	// A step that reads prompts also gives each reply a token, and reads at least about a thousand on most servers.
	output := clamp(min(max(tokens/1024+32, p.replyTokens(2*time.Second)), p.replyTokens(8*time.Second), tokensIn(15*time.Second, p.batchMs)), shortReply, 512)
	affordable := int(float64(p.allowance()/n-p.cost(Request{Output: output})) / lengthMargin)
	r := p.request(min(tokens/n, affordable), output)
	if r.Prompt < 2*shortPrompt {
		return
	}
	running, full := p.burst(ctx, n, r.Prompt, r.Output)
	each := r.Prompt + p.template
	if !full {
		p.Limits.KVTokens = max(p.Limits.KVTokens, running*each)
		return
	}
	// The next prompt did not fit, so on average half of one was free.
	p.Limits.KVTokens, p.Limits.AtLeast.KVTokens = max(running*each+each/2, p.longest+p.template+r.Output), false
	if p.Limits.MaxBatch*(shortPrompt+p.template) > p.Limits.KVTokens*3/4 {
		p.Limits.AtLeast.MaxBatch = true // It may have been memory that held the short prompts back.
	}
}

// burst sends n requests at once, and returns how many had begun their reply when the first one ended, or 0 after a failure.
// full reports that the server had stopped admitting the others, and was not merely still reading their prompts.
func (p *prober) burst(ctx context.Context, n, prompt, output int) (running int, full bool) {
	calls := make([]call, n)
	for i := range calls {
		calls[i].Request = p.request(prompt, output)
	}
	calls = p.sendGroup(ctx, calls, linger)
	putInServersOrder(calls)
	p.keep(calls, false)

	var firstEnd time.Time
	var firstTokens []time.Time
	var itls []float64
	for _, c := range calls {
		if c.ok() && c.ITLMS != nil {
			itls = append(itls, *c.ITLMS)
		}
		if c.ok() {
			if end := c.Sent.Add(duration(*c.LatencyMS)); firstEnd.IsZero() || end.Before(firstEnd) {
				firstEnd = end
			}
		}
		if c.TTFTMS != nil {
			firstTokens = append(firstTokens, c.firstToken())
		}
	}
	if firstEnd.IsZero() {
		return len(firstTokens), false
	}
	if slices.Sort(itls); len(itls) > 0 {
		p.batchMs = max(p.batchMs, itls[len(itls)/2])
	}
	slices.SortFunc(firstTokens, time.Time.Compare)
	running, _ = slices.BinarySearchFunc(firstTokens, firstEnd, time.Time.Compare)
	if running == 0 {
		return 0, false
	}
	usualGap := duration(max(float64(prompt+p.template)*p.tokenMs, 2*p.decodeMs))
	for i := 1; i < running; i++ {
		usualGap = max(usualGap, firstTokens[i].Sub(firstTokens[i-1]))
	}
	// A request that was sent late, or is still on its way, has not been kept waiting.
	lastAdmitted := firstTokens[running-1]
	waited := slices.ContainsFunc(calls, func(c call) bool {
		return (c.TTFTMS == nil || !c.firstToken().Before(firstEnd)) && firstEnd.Sub(c.Sent) > duration(p.baseMs)+2*usualGap
	})
	return running, waited && firstEnd.Sub(lastAdmitted) > 2*usualGap
}

// putInServersOrder swaps the send times of a burst's calls, so that the first to be answered is the first sent.
// They race to the server, while the model serves in order of sending. As they are all alike, the swap changes nothing else.
func putInServersOrder(calls []call) {
	var sent []time.Time
	for _, c := range calls {
		sent = append(sent, c.Sent)
	}
	slices.SortFunc(sent, time.Time.Compare)
	answered := func(c call) time.Time {
		if c.TTFTMS == nil {
			return c.Ended
		}
		return c.firstToken()
	}
	slices.SortFunc(calls, func(a, b call) int { return answered(a).Compare(answered(b)) })
	for i := range calls {
		c := &calls[i]
		for _, ms := range []*float64{c.TTFTMS, c.LatencyMS} {
			if ms != nil {
				*ms += millis.Of(c.Sent.Sub(sent[i]))
			}
		}
		c.Sent = sent[i]
	}
}
