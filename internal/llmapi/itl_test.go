package llmapi

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/parley/internal/tokens"
)

// step is a frame's text, and the tokens that the model made for it.
type step struct {
	text   string
	tokens int
}

func steps(n int, text string, tokens int) []step { return slices.Repeat([]step{{text, tokens}}, n) }

// unsent stands for tokens that the server counts and sends no frame for.
const unsent = "unsent"

// streamOf plays a model that makes a token every 10 ms.
func streamOf(steps []step, finish string, running bool) *Reply {
	r, made := new(Reply), 0
	now := func() time.Time { return time.UnixMilli(int64(10 * made)) }
	for _, s := range steps {
		made += s.tokens
		d := delta{content: s.text}
		if running {
			d.usage.Output = made
		}
		if s.text != unsent {
			r.add(d, now())
		}
	}
	r.add(delta{finish: finish, usage: Usage{Output: made}}, now())
	return r
}

func TestITLCoversTheSameIntervalAsItsTokens(t *testing.T) {
	const four = " one two three four"
	word, join := func(n int) []step { return steps(n, " word", 1) }, slices.Concat[[]step]
	for _, tc := range []struct {
		name   string
		steps  []step
		finish string
		want   string // ITL and the textless time, without running usage
	}{
		{"plain", word(30), "length", "10 -"},
		{"empty frames last", join(word(25), steps(75, "", 1)), "length", "10 750"},
		{"a few empty frames last", join(word(80), steps(20, "", 1)), "length", "10 200"},
		{"empty frames after rare words", join(steps(25, " w17x", 1), steps(75, "", 1)), "length", "10 750"},
		{"silence last", join(word(25), steps(75, unsent, 1)), "length", "10 750"},
		{"empty frames between", join(word(10), steps(75, "", 1), word(15)), "length", "10 -"},
		{"mostly hidden first", join(steps(75, unsent, 1), word(25)), "length", "- -"},
		{"partly hidden first", join(steps(30, unsent, 1), word(70)), "length", "10 -"},
		{"stop token", join(word(9), steps(1, unsent, 1)), "stop", "10 10"},
		{"first chunk of many", join(steps(1, strings.Repeat(" word", 30), 30), word(30)), "length", "10 -"},
		{"first chunk of two", join(steps(1, " one two", 2), word(8)), "stop", "10 -"},
		{"four in a chunk", steps(8, four, 4), "length", "10 -"},
		{"four in a chunk, one first", join(word(1), steps(8, four, 4)), "length", "10 -"},
		{"four in a chunk, stop token", join(steps(3, four, 4), steps(1, unsent, 1)), "stop", "10 10"},
		{"four in a chunk, empty frames last", join(steps(8, four, 4), steps(4, "", 4)), "length", "10 160"},
		{"dearer tokenizer", steps(8, four, 7), "length", "10 -"},
		{"dearer tokenizer, empty frames last", join(steps(8, four, 6), steps(9, "", 6)), "length", "10 540"},
		{"cheaper tokenizer", steps(8, four, 3), "length", "10 -"},
		{"no spaces", steps(8, "今天天气很好，", 5), "length", "10 -"},
		{"bytes of a character", join(word(10), steps(3, "😀", 4), word(10)), "length", "10 -"},
		{"one chunk", steps(1, four, 4), "length", "- -"},
	} {
		for _, running := range []bool{false, true} {
			r, want := streamOf(tc.steps, tc.finish, running), tc.want
			if running && r.Chunks > 1 {
				want = strings.Replace(want, "- ", "10 ", 1)
			}
			itl, textless := r.ITL(r.Count(tokens.Count), tokens.Count)
			if got := fmt.Sprint(orDash(itl), " ", orDash(textless)); got != want {
				t.Errorf("%s, running usage %t: got %s, want %s", tc.name, running, got, want)
			}
		}
	}
}

func TestITLLeavesOutTheFirstBurst(t *testing.T) {
	for _, tc := range []struct{ chunks, burst int }{{40, 5}, {12, 4}, {9, 2}} {
		r := new(Reply)
		for i := range tc.chunks { // a token takes 10 ms, and a burst is passed on once its last one is made
			made := min((i/tc.burst+1)*tc.burst, tc.chunks)
			r.add(delta{content: " word"}, time.UnixMilli(int64(10*made)))
		}
		r.add(delta{finish: "length", usage: Usage{Output: tc.chunks}}, r.last.at)
		itl, _ := r.ITL(r.Count(tokens.Count), tokens.Count)
		equal(t, orDash(itl), "10")
	}
}

func TestUsualRepliesNeedNoTokenizer(t *testing.T) {
	never := func(string) int { t.Error("the tokenizer ran"); return 0 }
	for _, r := range []*Reply{
		streamOf(steps(30, " word", 1), "length", false),
		streamOf(append(steps(30, "ing", 1), step{unsent, 1}), "stop", false),
		streamOf(steps(30, " one two three", 4), "stop", false),
	} {
		itl, _ := r.ITL(r.Count(never), never)
		equal(t, orDash(itl), "10")
	}
}

func TestALateFinishIsNoToken(t *testing.T) {
	for _, r := range []*Reply{streamOf(steps(30, " word", 1), "stop", false), streamOf(steps(30, " one two", 2), "stop", false)} {
		r.finished.at = r.finished.at.Add(time.Second)
		itl, textless := r.ITL(r.Count(tokens.Count), tokens.Count)
		equal(t, orDash(itl)+" "+orDash(textless), "10 -")
	}
	r := streamOf(append(steps(30, " word", 1), step{unsent, 1}), "stop", false)
	r.finished.at = r.finished.at.Add(time.Second)
	itl, textless := r.ITL(r.Count(tokens.Count), tokens.Count)
	equal(t, orDash(itl)+" "+orDash(textless), "10 10")
}

func TestBuffered(t *testing.T) {
	const milli = time.Millisecond
	for _, tc := range []struct {
		name           string
		ttft, itl, lag time.Duration
		chunks, burst  int // a burst is passed on once its last chunk is made
		want           bool
	}{
		{"healthy", 100 * milli, 10 * milli, 0, 60, 1, false},
		{"16 KB, the whole reply", 100 * milli, 10 * milli, milli, 60, 60, true},
		{"16 KB, a long reply", 100 * milli, 10 * milli, milli, 500, 60, true},
		{"4 KB", 100 * milli, 10 * milli, milli, 60, 18, true},
		{"a short reply", 100 * milli, 10 * milli, milli, 5, 60, true},
		{"speculative decoding", 100 * milli, 10 * milli, 0, 60, 4, false},
		{"fast", 500 * milli, milli / 2, 0, 60, 1, false},
		{"fast, in small bursts", 500 * milli, milli / 4, 0, 200, 8, false},
		{"instant", 20 * milli, 0, 0, 10, 1, false},
		{"read late", 100 * milli, 10 * milli, 170 * milli, 60, 18, false},
		{"read late, once", 600 * milli, 10 * milli, 90 * milli, 10, 10, false},
	} {
		sent, r := time.UnixMilli(0), new(Reply)
		for i := range tc.chunks {
			last := min((i/tc.burst+1)*tc.burst, tc.chunks) - 1
			r.add(delta{content: " a"}, sent.Add(tc.ttft+time.Duration(last)*tc.itl+time.Duration(i%tc.burst)*20*time.Microsecond))
		}
		if got := r.Buffered(sent, tc.lag); got != tc.want {
			t.Errorf("%s: got %t", tc.name, got)
		}
	}
}

func orDash[T any](v *T) string {
	if v == nil {
		return "-"
	}
	return fmt.Sprint(*v)
}

// The model makes a token every 5 ms: 100 of reasoning, and then 40 of answer.
func TestITLWhateverIsShownOfReasoning(t *testing.T) {
	words := func(text string) int { return len(strings.Fields(text)) }
	for _, tc := range []struct {
		name  string
		shown int // the last so many tokens of reasoning
		usage Usage
		want  string // ITL, reasoning, content
	}{
		{"streamed", 100, Usage{Output: 140, Reasoning: new(100)}, "5 100 40"},
		{"streamed, not counted", 100, Usage{Output: 140}, "5 100 40"},
		{"streamed, not in the total", 100, Usage{Output: 40, Reasoning: new(100)}, "5 100 40"},
		{"summarised", 10, Usage{Output: 140, Reasoning: new(100)}, "5 100 40"},
		{"summarised, not counted", 10, Usage{Output: 140}, "- - 40"},
		{"hidden", 0, Usage{Output: 140, Reasoning: new(100)}, "5 100 40"},
		{"hidden, not in the total", 0, Usage{Output: 40, Reasoning: new(100), reasoningApart: true}, "5 100 40"},
		{"hidden, not counted", 0, Usage{Output: 140, reasoned: true}, "- - 40"},
	} {
		r := Reply{Usage: tc.usage}
		for i := 100 - tc.shown; i < 140; i++ {
			d := delta{content: " a"}
			if i < 100 {
				d = delta{reasoning: " r"}
			}
			r.add(d, time.UnixMilli(int64(5*i)))
		}
		n := r.Count(words)
		itl, _ := r.ITL(n, words)
		if got := fmt.Sprintf("%s %s %d", orDash(itl), orDash(n.Reasoning), n.Content); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}
