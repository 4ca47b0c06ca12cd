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

// These guesses stand in for the length and the speed of a reply, which only the server knows.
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
		longest = max(longest, taskEnd(s.Sample.At(i), func(turn dataset.Turn, from time.Duration) time.Duration {
			if think := s.think(turn); think > 0 {
				thinking, thinks = thinking+think, thinks+1
			}
			return s.play(turn, from)
		}))
	}
	usualThink := thinking / time.Duration(max(thinks, 1))

	const stream = 0x5e55
	random := rand.New(rand.NewPCG(s.Seed, stream))
	var positions []position
	drawn := 0
	for ; len(positions) < users; drawn++ {
		// A session that has ended by then is skipped. None is used twice, since the copies would share a cache.
		at := time.Duration(random.Float64() * float64(longest))
		if at < taskEnd(s.Source.At(drawn), s.play) {
			positions = append(positions, position{drawn, at, random.Float64()})
		}
	}
	skipped := drawn - users
	return view{s.Source.Len() - skipped, func(i int) dataset.Session {
		if i >= users {
			return s.Source.At(i + skipped)
		}
		p := positions[i]
		return s.resumeAt(s.Source.At(p.session), p.at, p.thinkLeft, usualThink)
	}}
}

// position says that a user has been at this task for so long, and has this share of a think time left.
type position struct {
	session   int
	at        time.Duration
	thinkLeft float64
}

// resumeAt returns what is left of a session so long after its start, with the earlier turns as the history of its
// first prompt. If children are still running, it repeats its latest turn, which spawns what is left of them.
func (s Steady) resumeAt(rest dataset.Session, at time.Duration, thinkLeft float64, usualThink time.Duration) dataset.Session {
	var running []dataset.Session
	ended := map[string]bool{}
	played, clock := 0, timeline[time.Duration]{play: s.play}
	for _, turn := range rest.Turns {
		if clock.add(turn); clock.now > at {
			break
		}
		played++
		for _, child := range turn.Spawn {
			if ended[child.ID] = clock.now+taskEnd(child, s.play) <= at; !ended[child.ID] {
				running = append(running, s.resumeAt(child, at-clock.now, thinkLeft, usualThink))
			}
		}
	}
	if len(running) > 0 {
		played--
	}
	input := trimmed(wholePrompt(rest.Turns[:played+1]), s.Trim)
	rest.Fork = rest.Fork && !slices.ContainsFunc(rest.Turns[:played], func(t dataset.Turn) bool { return t.Reset })
	rest.Played, rest.Turns = played, slices.Clone(rest.Turns[played:])
	for n, turn := range rest.Turns {
		rest.Turns[n].Await = slices.DeleteFunc(slices.Clone(turn.Await), func(id string) bool { return ended[id] })
	}
	first := &rest.Turns[0]
	first.Input, first.Await = input, nil
	first.Think = new(time.Duration(thinkLeft * float64(cmp.Or(s.think(*first), usualThink))))
	if len(running) > 0 {
		first.Spawn = running
	}
	return rest
}

// think is the think time before turn, capped but not scaled.
func (s Steady) think(turn dataset.Turn) time.Duration {
	if turn.Think == nil {
		return 0
	}
	return min(*turn.Think, cmp.Or(s.MaxDelay, *turn.Think))
}

// play estimates when turn ends, if its think time begins at from.
func (s Steady) play(turn dataset.Turn, from time.Duration) time.Duration {
	const year = 365 * 24 * time.Hour // so that no ratio makes it overflow
	think := time.Duration(min(float64(s.think(turn))*s.Ratio, float64(year)))
	return from + think + time.Duration(replyTokens(turn))*guessedTokenTime
}

// replyTokens estimates the length of a reply. An upper limit says little of it.
func replyTokens(turn dataset.Turn) int {
	n := limit(turn)
	switch {
	case n <= 0:
		return guessedReplyTokens
	case turn.Cap || n != turn.Output:
		return min(n, guessedReplyTokens)
	}
	return n
}

// wholePrompt returns the messages that the last of turns sends, with synthetic text for replies that were not recorded.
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
	isDialogue := func(m dataset.Message) bool { return m.Role != "system" && m.Role != "developer" }
	for tokens > 0 && new(Survey).pieces(prompt).Tokens()+templateTokens*(len(prompt)+1) > tokens {
		reply := slices.IndexFunc(prompt, func(m dataset.Message) bool { return m.Role == "assistant" })
		next := slices.IndexFunc(prompt[reply+1:], func(m dataset.Message) bool { return cmp.Or(m.Role, "user") == "user" })
		if reply < 0 || next < 0 {
			break
		}
		next += reply + 1
		prompt = append(slices.DeleteFunc(prompt[:next], isDialogue), prompt[next:]...)
	}
	return prompt
}
