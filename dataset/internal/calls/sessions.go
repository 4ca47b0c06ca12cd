package calls

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// Traffic is what a log's calls come to.
type Traffic struct {
	Sessions       []*Session // in the order of their starts
	Prompt, Output int        // the sums of the counts that the log states
	Skipped        int        // calls left out
	Notes          []string
}

// Session is a conversation, or one agent's part in it.
type Session struct {
	ID     string
	Parent *Session // nil for a root
	Turns  []Turn
}

// Turn is a call, as what it adds to the history of its session.
type Turn struct {
	Timed      bool
	Start, End time.Duration // from the log's first start; they are equal if the end is unknown
	Reset      bool          // Input is the whole prompt
	Input      []Message
	Tools      []byte   // a JSON list, or nil
	Reply      *Message // as the next turn's prompt has it, or nil
	Live       bool     // the server's own reply may stand in for Reply
	Output     int      // 0 is unknown
}

// Message has either the log's own text, as a message of chat completions, or made-up text.
// Equal texts share their memory.
type Message struct {
	Role  string
	JSON  []byte
	Parts []Part
}

// Part is made-up text. Equal keys give equal words, a shorter part being the start of a longer one.
type Part struct {
	Tokens int
	Key    uint64
}

// Traffic infers the sessions. It follows the last Add, and uses up the log.
func (l *Log) Traffic() Traffic {
	g := l.group()
	l.nodes, l.messages, l.byID, g.ended, g.of = nil, nil, nil, nil, nil
	var out Traffic
	var n counts
	var origin time.Time
	for _, c := range l.calls {
		out.Prompt, out.Output = out.Prompt+c.tokens, out.Output+c.output
		if origin.IsZero() {
			origin = c.start
		}
		n.add(c)
	}
	madeUp := chooseMadeUp(g.threads)
	for _, c := range l.calls {
		c.estimateCounts(out.Output > 0)
	}
	n.madeUp = len(madeUp)
	n.template, n.invented = makeUpText(madeUp)
	for _, t := range g.threads {
		markResent(t)
	}
	sessions := map[*thread]*Session{}
	for _, t := range g.threads {
		sessions[t] = &Session{ID: t.id, Turns: t.turns(origin)}
		out.Sessions = append(out.Sessions, sessions[t])
		for _, turn := range sessions[t].Turns {
			if turn.Reset {
				n.resets++
			}
		}
	}
	for t, s := range sessions {
		s.Parent = sessions[t.parent]
	}
	for _, count := range l.skipped {
		out.Skipped += count
	}
	for _, reason := range slices.Sorted(maps.Keys(l.skipped)) {
		out.Notes = append(out.Notes, fmt.Sprintf("left out %d of %d calls: %s", l.skipped[reason], out.Skipped+len(l.calls), reason))
	}
	out.Notes = append(out.Notes, n.notes(g)...)
	return out
}

// chooseMadeUp returns the sessions that send made-up text, which are those whose text the log lacks. If the first of them
// on a model found its opening cached, the session before it put that there, and must be made up too in order to share it.
func chooseMadeUp(threads []*thread) []*thread {
	latest, seen := map[string]*thread{}, map[string]bool{}
	for _, t := range threads {
		first := t.calls[0]
		if t.hasText = hasWholeText(t); !t.hasText && !seen[first.model] {
			if before := latest[first.model]; before != nil && first.cached >= cacheBlock && before.calls[0].tokens > first.cached {
				before.hasText = false
			}
			seen[first.model] = true
		}
		latest[first.model] = t
	}
	return slices.DeleteFunc(slices.Clone(threads), func(t *thread) bool { return t.hasText })
}

// hasWholeText reports whether the log has every message of t. Counts far above the text show that it lacks some,
// such as the tool definitions.
func hasWholeText(t *thread) bool {
	const leastBytesPerToken, mostPerMessage, mostPerPrompt, leastGrowth = 2, 8, 64, 200
	stated, most := 0, 0
	for _, c := range t.calls {
		if c.prompt == nil || c.prompt.lacking {
			return false
		}
		stated, most = stated+c.tokens, most+mostPerPrompt
		path, _ := c.prompt.after(nil)
		most += sizeOf(path)/leastBytesPerToken + len(path)*mostPerMessage
	}
	// Long later prompts hide a missing opening in that sum, but their growth shows what the text costs.
	first, last := t.calls[0], t.calls[len(t.calls)-1]
	if growth, extends := last.prompt.after(first.prompt); extends && last.tokens > first.tokens && sizeOf(growth) >= leastGrowth {
		opening, _ := first.prompt.after(nil)
		expected := (last.tokens - first.tokens) * sizeOf(opening) / sizeOf(growth)
		if first.tokens > expected*3/2+mostPerPrompt {
			return false
		}
	}
	return stated <= most
}

// sizeOf returns the bytes of the messages, with those of their pictures and tool calls.
func sizeOf(path []*node) (bytes int) {
	for _, n := range path {
		bytes += max(n.bytes, len(n.json)-len(`{"role":"user","content":""}`))
	}
	return bytes
}

// estimateCounts fills in what the log does not count. Where other calls have an output, one with none gave the least.
func (c *call) estimateCounts(othersHaveOutput bool) {
	if c.tokens == 0 {
		c.estimated = true
		for n := c.prompt; !n.isRoot(); n = n.parent {
			c.tokens += n.bytes/bytesPerToken + 1 + usualPerMessage
		}
	}
	switch {
	case c.output > 0:
	case c.reply != nil:
		c.output = max(c.reply.bytes/bytesPerToken, 1)
	case othersHaveOutput:
		c.output = 1
	}
}

// makeUpText gives every prompt of threads its text. It returns how many prompts go by their counts alone.
func makeUpText(threads []*thread) (t template, invented int) {
	var calls []*call
	for _, s := range threads {
		markGenerated(s)
		calls = append(calls, s.calls...)
	}
	t = fitTemplate(threads)
	t.shareOpenings(threads)
	t.sizeMessages(calls)
	shared := openings(threads)
	for _, s := range threads {
		for i, c := range s.calls {
			if !c.fits() {
				t.inventPrompt(s, i, shared[s])
				invented++
			}
		}
	}
	return t, invented
}

// added returns the messages that call i adds to the history, and the reply before them. With no reply, they are the whole prompt.
func (t *thread) added(i int) (reply *node, input []*node) {
	var from *node
	if i > 0 {
		from = t.calls[i-1].prompt
	}
	prompt := t.calls[i].prompt
	path, extends := prompt.after(from)
	if extends && len(path) > 1 && path[0].role == "assistant" && (t.hasText || path[1].role != "assistant") {
		return path[0], path[1:]
	}
	path, _ = prompt.after(nil)
	return nil, path
}

// markResent marks the messages that t sends as input. A reply among them must be the same wherever else it comes,
// or the two histories would share nothing after it.
func markResent(t *thread) {
	for i := range t.calls {
		_, input := t.added(i)
		for _, n := range input {
			n.resent = true
		}
	}
}

func (t *thread) turns(origin time.Time) []Turn {
	turns := make([]Turn, len(t.calls))
	var tools []byte
	for i, c := range t.calls {
		reply, input := t.added(i)
		if reply != nil {
			before := &turns[i-1]
			before.Reply = &t.messages([]*node{reply})[0]
			before.Live = !reply.resent && (reply.generated > 0 || t.hasText && t.calls[i-1].repliedWith(reply))
		} else if tools = nil; t.hasText && input[0].role == "tools" {
			tools, input = input[0].json, input[1:]
		}
		turns[i] = Turn{Reset: i > 0 && reply == nil, Input: t.messages(input), Tools: tools, Output: c.output}
		if turns[i].Timed = !c.start.IsZero(); turns[i].Timed {
			turns[i].Start, turns[i].End = c.start.Sub(origin), c.ended().Sub(origin)
		}
	}
	return turns
}

// messages returns what is sent for path. Strict chat templates refuse two messages of one role in a row, so made-up ones are joined.
func (t *thread) messages(path []*node) (list []Message) {
	for _, n := range path {
		switch last := len(list) - 1; {
		case t.hasText:
			list = append(list, Message{Role: n.role, JSON: n.json})
		case last >= 0 && list[last].Role == n.sentRole():
			list[last].Parts = slices.Concat(list[last].Parts, n.parts)
		default:
			list = append(list, Message{Role: n.sentRole(), Parts: n.parts})
		}
	}
	return list
}
