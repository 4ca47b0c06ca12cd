package workload

import "example.com/parley/dataset"

// Footprint is how much a live session keeps in memory. Unlike a Survey, it takes an
// output limit that is only a ceiling for a reply of the usual length.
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
