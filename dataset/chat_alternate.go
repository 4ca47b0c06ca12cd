package dataset

import (
	"fmt"
	"slices"
	"strings"
)

// Strict chat templates refuse a conversation unless the user opens it and the two sides alternate.

func hasRole(role string) func(Message) bool {
	return func(m Message) bool { return m.Role == role }
}

func callsTools(m Message) bool { return len(functionsCalled(&m)) > 0 }

// dropOpener removes what the assistant says before the first user message, unless it calls a tool.
func (r *chats) dropOpener(messages []Message) []Message {
	first := max(slices.IndexFunc(messages, hasRole("user")), 0)
	opening := messages[:first]
	if !slices.ContainsFunc(opening, hasRole("assistant")) || slices.ContainsFunc(opening, callsTools) {
		return messages
	}
	r.tally.opened++
	return slices.Concat(slices.DeleteFunc(opening, hasRole("assistant")), messages[first:])
}

// joinDoubles makes one message of each run of messages from the user, or from the assistant.
func (r *chats) joinDoubles(messages []Message) []Message {
	joined := messages[:0]
	for len(messages) > 0 {
		n := 1
		for n < len(messages) && continues(messages[n-1], messages[n]) {
			n++
		}
		m := messages[0]
		if n > 1 {
			m = join(messages[:n])
			r.tally.joined += n - 1
		}
		joined, messages = append(joined, m), messages[n:]
	}
	return joined
}

// continues reports whether next is from the speaker of m, and can share a message with it.
func continues(m, next Message) bool {
	return m.Role == next.Role && (m.Role == "user" || m.Role == "assistant") && !callsTools(m) &&
		value(m.Extra).member("name").plain() == value(next.Extra).member("name").plain()
}

// join puts a blank line between texts. Of any other field that comes twice, the last stays.
func join(run []Message) Message {
	var texts []string
	var parts [][]byte
	var extra []field
	hasList := false
	for _, m := range run {
		if len(m.Parts) > 0 {
			texts = append(texts, m.Parts[0].Text)
			parts = append(parts, fmt.Appendf(nil, `{"type":"text","text":%s}`, []byte(quoted(m.Parts[0].Text))))
		}
		if len(m.Extra) == 0 {
			continue
		}
		fields, _ := value(m.Extra).appendFields(nil, "") // it was made from fields
		for _, f := range fields {
			switch {
			case f.key() != "content":
				extra = append(slices.DeleteFunc(extra, func(g field) bool { return g.key() == f.key() }), f)
			case f.value[0] == '[':
				hasList = true
				for part := range f.children() {
					parts = append(parts, part)
				}
			}
		}
	}
	content := quoted(strings.Join(texts, "\n\n"))
	if hasList {
		content = jsonList(parts)
	}
	m := Message{Role: run[0].Role}
	_ = m.setContent(content, extra) // each piece has passed it
	return m
}
