package workload

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/internal/llmapi/apijson"
	"example.com/parley/internal/prefix"
)

// Survey is the size of a workload, known before it runs.
type Survey struct {
	Sessions, Turns int
	Input, Output   int  // new tokens, and tokens asked for
	Estimated       bool // Input includes text, whose tokens are guessed from its size
	Drawn           bool // some input has no length yet
	Unlimited       bool // some turn has no output limit
	LongestContext  int  // the largest prompt plus its reply, with a guess at the chat template
	LongestTurn     int  // the same without history
	LongestOutput   int

	Delays         int           // turns with a think time
	Thinks         bool          // some think time is above 0 before scaling
	Timed          bool          // some turn has a timestamp
	LastAt         time.Duration // the latest of them
	Thinking       time.Duration // of all sessions
	LongestSession time.Duration // the most thinking in one session
}

// Measure surveys src, or as much as it can until ctx is done. delay says how long each think time will last.
func Measure(ctx context.Context, src dataset.Source, delay func(time.Duration) time.Duration) Survey {
	var v Survey
	for i := 0; i < src.Len() && ctx.Err() == nil; i++ {
		v.add(src.At(i), delay)
	}
	return v
}

func (v *Survey) add(s dataset.Session, delay func(time.Duration) time.Duration) {
	v.Sessions++
	var thinking time.Duration
	var history int
	var added prefix.NewTokens
	for n, turn := range s.Turns {
		v.Turns++
		if turn.At != nil {
			v.Timed, v.LastAt = true, max(v.LastAt, *turn.At)
		}
		if turn.Think != nil {
			v.Delays++
			v.Thinks = v.Thinks || *turn.Think > 0
			thinking += delay(*turn.Think)
		}

		if turn.Reset {
			history = 0
		}
		input, output := v.pieces(turn.Input), limit(turn)
		v.Input += added.Count(input, n == 0 || turn.Reset)
		v.Output += output
		v.Drawn = v.Drawn || hasOpenLength(input)
		v.Unlimited = v.Unlimited || output == 0
		size := input.Tokens() + output + templateTokens*(len(turn.Input)+1)
		history += size
		v.LongestTurn, v.LongestOutput = max(v.LongestTurn, size), max(v.LongestOutput, output)
		v.LongestContext = max(v.LongestContext, history)
	}
	v.Thinking += thinking
	v.LongestSession = max(v.LongestSession, thinking)
}

const (
	bytesPerToken  = 4 // typical of English and code
	templateTokens = 4 // that a chat template adds to a message, roughly
)

// pieces measures messages, guessing the tokens of text from its size.
func (v *Survey) pieces(messages []dataset.Message) prefix.Pieces {
	return prefix.Pieces(nil).Append(func(text string) int {
		v.Estimated = v.Estimated || text != ""
		return (len(text) + bytesPerToken - 1) / bytesPerToken
	}, messages...)
}

// hasOpenLength reports whether some input has no length yet, and so will get one from the flags.
func hasOpenLength(input prefix.Pieces) bool {
	return slices.ContainsFunc(input, func(p prefix.Piece) bool { return p.Part == dataset.Part{} })
}

// limit is the turn's output limit, which one among its body fields overrides.
func limit(turn dataset.Turn) int { return cmp.Or(apijson.OutputLimit(turn.Extra), turn.Output) }

// Footprint is how much a live session keeps in memory. Unlike a Survey, it takes an
// upper limit on output for a reply of the usual length.
type Footprint struct {
	Turns       float64 // in a session, on average
	Turn        float64 // tokens in a session's largest turn, on average
	Context     float64 // tokens in a session's largest prompt and its reply, on average
	LargestTurn int     // tokens, in any session

	sessions float64
}

func (f *Footprint) add(s dataset.Session) {
	var context, largestContext, largestTurn int
	for _, turn := range s.Turns {
		if turn.Reset {
			context = 0
		}
		size := replyTokens(turn)
		for _, m := range turn.Input {
			size += len(m.Extra) / bytesPerToken
			for _, p := range m.Parts {
				size += p.Tokens + len(p.Text)/bytesPerToken
			}
		}
		context += size
		largestContext, largestTurn = max(largestContext, context), max(largestTurn, size)
	}
	f.sessions++
	f.Turns += (float64(len(s.Turns)) - f.Turns) / f.sessions
	f.Turn += (float64(largestTurn) - f.Turn) / f.sessions
	f.Context += (float64(largestContext) - f.Context) / f.sessions
	f.LargestTurn = max(f.LargestTurn, largestTurn)
}
