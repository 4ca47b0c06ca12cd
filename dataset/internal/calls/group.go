package calls

import (
	"cmp"
	"container/heap"
	"slices"
	"strconv"
	"time"
)

// This file decides which calls form a session, and which session is whose child.

// thread is the calls of one session, in order.
type thread struct {
	id      string
	calls   []*call
	parent  *thread
	hasText bool // the log has all its text
}

func (t *thread) add(c *call) {
	if len(t.calls) > 0 {
		t.calls[len(t.calls)-1].next = c
	}
	t.calls = append(t.calls, c)
}

// endSlack is how much later than its client a log may see a call end.
const endSlack = 100 * time.Millisecond

// grouper takes calls in the order of their starts.
type grouper struct {
	threads []*thread
	named   map[agentID]*thread
	of      map[*call]*thread

	// ended holds the calls with no id that have ended, by their prompt and reply. The latest is last.
	ended map[edge][]*call

	inferred, branches, orphans int
}

// group sorts the calls by their starts, and returns their sessions.
func (l *Log) group() *grouper {
	g := &grouper{named: map[agentID]*thread{}, of: map[*call]*thread{}, ended: map[edge][]*call{}}
	slices.SortStableFunc(l.calls, func(a, b *call) int { return a.start.Compare(b.start) })
	l.dropFreshTraceIDs()
	running := new(byEnd)
	for _, c := range l.calls {
		for running.Len() > 0 && !(*running)[0].ended().After(c.start.Add(endSlack)) {
			done := heap.Pop(running).(*call)
			e := edge{done.prompt, done.reply}
			g.ended[e] = append(g.ended[e], done)
		}
		t := g.threadOf(c, l.byID[c.previous])
		t.add(c)
		g.of[c] = t
		if c.agent == (agentID{}) && c.prompt != nil && c.prompt.role != "system" && c.prompt.role != "tools" {
			heap.Push(running, c)
		}
	}
	g.findParents()
	return g
}

func (l *Log) dropFreshTraceIDs() {
	uses := map[string]int{}
	for _, c := range l.calls {
		uses[c.agent.session]++
	}
	for _, c := range l.calls {
		if c.traced && uses[c.agent.session] == 1 {
			c.agent = agentID{}
		}
	}
}

// threadOf returns the session that c joins or starts. previous is the call whose history the server held for it, or nil.
func (g *grouper) threadOf(c, previous *call) *thread {
	if c.agent != (agentID{}) {
		if g.named[c.agent] == nil {
			id := cmp.Or(c.agent.session, c.agent.agent)
			if c.agent.session != "" && c.agent.agent != "" {
				id += "/" + c.agent.agent
			}
			g.named[c.agent] = g.open(id)
		}
		return g.named[c.agent]
	}
	if g.of[previous] == nil {
		previous = g.continued(c)
	}
	if previous != nil && previous.next == nil {
		return g.of[previous]
	}
	if previous != nil {
		g.branches++
	}
	g.inferred++
	return g.open("session-" + strconv.Itoa(g.inferred))
}

func (g *grouper) open(id string) *thread {
	g.threads = append(g.threads, &thread{id: id})
	return g.threads[len(g.threads)-1]
}

// continued returns the ended call whose prompt is the longest prefix of that of c, and whose reply, if known, comes next.
// Of equal ones it returns one that nothing continues yet, so that conversations which begin alike stay whole.
func (g *grouper) continued(c *call) *call {
	for n := c.prompt; n != nil && !n.isRoot(); n = n.parent {
		var taken *call
		for _, e := range []edge{{n.parent, n.message}, {n.parent, nil}} {
			list := g.ended[e]
			for len(list) > 1 && list[len(list)-1].next != nil {
				list = list[:len(list)-1]
				g.ended[e] = list
			}
			if len(list) == 0 {
				continue
			}
			if taken = list[len(list)-1]; taken.next == nil {
				return taken
			}
		}
		if taken != nil {
			return taken
		}
	}
	return nil
}

// findParents gives each agent the one that started it, or else its session's root. With neither, it is a root itself.
func (g *grouper) findParents() {
	for _, t := range g.threads {
		first := t.calls[0]
		if first.agent.agent == "" {
			continue
		}
		parent := g.named[agentID{first.agent.session, first.parent}]
		for up, depth := parent, 0; up != nil && depth < maxDepth; up, depth = up.parent, depth+1 {
			if up == t { // The ids form a circle.
				parent = nil
			}
		}
		if t.parent = cmp.Or(parent, g.named[agentID{session: first.agent.session}]); parent == nil {
			g.orphans++
		}
	}
}

// maxDepth bounds the search for a circle. A deeper task is refused later.
const maxDepth = 2000

// byEnd is a heap of calls, with the first to end on top.
type byEnd []*call

func (h byEnd) Len() int           { return len(h) }
func (h byEnd) Less(i, j int) bool { return h[i].ended().Before(h[j].ended()) }
func (h byEnd) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byEnd) Push(c any)        { *h = append(*h, c.(*call)) }

func (h *byEnd) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
