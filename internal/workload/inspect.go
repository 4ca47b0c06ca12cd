package workload

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"example.com/parley/dataset"
	"example.com/parley/internal/prefix"
)

// Inspection describes a file of sessions. Lengths are in tokens, without a chat template.
type Inspection struct {
	Format      string `json:"format"`
	Sessions    int    `json:"sessions"` // sub-agents included
	SubAgents   int    `json:"sub_agents"`
	Turns       int    `json:"turns"`        // that are replayed
	SkippedRows int    `json:"skipped_rows"` // that are not; the two sums include them
	Input       int    `json:"input_tokens"`
	Output      int    `json:"output_tokens"`
	Estimated   bool   `json:"estimated"`         // some text was counted with a tokenizer
	OpenTurns   int    `json:"open_length_turns"` // that leave a length to the flags or the server; it counts as 0

	NewInput       int      `json:"new_tokens"`            // of the turns that are replayed; see prefix.NewTokens
	LongestContext int      `json:"longest_context"`       // the largest prompt plus its reply
	HitRatio       *float64 `json:"ideal_cache_hit_ratio"` // nil if the file does not say what prompts share
	HitTokens      *int     `json:"ideal_cache_hit_tokens"`

	CacheCurve   []CachePoint `json:"cache_curve"`   // nil without timestamps or HitRatio
	CacheSizes   []CacheSize  `json:"cache_sizes"`   // nil too if nothing is reused
	UntimedTurns int          `json:"untimed_turns"` // that have no timestamp, so that the curve goes by their think times

	Distributions Distributions `json:"distributions"`
}

// Distributions holds the spread of each quantity, or nil if the file never gives it.
type Distributions struct {
	Turns      *Spread `json:"turns_per_session"`
	NewInput   *Spread `json:"new_input_tokens"`
	Prompt     *Spread `json:"prompt_tokens"`
	Output     *Spread `json:"output_tokens"`
	Think      *Spread `json:"think_time_s"`
	ArrivalGap *Spread `json:"arrival_gap_s"` // between the starts of tasks
}

// Spread sums up a set of values. Percentiles interpolate as NumPy's do.
type Spread struct {
	Count int     `json:"count"`
	Avg   float64 `json:"avg"`
	Min   float64 `json:"min"`
	P50   float64 `json:"p50"`
	P90   float64 `json:"p90"`
	P99   float64 `json:"p99"`
	Max   float64 `json:"max"`
}

// frequencies counts how often each value occurs. A large file repeats few values, so this is far smaller than a list.
type frequencies map[float64]int

func (f frequencies) spread() *Spread {
	if len(f) == 0 {
		return nil
	}
	values := slices.Sorted(maps.Keys(f))
	upTo := make([]int, len(values)) // how many are at most each value
	count, sum := 0, 0.0
	for i, v := range values {
		count, sum = count+f[v], sum+v*float64(f[v])
		upTo[i] = count
	}
	ranked := func(rank int) float64 {
		i, _ := slices.BinarySearch(upTo, min(rank+1, count))
		return values[i]
	}
	p := func(percent float64) float64 {
		rank, fraction := math.Modf(percent / 100 * float64(count-1))
		below := ranked(int(rank))
		return below + fraction*(ranked(int(rank)+1)-below)
	}
	return &Spread{Count: count, Avg: sum / float64(count), Min: values[0], P50: p(50), P90: p(90), P99: p(99), Max: values[len(values)-1]}
}

// inspector gathers an Inspection, session by session.
type inspector struct {
	Inspection
	count func(string) int
	cache idealCache
	uses  useLog

	turns, newInput, prompt, output, think frequencies
	starts                                 varints // each as the difference from the one before

	lastTools dataset.Part // turns often repeat their tools
}

// Inspect describes file, counting the tokens of its text with count.
func Inspect(file *dataset.File, count func(string) int) *Inspection {
	in := &inspector{count: count, Inspection: Inspection{
		Format:      file.Format,
		SkippedRows: file.Skipped.Rows, Input: file.Skipped.Input, Output: file.Skipped.Output,
	}}
	in.cache = newIdealCache(file, &in.uses)
	in.turns, in.newInput, in.prompt, in.output, in.think = frequencies{}, frequencies{}, frequencies{}, frequencies{}, frequencies{}
	var lastStart time.Duration
	for i := range file.Len() {
		root, start := file.At(i), sessionState{}
		if at := root.Turns[0].At; at != nil {
			in.starts.addDuration(*at - lastStart)
			start.at, lastStart = *at, *at
		}
		in.addSession(root, start)
	}
	if logged := file.Logged; logged != nil && logged.Input > 0 {
		in.Input, in.Output = logged.Input, logged.Output
	}
	in.SubAgents = in.Sessions - file.Len()
	if hits, total := in.cache.result(); total > 0 {
		in.HitTokens, in.HitRatio = &hits, new(float64(hits)/float64(total))
		if in.UntimedTurns < in.Turns {
			in.cache = nil // Its memory serves the curve.
			in.CacheCurve, in.CacheSizes = in.uses.curve(total)
		}
	}
	in.Distributions = Distributions{
		Turns: in.turns.spread(), NewInput: in.newInput.spread(), Prompt: in.prompt.spread(),
		Output: in.output.spread(), Think: in.think.spread(), ArrivalGap: gaps(in.starts).spread(),
	}
	return new(in.Inspection)
}

// sessionState is what a turn leaves to the next, and to the forks that it spawns.
type sessionState struct {
	at      time.Duration
	history int // tokens of the messages so far, replies included
	tools   string
	added   prefix.NewTokens
	cached  cachedHistory
}

// addSession returns the time of the last turn of s. Replies take no time.
func (in *inspector) addSession(s dataset.Session, state sessionState) time.Duration {
	in.Sessions++
	in.turns[float64(len(s.Turns))]++
	if s.Fork {
		state.cached = state.cached.fork()
	} else {
		state = sessionState{at: state.at}
	}
	childEnds := map[string]time.Duration{}
	for n, turn := range s.Turns {
		for _, id := range turn.Await {
			state.at = max(state.at, childEnds[id])
		}
		if turn.At != nil {
			state.at = max(state.at, *turn.At)
		} else {
			in.UntimedTurns++
			if turn.Think != nil {
				state.at += *turn.Think
			}
		}
		p := prompt{at: state.at, noHistory: isWholePrompt(s, n), tools: in.tools(turn.Extra), pieces: in.pieces(turn.Input...)}
		p.sameTools, state.tools = p.tools.Text == state.tools, p.tools.Text
		input, output := p.input(), limit(turn)
		if !turn.Reset {
			p.history = state.history
		}
		in.addTurn(turn, p, state.added.Count(p.pieces, p.noHistory), output)
		if p.reply = output; turn.Reply != nil {
			p.reply = in.pieces(*turn.Reply).Tokens()
		}
		in.cache.add(p, &state.cached)
		state.history = p.history + input + p.reply
		for _, child := range turn.Spawn {
			childEnds[child.ID] = in.addSession(child, state)
		}
	}
	return state.at
}

func (in *inspector) addTurn(turn dataset.Turn, p prompt, added, output int) {
	in.Turns++
	in.Input += p.input()
	in.NewInput += added
	in.LongestContext = max(in.LongestContext, p.whole()+output)
	if turn.Cap {
		output = 0 // An upper limit is not a length, since the server decides when to stop.
	}
	in.Output += output

	open := hasOpenLength(p.pieces)
	if open || output == 0 {
		in.OpenTurns++
	}
	if !open {
		in.newInput[float64(added)]++
		in.prompt[float64(p.whole())]++
	}
	if output > 0 {
		in.output[float64(output)]++
	}
	if turn.Think != nil {
		in.think[turn.Think.Seconds()]++
	}
}

func (in *inspector) pieces(messages ...dataset.Message) prefix.Pieces {
	return prefix.Pieces(nil).Append(in.tokens, messages...)
}

// tools measures the tool definitions among a turn's body fields.
func (in *inspector) tools(extra []byte) dataset.Part {
	var body struct {
		Tools json.RawMessage `json:"tools"`
	}
	if len(extra) == 0 || json.Unmarshal(extra, &body) != nil || len(body.Tools) == 0 {
		return dataset.Part{}
	}
	if string(body.Tools) != in.lastTools.Text {
		in.lastTools = dataset.Part{Text: string(body.Tools), Tokens: in.tokens(string(body.Tools))}
	}
	return in.lastTools
}

func (in *inspector) tokens(text string) int {
	in.Estimated = true
	return in.count(text)
}

// gaps returns the seconds between one time and the next.
func gaps(differences varints) frequencies {
	var times []time.Duration
	for at := time.Duration(0); len(differences) > 0; {
		at += differences.nextDuration()
		times = append(times, at)
	}
	slices.Sort(times)
	seconds := frequencies{}
	for i := 1; i < len(times); i++ {
		seconds[(times[i]-times[i-1]).Seconds()]++
	}
	return seconds
}
