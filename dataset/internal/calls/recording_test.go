package calls

import (
	"testing"

	"example.com/parley/internal/calllog"
)

// A streamed reply is logged without the ids of its tool calls, and an agent may repeat a call under a new id.
func TestEachCopyKeepsItsToolCallIDs(t *testing.T) {
	var l Log
	message := func(json string) calllog.Message {
		return calllog.Message{Role: "assistant", Hash: "h", JSON: []byte(json)}
	}
	l.Add(calllog.Call{PromptTokens: 1, Reply: new(message(`"none"`))})
	last := l.path([]calllog.Message{message(`"a"`), message(`"b"`)})
	if got := string(last.parent.json) + string(last.json); got != `"a""b"` {
		t.Errorf("the prompt has %s", got)
	}
}
