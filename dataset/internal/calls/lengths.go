package calls

import (
	"cmp"
	"slices"

	"example.com/parley/internal/words"
)

// This file makes up text for prompts whose lengths alone are known. Each node gets its text once, so that
// whatever two prompts shared in life they share in the replay.

const (
	bytesPerToken = 4   // of text that nothing has counted
	cacheBlock    = 128 // tokens by which a server may round a cached count down
)

// markGenerated notes each reply that the next prompt of its session holds whole.
func markGenerated(t *thread) {
	for _, c := range t.calls {
		if c.next == nil || c.prompt == nil || c.next.prompt == nil || !c.isCachedBy(c.next) {
			continue
		}
		path, extends := c.next.prompt.after(c.prompt)
		// A reply with too little text for its count was mostly reasoning, which later prompts drop.
		if extends && len(path) > 0 && c.repliedWith(path[0]) && 3*path[0].bytes >= 2*c.output {
			path[0].generated = c.output
		}
	}
}

// repliedWith reports whether n may be the reply of c.
func (c *call) repliedWith(n *node) bool {
	return n.role == "assistant" && (c.reply == nil || c.reply == n.message)
}

// isCachedBy is false if the next call found the prompt of c in the cache, but not its reply.
// A lower count says nothing of the traffic, since the server may have evicted the prompt.
func (c *call) isCachedBy(next *call) bool {
	return next.cached <= 0 || next.cached+cacheBlock < c.tokens || next.cached+cacheBlock >= c.tokens+c.output
}

// sizeMessages shares out the length of each prompt among its messages. The shortest prompt goes first,
// as it says most about the opening that it has in common with others.
func (t template) sizeMessages(calls []*call) {
	slices.SortStableFunc(calls, func(a, b *call) int { return cmp.Compare(a.tokens, b.tokens) })
	for _, c := range calls {
		var path []*node
		for n := c.prompt; n != nil && !n.isRoot() && n.total == 0; n = n.parent {
			path = append(path, n)
		}
		slices.Reverse(path)
		t.fill(path, c.tokens)
	}
}

// fill sizes path so that its prompt has this many tokens. A reply keeps its count if that fits, and the rest go by their bytes.
func (t template) fill(path []*node, tokens int) {
	if len(path) == 0 {
		return
	}
	room := tokens - path[0].parent.total
	for _, n := range path {
		room -= t.around(n)
	}
	// The template may be a little shorter than it seems, and a few tokens too many cost less than a reply that is not cached.
	if reply := path[0]; reply.generated > 0 && len(path) > 1 && reply.generated+len(path)-1 <= room+tokens/50+2 {
		t.size(reply, reply.generated)
		path, room = path[1:], room-reply.generated
	}
	weight := 0
	for _, n := range path {
		weight += n.bytes + 1
	}
	for _, n := range path {
		share := max((room*(n.bytes+1)+weight/2)/weight, 1)
		n.generated = 0
		t.size(n, share)
		room, weight = room-share, weight-n.bytes-1
	}
}

// size gives n this many tokens of text, of which the parts that it has already are the start.
func (t template) size(n *node, tokens int) {
	n.total = n.parent.total + t.around(n) + tokens
	if n.parts = firstTokens(n.parts, tokens); tokens > tokensOf(n.parts) {
		n.parts = append(n.parts, Part{tokens - tokensOf(n.parts), n.key})
	}
}

func tokensOf(parts []Part) (sum int) {
	for _, p := range parts {
		sum += p.Tokens
	}
	return sum
}

// firstTokens returns a copy of the start of parts.
func firstTokens(parts []Part, tokens int) (start []Part) {
	for _, p := range parts {
		if p.Tokens = min(p.Tokens, tokens); p.Tokens > 0 {
			start, tokens = append(start, p), tokens-p.Tokens
		}
	}
	return start
}

// fits reports whether the messages of c came out at about its length. They do not if the same ones were counted differently elsewhere.
func (c *call) fits() bool {
	return c.prompt != nil && max(c.prompt.total-c.tokens, c.tokens-c.prompt.total) <= c.tokens/25+8
}

// inventPrompt gives call i of a session messages that follow from its counts alone.
// opening is how many tokens a first prompt shares with those of other sessions.
func (t template) inventPrompt(s *thread, i, opening int) {
	c := s.calls[i]
	add := func(parent *node, role string) *node {
		return &node{parent: parent, lacking: true, message: &message{role: role, key: words.Key(s.id+" "+role, uint64(i))}}
	}
	base, grows := t.baseOf(s.calls[:i], c)
	if grows {
		reply := add(base.prompt, "assistant")
		c.prompt = add(reply, "user")
		if base.reply = nil; base.next == c && base.isCachedBy(c) {
			reply.generated = base.output
		}
		// If the reply does not fit whole, it has at most half of the growth.
		room := c.tokens - base.prompt.total
		reply.bytes = min(base.output, room/2)
		c.prompt.bytes = room - reply.bytes
		t.fill([]*node{reply, c.prompt}, c.tokens)
		return
	}
	root, shared := &node{}, openingParts(c, opening)
	if base != nil {
		// The cached count shows where it parts from the earlier prompt. With none, only the session's opening stays.
		cut := base.prompt
		keep := min(cmp.Or(max(c.cached, 0), opening), c.tokens-2*t.perMessage)
		for !cut.parent.isRoot() && (cut.parent.total >= keep || cut.sentRole() == "assistant") {
			cut = cut.parent
		}
		root, shared = cut.parent, firstTokens(cut.parts, keep-cut.parent.total-t.around(cut))
		if cut.sentRole() == "system" && keep > 0 {
			root = add(root, "system")
			root.parts = shared
			t.size(root, max(tokensOf(shared), 1))
			shared = nil
		}
	}
	c.prompt = add(root, "user")
	c.prompt.parts = shared
	t.fill([]*node{c.prompt}, c.tokens)
}

// baseOf returns the earlier call that c follows on from, and whether c holds all its prompt. That is the last call,
// unless the cached count or the model shows that the last was a side call, such as one for a title.
func (t template) baseOf(earlier []*call, c *call) (base *call, grows bool) {
	const mostSideCalls = 16
	if len(earlier) == 0 {
		return nil, false
	}
	base = earlier[len(earlier)-1]
	for _, e := range slices.Backward(earlier[max(len(earlier)-mostSideCalls, 0):]) {
		if e.model == c.model && e.tokens+e.output+cacheBlock >= c.cached {
			base = e
			break
		}
	}
	return base, c.tokens > base.tokens && c.tokens+c.tokens/50+2 >= base.prompt.total+2*t.perMessage+2
}

// shareOpenings gives a common start to first messages that no two sessions have alike, as far as the cached counts imply one.
// It stands for a system prompt that the log omits, or for a template that each message begins with.
func (t template) shareOpenings(threads []*thread) {
	tops, uses := map[*thread]*node{}, map[*node]int{}
	for _, t := range threads {
		if prompt := t.calls[0].prompt; prompt != nil {
			path, _ := prompt.after(nil)
			tops[t] = path[0]
			uses[path[0]]++
		}
	}
	alone := slices.DeleteFunc(slices.Clone(threads), func(t *thread) bool { return uses[tops[t]] != 1 })
	for s, tokens := range openings(alone) {
		first, top := s.calls[0], tops[s]
		if top.sentRole() == "system" || tokens < cacheBlock || tokens+3*t.perMessage > first.tokens {
			top.parts = openingParts(first, tokens)
			continue
		}
		// A long one is a system prompt of its own, since a chat template lets only messages of one role share.
		system := &node{parent: top.parent, lacking: true, message: &message{role: "system"}, parts: openingParts(first, tokens)}
		t.size(system, tokens-t.around(system))
		top.parent = system
	}
}

// openingParts returns the start of the text with which the sessions on the model of c open.
func openingParts(c *call, tokens int) []Part {
	return []Part{{tokens, words.Key("opening " + c.model)}}
}

// openings returns how many tokens the first prompt of each session shares with others: those that it found cached,
// or that the next to start on its model did, since some session must have put them there.
func openings(threads []*thread) map[*thread]int {
	shared, latest, warm := map[*thread]int{}, map[string]*thread{}, map[string]int{}
	for _, t := range threads {
		first := t.calls[0]
		if shared[t] = max(first.cached, 0); first.cached > warm[first.model] {
			if before := latest[first.model]; before != nil {
				shared[before] = max(shared[before], min(first.cached, before.calls[0].tokens))
			}
			warm[first.model] = first.cached
		}
		latest[first.model] = t
	}
	return shared
}
