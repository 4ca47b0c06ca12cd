package dataset

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/parley/internal/tokens"
)

// setReply keeps m as the row's recorded reply.
func (a *additions) setReply(m Message) {
	if isPlain(m, "assistant") {
		a.replyText = m.Parts[0].Text
	} else {
		a.reply = new(m)
	}
}

func (a *additions) hasReply() bool { return a != nil && (a.reply != nil || a.replyText != "") }

// recorded returns the row's recorded reply, or nil.
func (a *additions) recorded() *Message {
	if a.replyText != "" {
		return new(textMessage("assistant", a.replyText))
	}
	return a.reply
}

// historyReply returns what enters the history in place of the server's reply, or nil.
func (a *additions) historyReply() *Message {
	if a.live {
		return nil
	}
	return a.recorded()
}

// functionsCalled returns the name and arguments of each call that m makes.
func functionsCalled(m *Message) []value {
	if m == nil {
		return nil
	}
	extra := value(m.Extra)
	functions := extra.member("function_call").items()
	for _, call := range extra.member("tool_calls").items() {
		if function := call.member("function"); function != nil {
			call = function
		}
		functions = append(functions, call)
	}
	return functions
}

func (r *row) callsTool() bool { return r.more != nil && len(functionsCalled(r.more.reply)) > 0 }

func (r *row) hasToolResult() bool {
	return r.more != nil && slices.ContainsFunc(r.more.messages, func(m Message) bool {
		return m.Role == "tool" || m.Role == "function"
	})
}

// recordToolSessions makes recorded history the default of each session that uses a tool.
func recordToolSessions(t *table) {
	for s := range t.sessions.all() {
		usesTools := false
		for r := range t.rowsOf(s) {
			usesTools = usesTools || r.callsTool() || r.hasToolResult()
		}
		for r := range t.rowsOf(s) {
			if usesTools && r.more != nil {
				r.more.live = false
			}
		}
	}
}

// applyHistory settles whose replies enter the history, if the user has chosen, and returns notes on it.
func applyHistory(t *table, history string) []string {
	if history == "" {
		return nil
	}
	replies, kept := 0, 0
	for r := range t.rows.all() {
		if !r.more.hasReply() {
			continue
		}
		replies++
		t.kept = nil // the rows as written no longer say which replies are sent
		// A live reply never has the call that a recorded result answers, and servers refuse a result without it.
		needed := history == "live" && r.next != 0 && (r.callsTool() || t.rows.at(r.next).hasToolResult())
		if needed {
			kept++
		}
		r.more.live = history == "live" && !needed
	}
	switch {
	case replies == 0 && history == "recorded":
		return []string{"the file has no recorded replies, so the history holds the server's own"}
	case kept > 0:
		return []string{fmt.Sprintf("replies that stay recorded in a live history, because tool results answer them: %d", kept)}
	}
	return nil
}

// countReplies sets the output length of each row with a recorded reply, on every core.
func countReplies(t *table, count func(string) int) {
	if count == nil {
		count = tokens.Count
	}
	var next atomic.Int64
	var wg sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for i := next.Add(1) - 1; i < int64(t.rows.len()); i = next.Add(1) - 1 {
				if r := t.rows.at(int32(i)); r.more.hasReply() {
					r.output = int32(min(max(count(spokenText(r.more.recorded())), 1), maxTokens)) // 0 would be no limit
				}
			}
		})
	}
	wg.Wait()
}

// spokenText returns what a model generated to make m: reasoning, content and calls.
func spokenText(m *Message) string {
	if isPlain(*m, m.Role) {
		return m.Parts[0].Text
	}
	extra := value(m.Extra)
	reasoning := extra.member("reasoning_content")
	if reasoning == nil {
		reasoning = extra.member("reasoning")
	}
	var text strings.Builder
	text.WriteString(reasoning.plain())
	for _, part := range m.Parts {
		text.WriteString(part.Text)
	}
	for _, part := range extra.member("content").items() {
		text.WriteString(part.member("text").plain() + part.member("refusal").plain())
	}
	text.WriteString(extra.member("refusal").plain())
	for _, function := range functionsCalled(m) {
		text.WriteString(function.member("name").plain() + function.member("arguments").plain())
	}
	return text.String()
}
