package calls

import (
	"math"
	"slices"
)

// template is the tokens that a chat template adds. A log's counts include them and the server adds them again,
// so made-up text must leave room for them.
type template struct {
	perMessage int
	perPrompt  [2]int // without and with a system prompt, since some templates supply one that is missing
}

// usualPerMessage lies between what the common templates add, which is 3 to 5.
const usualPerMessage = 4

// sample is a short run of messages whose tokens the log shows.
type sample struct {
	tokens, messages, bytes int
	opens, hasSystem        bool // it is a whole prompt, and that has a system prompt
}

// fitTemplate finds the template that best explains the counts of the log's short messages. Only for these does it matter.
func fitTemplate(threads []*thread) template {
	samples, usualRate := shortSamples(threads), replyRate(threads)
	best, bestRate, least := usualPerMessage, usualRate, math.Inf(1)
	for perMessage := 2; perMessage <= 7 && len(samples) > 0; perMessage++ {
		var rates []float64
		for _, s := range samples {
			if !s.opens {
				rates = append(rates, s.text(perMessage)/float64(s.bytes))
			}
		}
		rate := usualRate
		if len(rates) > 0 {
			rate = median(rates)
		}
		// Each term is a squared error, in units of its usual size. Where the messages are all about as long,
		// only the rate of the replies, whose counts have no template, tells the template from the text.
		misfit := math.Pow(float64(perMessage-usualPerMessage)/1.5, 2) + min(math.Pow((rate/usualRate-1)/0.15, 2), 16)
		for _, s := range samples {
			misfit += min(math.Pow(s.text(perMessage)-rate*float64(s.bytes), 2)/(0.25+0.05*float64(s.bytes)), 9)
		}
		if misfit < least {
			best, bestRate, least = perMessage, rate, misfit
		}
	}
	t := template{perMessage: best}
	for i := range t.perPrompt {
		const leastPreamble, mostPreamble, mostBytes = 10, 60, 400 // Fewer tokens are noise, and more are text that the log lacks.
		var surplus []float64
		for _, s := range samples {
			if s.opens && s.hasSystem == (i == 1) && s.bytes <= mostBytes {
				surplus = append(surplus, s.text(best)-bestRate*float64(s.bytes))
			}
		}
		t.perPrompt[i] = best - 1 - max(best-4, 0) // The reply's opening is a message's but for its end.
		if len(surplus) > 0 && median(surplus) >= leastPreamble && median(surplus) <= mostPreamble {
			t.perPrompt[i] += int(math.Round(median(surplus)))
		}
	}
	return t
}

// replyRate returns the tokens for each byte of the replies.
func replyRate(threads []*thread) float64 {
	var rates []float64
	for _, t := range threads {
		for _, c := range t.calls {
			if c.reply != nil && c.reply.bytes > c.output && !c.estimated {
				rates = append(rates, float64(c.output)/float64(c.reply.bytes))
			}
		}
	}
	if len(rates) == 0 {
		return 1.0 / bytesPerToken
	}
	return median(rates)
}

// text returns the tokens of s that are not the template's.
func (s sample) text(perMessage int) float64 {
	tokens := s.tokens - s.messages*perMessage
	if s.opens {
		tokens -= perMessage - 1 - max(perMessage-4, 0)
	}
	return float64(tokens)
}

func shortSamples(threads []*thread) (samples []sample) {
	const mostSamples, mostBytes = 2000, 1000
	for _, t := range threads {
		for i, c := range t.calls {
			if c.prompt == nil || c.estimated || c.tokens == 0 || len(samples) == mostSamples {
				continue
			}
			s, from := sample{tokens: c.tokens, opens: i == 0}, (*node)(nil)
			if i > 0 {
				before := t.calls[i-1]
				s.tokens, from = c.tokens-before.tokens-before.output, before.prompt
			}
			path, extends := c.prompt.after(from)
			if s.messages = len(path); i > 0 {
				if !extends || len(path) < 2 || path[0].generated == 0 {
					continue
				}
				path = path[1:]
			}
			for _, n := range path {
				s.bytes += n.bytes
			}
			if s.hasSystem = path[0].sentRole() == "system"; s.bytes > 0 && s.bytes <= mostBytes && s.tokens > 0 {
				samples = append(samples, s)
			}
		}
	}
	return samples
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// around returns the tokens that the template adds for n. Made-up messages of one role in a row are sent as one.
func (t template) around(n *node) int {
	switch {
	case !n.parent.isRoot() && n.parent.sentRole() == n.sentRole():
		return 0
	case !n.parent.isRoot():
		return t.perMessage
	case n.sentRole() == "system":
		return t.perMessage + t.perPrompt[1]
	}
	return t.perMessage + t.perPrompt[0]
}

// sentRole returns the role of the made-up text for m. Servers refuse a tool's result that answers no call.
func (m *message) sentRole() string {
	switch m.role {
	case "tools", "system", "developer":
		return "system"
	case "assistant":
		return "assistant"
	}
	return "user"
}
