package workload

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/parley/dataset"
)

// Steady describes users who have been chatting for a long time, each starting a new session when one ends.
type Steady struct {
	Source   dataset.Source // endless
	Sample   dataset.Source // stands for Source
	Seed     uint64
	MaxDelay time.Duration // caps each think time, before Ratio; 0 is no cap
	Ratio    float64       // multiplies each think time
	Trim     int           // the most tokens in a prompt; 0 is no limit
}

// How long a reply is, and how long it takes, where only the server knows.
const (
	guessedReplyTokens = 200
	guessedTokenTime   = 20 * time.Millisecond
)

// Resume returns Source with its first sessions caught at a random moment in the lives of so many users.
// A long session, and a long think time within it, is therefore likelier than a short one. Each holds its
// earlier turns as history, and waits for what is left of its think time.
func (s Steady) Resume(users int) dataset.Source {
	var longest, thinking time.Duration
	thinks := 0
	for i := range s.Sample.Len() {
		var life time.Duration
		for _, turn := range s.Sample.At(i).Turns {
			life += s.span(turn)
			if think := s.think(turn); think > 0 {
				thinking, thinks = thinking+think, thinks+1
			}
		}
		longest = max(longest, life)
	}
	usualThink := thinking / time.Duration(max(thinks, 1))

	const stream = 0x5e55
	random := rand.New(rand.NewPCG(s.Seed, stream))
	r := resumed{Source: s.Source, trim: s.Trim}
	for i := 0; len(r.moments) < users; i++ {
		// A session is passed over if it is finished by then. So none is taken twice, to share its cache.
		at := time.Duration(random.Float64() * float64(longest))
		for n, turn := range s.Source.At(i).Turns {
			if at -= s.span(turn); at < 0 {
				wait := time.Duration(random.Float64() * float64(cmp.Or(s.think(turn), usualThink)))
				r.moments = append(r.moments, moment{i, n, wait})
				break
			}
		}
		r.passedOver = i + 1 - users
	}
	return r
}

// think is the think time before turn, capped but not scaled.
func (s Steady) think(turn dataset.Turn) time.Duration {
	if turn.Think == nil {
		return 0
	}
	return min(*turn.Think, cmp.Or(s.MaxDelay, *turn.Think))
}

// span is about how long turn keeps a user.
func (s Steady) span(turn dataset.Turn) time.Duration {
	const year = 365 * 24 * time.Hour // so that no ratio makes it overflow
	think := time.Duration(min(float64(s.think(turn))*s.Ratio, float64(year)))
	return think + time.Duration(replyTokens(turn))*guessedTokenTime
}

func replyTokens(turn dataset.Turn) int {
	n := limit(turn)
	switch {
	case n <= 0:
		return guessedReplyTokens
	case turn.Cap || n != turn.Output: // only a ceiling
		return min(n, guessedReplyTokens)
	}
	return n
}

// moment is where a user is: so long before this turn of this session.
type moment struct {
	session, turn int
	wait          time.Duration
}

type resumed struct {
	dataset.Source
	moments    []moment
	passedOver int
	trim       int
}

func (r resumed) Len() int { return r.Source.Len() - r.passedOver }

func (r resumed) At(i int) dataset.Session {
	if i >= len(r.moments) {
		return r.Source.At(i + r.passedOver)
	}
	m := r.moments[i]
	s := r.Source.At(m.session)
	input := trimmed(wholePrompt(s.Turns[:m.turn+1]), r.trim)
	s.Played, s.Turns = m.turn, slices.Clone(s.Turns[m.turn:])
	s.Turns[0].Input, s.Turns[0].Think = input, &m.wait
	return s
}

// wholePrompt returns the messages that the last of turns sends, with made-up words for replies that were not recorded.
func wholePrompt(turns []dataset.Turn) (prompt []dataset.Message) {
	for n, turn := range turns {
		if turn.Reset {
			prompt = nil
		}
		prompt = append(prompt, turn.Input...)
		if n == len(turns)-1 {
			break
		}
		reply := dataset.Message{Parts: []dataset.Part{{Tokens: replyTokens(turn)}}}
		if turn.Reply != nil {
			reply = *turn.Reply
		}
		reply.Role = cmp.Or(reply.Role, "assistant")
		prompt = append(prompt, reply)
	}
	return prompt
}

// trimmed drops the oldest exchanges of a prompt until it has about so many tokens, as the earlier turns
// would have done. System messages and the newest exchange stay.
func trimmed(prompt []dataset.Message, tokens int) []dataset.Message {
	isTalk := func(m dataset.Message) bool { return m.Role != "system" && m.Role != "developer" }
	for tokens > 0 && new(Survey).pieces(prompt).Tokens()+templateTokens*(len(prompt)+1) > tokens {
		reply := slices.IndexFunc(prompt, func(m dataset.Message) bool { return m.Role == "assistant" })
		next := slices.IndexFunc(prompt[reply+1:], func(m dataset.Message) bool { return cmp.Or(m.Role, "user") == "user" })
		if reply < 0 || next < 0 {
			break
		}
		next += reply + 1
		prompt = append(slices.DeleteFunc(prompt[:next], isTalk), prompt[next:]...)
	}
	return prompt
}
