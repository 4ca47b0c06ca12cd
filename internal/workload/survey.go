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
	Sessions       int // roots, one for each task
	SubAgents      int
	Turns          int
	Input, Output  int  // new tokens, and tokens asked for
	Estimated      bool // Input includes text, whose tokens are guessed from its size
	Drawn          bool // some input has no length yet
	Unlimited      bool // some turn has no output limit
	LongestContext int  // the largest prompt plus its reply, with a guess at the chat template
	LongestTurn    int  // the same without history
	LongestOutput  int

	Delays       int           // turns with a think time
	Thinks       bool          // some think time is above 0 before scaling
	Timed        bool          // some turn has a timestamp
	LastAt       time.Duration // the latest of them
	Thinking     time.Duration // of all sessions
	TaskThinking time.Duration // of all tasks, each as long as it would be if replies took no time
	LongestTask  time.Duration // the longest of those
}

// Measure surveys src, or as much as it can until ctx is done. delay says how long each think time will last.
func Measure(ctx context.Context, src dataset.Source, delay func(time.Duration) time.Duration) Survey {
	var v Survey
	for i := 0; i < src.Len() && ctx.Err() == nil; i++ {
		v.addTask(src.At(i), delay)
	}
	return v
}

func (v *Survey) addTask(root dataset.Session, delay func(time.Duration) time.Duration) {
	v.Sessions++
	v.addSession(root, 0, prefix.NewTokens{})
	length := taskEnd(root, func(turn dataset.Turn, from time.Duration) time.Duration {
		if turn.Think == nil {
			return from
		}
		think := delay(*turn.Think)
		v.Delays, v.Thinks, v.Thinking = v.Delays+1, v.Thinks || *turn.Think > 0, v.Thinking+think
		return from + think
	})
	v.TaskThinking, v.LongestTask = v.TaskThinking+length, max(v.LongestTask, length)
}

// addSession counts the tokens of s and its descendants. history and added are its parent's, for a fork to go on from.
func (v *Survey) addSession(s dataset.Session, history int, added prefix.NewTokens) {
	if !s.Fork {
		history, added = 0, prefix.NewTokens{}
	}
	for n, turn := range s.Turns {
		v.Turns++
		if turn.At != nil {
			v.Timed, v.LastAt = true, max(v.LastAt, *turn.At)
		}
		if turn.Reset {
			history = 0
		}
		input, output := v.pieces(turn.Input), limit(turn)
		v.Input += added.Count(input, isWholePrompt(s, n))
		v.Output += output
		v.Drawn = v.Drawn || hasOpenLength(input)
		v.Unlimited = v.Unlimited || output == 0
		size := input.Tokens() + output + templateTokens*(len(turn.Input)+1)
		history += size
		v.LongestTurn, v.LongestOutput = max(v.LongestTurn, size), max(v.LongestOutput, output)
		v.LongestContext = max(v.LongestContext, history)
		for _, child := range turn.Spawn {
			v.SubAgents++
			v.addSession(child, history, added)
		}
	}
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
	return slices.ContainsFunc(input, func(p prefix.Piece) bool { return p.Part == dataset.Part{} && p.Role != prefix.PictureRole })
}

// limit is the turn's output limit, which one among its body fields overrides.
func limit(turn dataset.Turn) int { return cmp.Or(apijson.OutputLimit(turn.Extra), turn.Output) }

// Footprint is how much a live session keeps in memory. Unlike a Survey, it takes an
// upper limit on output for a reply of the usual length.
type Footprint struct {
	Turns        float64 // in a session, on average
	Turn         float64 // tokens in a session's largest turn, on average
	Context      float64 // tokens in a session's largest prompt and its reply, on average
	LargestTurn  int     // tokens, in any session
	Width        float64 // sessions that a task has at once, on average
	LargestWidth int

	sessions, tasks float64
}

func (f *Footprint) addTask(root dataset.Session) {
	width := f.addSession(root, 0)
	f.tasks++
	f.Width += (float64(width) - f.Width) / f.tasks
	f.LargestWidth = max(f.LargestWidth, width)
}

// addSession takes the context of the parent of s. It returns how many sessions s and its descendants
// are at once, supposing that the children of different turns do not overlap.
func (f *Footprint) addSession(s dataset.Session, context int) (width int) {
	if !s.Fork {
		context = 0
	}
	var largestContext, largestTurn int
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
		spawned := 0
		for _, child := range turn.Spawn {
			spawned += f.addSession(child, context)
		}
		width = max(width, spawned)
	}
	f.sessions++
	f.Turns += (float64(len(s.Turns)) - f.Turns) / f.sessions
	f.Turn += (float64(largestTurn) - f.Turn) / f.sessions
	f.Context += (float64(largestContext) - f.Context) / f.sessions
	f.LargestTurn = max(f.LargestTurn, largestTurn)
	return width + 1
}
