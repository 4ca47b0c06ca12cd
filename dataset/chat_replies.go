package dataset

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/llmapi/apijson"
	"example.com/parley/internal/tokens"
)

// setReply keeps m as the row's recorded reply.
func (a *rowDetails) setReply(m Message) {
	if isPlain(m, "assistant") {
		a.replyText = m.Parts[0].Text
	} else {
		a.reply = new(m)
	}
}

func (a *rowDetails) hasReply() bool { return a != nil && (a.reply != nil || a.replyText != "") }

// recorded returns the row's recorded reply, or nil.
func (a *rowDetails) recorded() *Message {
	if a.replyText != "" {
		return new(textMessage("assistant", a.replyText))
	}
	return a.reply
}

// historyReply returns what enters the history in place of the server's reply, or nil.
func (a *rowDetails) historyReply() *Message {
	if a.live {
		return nil
	}
	return a.recorded()
}

// callsTools reports whether m calls a tool.
func callsTools(m Message) bool {
	extra := rows.Value(m.Extra)
	return len(extra.Member("function_call").Items()) > 0 || len(extra.Member("tool_calls").Items()) > 0
}

func (r *row) callsTool() bool {
	return r.details != nil && r.details.reply != nil && callsTools(*r.details.reply)
}

func (r *row) hasToolResult() bool {
	return r.details != nil && slices.ContainsFunc(r.details.messages, func(m Message) bool {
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
			if usesTools && r.details != nil {
				r.details.live = false
			}
		}
	}
}

// applyHistory sets whose replies enter the history, if the user has chosen, and returns notes on it.
func applyHistory(t *table, history string) []string {
	if history == "" {
		return nil
	}
	replies, kept := 0, 0
	for r := range t.rows.all() {
		if !r.details.hasReply() {
			continue
		}
		replies++
		t.originals = nil // the rows as written no longer say which replies are sent
		// A live reply never has the call that a recorded result answers, and servers refuse a result without it.
		needed := history == "live" && r.next != 0 && (r.callsTool() || t.rows.at(r.next).hasToolResult())
		if needed {
			kept++
		}
		r.details.live = history == "live" && !needed
	}
	if replies == 0 && history == "recorded" {
		return []string{"the file has no recorded replies, so the history holds the server's own"}
	}
	return noteCount(nil, "replies that stay recorded in a live history, because tool results answer them", kept)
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
				if r := t.rows.at(int32(i)); r.details.hasReply() {
					r.output = int32(min(max(count(generatedText(r.details.recorded())), 1), rows.MaxTokens)) // 0 would be no limit
				}
			}
		})
	}
	wg.Wait()
}

// generatedText returns what a model generated to make m: reasoning, content and calls.
func generatedText(m *Message) string {
	if isPlain(*m, m.Role) {
		return m.Parts[0].Text
	}
	rest, text := apijson.MessageText(m.Extra) // the reasoning comes first
	for _, part := range m.Parts {
		text += part.Text
	}
	return text + rest
}
