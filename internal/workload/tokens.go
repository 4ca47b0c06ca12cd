package workload

import (
	"cmp"
	"math"
	"slices"

	"github.com/goccy/go-json"

	"example.com/parley/dataset"
	"example.com/parley/internal/prefix"
)

const (
	bytesPerToken  = 4 // typical of English and code
	templateTokens = 4 // that a chat template adds to a message, roughly
)

// addTokens adds the lengths of a session's turns.
func (v *Survey) addTokens(s dataset.Session) {
	var context int
	var added prefix.NewTokens
	for n, turn := range s.Turns {
		if turn.Reset {
			context = 0
		}
		input, output := v.pieces(turn.Input), limit(turn)
		v.Input += added.Count(input, n == 0 || turn.Reset)
		v.Output += output
		v.Drawn = v.Drawn || drawn(input)
		v.Unlimited = v.Unlimited || output == 0
		size := input.Tokens() + output + templateTokens*(len(turn.Input)+1)
		context += size
		v.LongestTurn, v.LongestOutput = max(v.LongestTurn, size), max(v.LongestOutput, output)
		v.LongestContext = max(v.LongestContext, context)
	}
}

// pieces measures messages, guessing the tokens of text from its size.
func (v *Survey) pieces(messages []dataset.Message) prefix.Pieces {
	return prefix.Pieces(nil).Append(func(text string) int {
		v.Estimated = v.Estimated || text != ""
		return (len(text) + bytesPerToken - 1) / bytesPerToken
	}, messages...)
}

// drawn reports whether some length of input is left to the flags.
func drawn(input prefix.Pieces) bool {
	return slices.ContainsFunc(input, func(p prefix.Piece) bool { return p.Part == dataset.Part{} })
}

// limit is the turn's output limit, which one among its body fields overrides.
func limit(turn dataset.Turn) int { return cmp.Or(OutputLimit(turn.Extra), turn.Output) }

// OutputLimit returns the limit that an object of body fields sets on a reply, by any API's name for it, or 0.
func OutputLimit(body []byte) int {
	var limits struct {
		Max        float64 `json:"max_tokens"`
		Completion float64 `json:"max_completion_tokens"`
		Output     float64 `json:"max_output_tokens"`
	}
	if len(body) == 0 || json.Unmarshal(body, &limits) != nil {
		return 0
	}
	return int(min(max(cmp.Or(limits.Output, limits.Completion, limits.Max), 0), math.MaxInt32))
}
