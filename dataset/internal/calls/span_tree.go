package calls

import (
	"cmp"
	"iter"
	"slices"

	"example.com/parley/internal/calllog"
)

type spanKind uint8

const (
	otherSpan spanKind = iota
	modelSpan
	embeddingSpan
	agentSpan
	toolSpan
)

// span is an OpenTelemetry span or a Langfuse observation.
type span struct {
	id, parentID string
	kind         spanKind
	call         calllog.Call // Any span has its times here, and the session that it names.

	last    *heldMessage // of its prompt
	parent  *span
	wrapped []*span // the calls below it, if it is a model span
	first   *span   // the first call of its own, if it is an agent
}

// trace holds the spans that share a trace id.
type trace struct {
	id, session string
	spans       []*span
}

// spanTrees collects spans in any order, from any number of files, and finds the calls among them.
type spanTrees struct {
	traces []*trace
	byID   map[string]*trace
	held   map[heldKey]*heldMessage
}

// heldMessage is the end of a prompt. Each call repeats its history, so prompts share their starts while they wait.
type heldMessage struct {
	calllog.Message
	before *heldMessage
}

type heldKey struct {
	before *heldMessage
	hash   string
}

// hold appends messages to the prompt that ends with last, and returns its new end.
func (f *spanTrees) hold(last *heldMessage, messages ...calllog.Message) *heldMessage {
	if f.held == nil {
		f.held = map[heldKey]*heldMessage{}
	}
	for _, m := range messages {
		key := heldKey{last, m.Hash}
		if f.held[key] == nil {
			f.held[key] = &heldMessage{m, last}
		}
		last = f.held[key]
	}
	return last
}

func (m *heldMessage) prompt() (all []calllog.Message) {
	for ; m != nil; m = m.before {
		all = append(all, m.Message)
	}
	slices.Reverse(all)
	return all
}

func (f *spanTrees) trace(id string) *trace {
	if f.byID[id] == nil {
		if f.byID == nil {
			f.byID = map[string]*trace{}
		}
		f.byID[id] = &trace{id: id}
		f.traces = append(f.traces, f.byID[id])
	}
	return f.byID[id]
}

func (f *spanTrees) add(traceID string, s *span) {
	t := f.trace(traceID)
	t.session = cmp.Or(t.session, s.call.Session)
	t.spans = append(t.spans, s)
	s.last, s.call.Prompt = f.hold(nil, s.call.Prompt...), nil
}

// Finish implements Decoder.
func (f *spanTrees) Finish(log *Log) ([]string, error) {
	f.eachCall(log.Add, log.Skip)
	return nil, nil
}

// eachCall passes every call to add, or to skip with the reason why it is not replayed.
func (f *spanTrees) eachCall(add func(calllog.Call), skip func(calllog.Call, string)) {
	for _, t := range f.traces {
		t.link()
		t.addCalls(t.innermost(add, skip), add)
		t.spans = nil
	}
}

// link keeps one copy of each span, sorts them by their start, and finds their parents.
func (t *trace) link() {
	byID := make(map[string]*span, len(t.spans))
	for _, s := range t.spans {
		// A copy may lack the counts, if the span was still open, or the messages.
		if old := byID[s.id]; old == nil || old.call.PromptTokens == 0 || old.last == nil && s.isCounted() {
			byID[s.id] = s
		}
	}
	t.spans = slices.DeleteFunc(t.spans, func(s *span) bool { return byID[s.id] != s })
	slices.SortStableFunc(t.spans, func(a, b *span) int { return a.call.Start.Compare(b.call.Start) })
	for _, s := range t.spans {
		s.setParent(byID[s.parentID])
	}
}

// setParent puts s under p, unless p is s or lies below it.
func (s *span) setParent(p *span) bool {
	if p == s || p.nearest(func(a *span) bool { return a == s }) != nil {
		return false
	}
	s.parent = p
	return true
}

// ancestors yields the spans above s, nearest first. The limit keeps a long chain from taking quadratic time.
func (s *span) ancestors() iter.Seq[*span] {
	const maxDepth = 1000
	return func(yield func(*span) bool) {
		for a, depth := s, 0; a != nil && a.parent != nil && depth < maxDepth && yield(a.parent); depth++ {
			a = a.parent
		}
	}
}

// nearest returns the first ancestor that matches, or nil.
func (s *span) nearest(matches func(*span) bool) *span {
	for a := range s.ancestors() {
		if matches(a) {
			return a
		}
	}
	return nil
}

func (s *span) isCounted() bool { return s.kind == modelSpan && s.call.PromptTokens > 0 }
func (s *span) isAgent() bool   { return s.kind == agentSpan }
func (s *span) hasCalls() bool  { return s.first != nil }

// innermost returns a span for each call to replay, and passes on the other calls.
// Several layers of a program may each log the same call, and the one nearest the server is right.
func (t *trace) innermost(add func(calllog.Call), skip func(calllog.Call, string)) (calls []*span) {
	for _, s := range t.spans {
		for a := range s.ancestors() {
			if a.kind == modelSpan && (s.isCounted() || s.kind == modelSpan && !a.isCounted()) {
				a.wrapped = append(a.wrapped, s)
			}
		}
	}
	byReply := map[string]*span{}
	for _, s := range t.spans {
		reply := s.call.ID
		s.call.ID = t.id + "/" + s.id // Some servers give many replies one id.
		twin := byReply[reply]
		switch {
		case s.kind == embeddingSpan:
			skip(s.call, "they are embeddings")
		case s.kind != modelSpan || len(s.wrapped) > 0:
		case s.call.Failed:
			add(s.call)
		case !s.isCounted() && s.nearest((*span).isCounted) != nil:
		case !s.isCounted() && s.last == nil:
			skip(s.call, "they have neither messages nor a prompt's length")
		case reply != "" && twin != nil && twin.call.PromptTokens == s.call.PromptTokens && s.call.Start.Before(twin.call.End):
			// Two instrumentations logged the call side by side.
		default:
			byReply[reply] = s
			s.takeMessages()
			calls = append(calls, s)
		}
	}
	return calls
}

// takeMessages fills in the messages that s lacks from the outer spans of the same call.
func (s *span) takeMessages() {
	for a := range s.ancestors() {
		if s.last != nil || slices.ContainsFunc(a.wrapped, func(w *span) bool { return w != s && len(w.wrapped) == 0 }) {
			return
		}
		if a.kind == modelSpan {
			s.last, s.call.Reply = a.last, cmp.Or(s.call.Reply, a.call.Reply)
		}
	}
}

// addCalls gives each call its session and its agent, and passes it to add.
func (t *trace) addCalls(calls []*span, add func(calllog.Call)) {
	session := t.session
	if session == "" && len(calls) > 1 { // A trace of one call says nothing, so its messages decide.
		session = t.id
	}
	for _, s := range calls {
		if a := s.nearest(func(a *span) bool { return a.call.Session != "" }); a != nil {
			s.call.Session = cmp.Or(s.call.Session, a.call.Session)
		}
		s.call.Session = cmp.Or(s.call.Session, session)
		if agent := s.nearest((*span).isAgent); agent != nil {
			agent.first = cmp.Or(agent.first, s)
		}
	}
	t.linkSiblings()
	for _, s := range calls {
		c := s.call
		c.Prompt = s.last.prompt()
		var agents []*span // from its own up to the root
		for a := range s.ancestors() {
			if a.hasCalls() {
				agents = append(agents, a)
			}
		}
		if len(agents) > 1 {
			c.Session, c.Agent = agents[len(agents)-1].first.call.Session, agents[0].id
		}
		if len(agents) > 2 {
			c.Parent = agents[1].id
		}
		add(c)
	}
}

// linkSiblings moves an agent that was logged beside its caller under the caller's tool span.
// That is the latest one to start of those that cover it in time.
func (t *trace) linkSiblings() {
	var tools []*span
	for _, s := range t.spans {
		if s.kind == toolSpan && s.nearest((*span).hasCalls) != nil {
			tools = append(tools, s)
		}
	}
	var open []*span
	for _, s := range t.spans {
		if !s.hasCalls() {
			continue
		}
		for len(tools) > 0 && !tools[0].call.Start.After(s.call.Start) {
			open, tools = append(open, tools[0]), tools[1:]
		}
		open = slices.DeleteFunc(open, func(tool *span) bool { return tool.call.End.Before(s.call.Start) })
		if a := s.nearest(func(a *span) bool { return a.kind == toolSpan || a.hasCalls() }); a != nil && a.kind == toolSpan {
			continue
		}
		for _, tool := range slices.Backward(open) {
			if !tool.call.End.Before(s.call.End) && s.setParent(tool) {
				break
			}
		}
	}
}
