package workload

import (
	"cmp"
	stdjson "encoding/json"
	"strings"

	"github.com/goccy/go-json"

	"example.com/parley/dataset"
)

const (
	bytesPerToken  = 4 // typical of English and code
	templateTokens = 4 // that a chat template adds to a message, roughly
)

// addTokens adds the lengths of a session's turns.
func (v *Survey) addTokens(s dataset.Session) {
	var context int
	for _, turn := range s.Turns {
		if turn.Reset {
			context = 0
		}
		turn.Output = limit(turn)
		input := v.tokens(turn.Input)
		v.Input += input
		v.Output += turn.Output
		v.Unlimited = v.Unlimited || turn.Output == 0
		size := input + turn.Output + templateTokens*(len(turn.Input)+1)
		context += size
		v.LongestTurn, v.LongestOutput = max(v.LongestTurn, size), max(v.LongestOutput, turn.Output)
		v.LongestContext = max(v.LongestContext, context)
	}
}

// limit is the turn's output limit, which one among its body fields overrides.
func limit(turn dataset.Turn) int {
	var own struct {
		MaxTokens           int `json:"max_tokens"`
		MaxCompletionTokens int `json:"max_completion_tokens"`
	}
	if len(turn.Extra) == 0 || json.Unmarshal(turn.Extra, &own) != nil {
		return turn.Output
	}
	return cmp.Or(own.MaxCompletionTokens, own.MaxTokens, turn.Output)
}

func (v *Survey) tokens(messages []dataset.Message) int {
	total := 0
	for _, m := range messages {
		text := len(promptText(m.Extra))
		for _, p := range m.Parts {
			total += p.Tokens
			text += len(p.Text)
			v.Drawn = v.Drawn || p == dataset.Part{}
		}
		total += (text + bytesPerToken - 1) / bytesPerToken
		v.Estimated = v.Estimated || text > 0
	}
	return total
}

// promptText returns what a model reads of a message's further fields: the texts of a content
// list and the tool calls, but not the JSON around them, nor the bytes of an image.
func promptText(extra []byte) string {
	if len(extra) == 0 {
		return ""
	}
	type function struct{ Name, Arguments string }
	var m struct {
		Content      []struct{ Text string }
		FunctionCall function                      `json:"function_call"`
		ToolCalls    []struct{ Function function } `json:"tool_calls"`
		Reasoning    string                        `json:"reasoning_content"`
	}
	_ = stdjson.Unmarshal(extra, &m) // it passes over a field of another shape, and reads the rest
	var text strings.Builder
	text.WriteString(m.Reasoning)
	for _, part := range m.Content {
		text.WriteString(part.Text)
	}
	text.WriteString(m.FunctionCall.Name + m.FunctionCall.Arguments)
	for _, call := range m.ToolCalls {
		text.WriteString(call.Function.Name + call.Function.Arguments)
	}
	return text.String()
}
