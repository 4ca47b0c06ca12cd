package record

import (
	"sync"

	"example.com/parley/internal/calllog"
	"example.com/parley/internal/llmapi/apijson"
	"example.com/parley/internal/tokens"
)

const (
	// OpenAI's chat template adds these tokens to each message, its role included, and to open the reply.
	messageTokens, replyTokens = 4, 3

	maxCounts = 1 << 15
)

// tokenCounts remembers the tokens of recent messages by their hashes, because each turn repeats its history.
type tokenCounts struct {
	mutex  sync.Mutex
	byHash map[string]int
}

// prompt estimates the tokens of messages that have their text.
func (t *tokenCounts) prompt(messages []calllog.Message, templated bool) (total int) {
	for _, m := range messages {
		total += t.message(m)
	}
	if templated {
		total += messageTokens*len(messages) + replyTokens
	}
	return total
}

func (t *tokenCounts) message(m calllog.Message) int {
	t.mutex.Lock()
	n, known := t.byHash[m.Hash]
	t.mutex.Unlock()
	if known {
		return n
	}
	text := string(m.JSON)
	if m.Role != "tools" {
		text, _ = apijson.MessageText(m.JSON)
	}
	n = tokens.Count(text)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.byHash == nil || len(t.byHash) == maxCounts {
		t.byHash = map[string]int{}
	}
	t.byHash[m.Hash] = n
	return n
}
