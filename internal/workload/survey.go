package workload

import (
	"time"

	"example.com/parley/dataset"
)

// Survey is the size of a workload, known before it runs.
type Survey struct {
	Sessions, Turns int
	Input, Output   int  // new tokens, and tokens asked for
	Estimated       bool // Input includes text, whose tokens are guessed from its size
	Unlimited       bool // some turn has no output limit
	LongestContext  int  // the largest prompt plus its reply

	Delays         int           // turns with a think time
	Thinking       time.Duration // of all sessions
	LongestSession time.Duration // the most thinking in one session
}

// bytesPerToken is typical of English and code.
const bytesPerToken = 4

// Measure surveys src; delay says how long each think time will last.
func Measure(src dataset.Source, delay func(time.Duration) time.Duration) Survey {
	var v Survey
	for i := range src.Len() {
		v.add(src.At(i), delay)
	}
	return v
}

func (v *Survey) add(s dataset.Session, delay func(time.Duration) time.Duration) {
	v.Sessions++
	var context int
	var thinking time.Duration
	for _, turn := range s.Turns {
		v.Turns++
		if turn.Reset {
			context = 0
		}
		input := v.tokens(turn.Input)
		v.Input += input
		v.Output += turn.Output
		v.Unlimited = v.Unlimited || turn.Output == 0
		context += input + turn.Output
		v.LongestContext = max(v.LongestContext, context)
		if turn.Think != nil {
			v.Delays++
			thinking += delay(*turn.Think)
		}
	}
	v.Thinking += thinking
	v.LongestSession = max(v.LongestSession, thinking)
}

func (v *Survey) tokens(messages []dataset.Message) int {
	total := 0
	for _, m := range messages {
		text := len(m.Extra)
		for _, p := range m.Parts {
			total += p.Tokens
			text += len(p.Text)
		}
		total += (text + bytesPerToken - 1) / bytesPerToken
		v.Estimated = v.Estimated || text > 0
	}
	return total
}
