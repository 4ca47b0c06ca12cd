package endpoint

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/parley/dataset"
)

func repeated(n int) string { return strings.Repeat(" hm", n) }

// In each case the server takes a token for each word, and the user writes 100 words a turn.
func TestReusableLeavesOutWhatTheTemplateDrops(t *testing.T) {
	after := func(mark string) func(string) string {
		return func(text string) string { return text[strings.LastIndex(text, mark)+1:] }
	}
	whole := func(text string) string { return text }
	thinking := say("<think>" + repeated(58) + " </think>" + repeated(20))
	for name, c := range map[string]struct {
		reply    string // 80 tokens
		template func(string) string
		want     string // the prompt and the reusable tokens of turns 2 and 3
	}{
		"no reasoning":        {say(repeated(80)), whole, "280 180 460 360"},
		"dropped":             {thinking, after(">"), "220 100 340 220"},
		"kept":                {thinking, whole, "280 180 460 360"},
		"little, and dropped": {say("<think> </think>" + repeated(78)), after(">"), "278 100 456 278"},
		"unknown marks":       {say(repeated(59) + " §" + repeated(20)), after("\xa7"), "220 100 340 220"},
		"sent apart":          {frame(`{"reasoning":"`+repeated(60)+`"}`) + say(repeated(20)), whole, "220 100 340 220"},
	} {
		conv := serve(t, Config{}, func(w http.ResponseWriter, q request) {
			prompt := 0
			for _, m := range q.Messages {
				prompt += len(strings.Fields(c.template(m.Content)))
			}
			write(w, c.reply+stop+used(prompt, 80)+done)
		}).Open("a")
		turn := ask(dataset.Part{Tokens: 100})
		play(t, conv, turn)
		second, third := play(t, conv, turn), play(t, conv, turn)
		equal(t, name+fmt.Sprint(*second.PromptTokens, *second.ReusableTokens, *third.PromptTokens, *third.ReusableTokens), name+c.want)
	}
}

func TestOtherToolsOrModelLoseTheHistory(t *testing.T) {
	for _, extra := range []string{`{"model":"n"}`, `{"tools":[{"type":"function"}]}`} {
		conv, turn := serve(t, Config{}, counting(wordsIn)).Open("a"), ask(dataset.Part{Tokens: 100})
		play(t, conv, turn)
		turn.Extra = json.RawMessage(extra)
		equal(t, *play(t, conv, turn).ReusableTokens, 0)
		equal(t, *play(t, conv, turn).ReusableTokens, 202)
	}
}

func TestReplyWithoutTextGetsAPlaceholder(t *testing.T) {
	for reply, missing := range map[string]int{
		frame(`{"reasoning":"hm"}`):                            2,
		frame(`{"reasoning":"hm"}`) + say(`\n`):                2,
		frame(`{"tool_calls":[{"function":{"name":"look"}}]}`): 0,
	} {
		m := serve(t, Config{}, always(reply+stop+done))
		conv, turn := m.Open("a"), ask(dataset.Part{Tokens: 10})
		equal(t, play(t, conv, turn).MissingAnswers, 0)
		play(t, conv, turn)
		equal(t, play(t, conv, turn).MissingAnswers, missing)
		equal(t, roles(m.seen()[2])+m.seen()[2].Messages[1].Content, "uauau...")
	}
}

func TestTrimmedAnswersAreNotMissing(t *testing.T) {
	conv := serve(t, Config{TrimHistory: 25}, always(frame(`{"reasoning":"hm"}`)+stop+done)).Open("a")
	for _, want := range []int{0, 1, 1, 1} {
		equal(t, play(t, conv, ask(dataset.Part{Tokens: 10})).MissingAnswers, want)
	}
}

func TestEmptySaltIsFresh(t *testing.T) {
	prompt := func(salt string) string {
		m := serve(t, Config{Salt: salt}, counting(wordsIn))
		play(t, m.Open("a"), ask(dataset.Part{Tokens: 20}))
		return m.seen()[0].Messages[0].Content
	}
	fresh, fixed := prompt(""), prompt("s")
	equal(t, [...]bool{prompt("") == fresh, prompt("s") == fixed}, [...]bool{false, true})
}

func TestPreflightLoadsTheTokenizerOnlyIfRepliesNeedIt(t *testing.T) {
	for reply, want := range map[string]bool{say("yes"): false, frame(`{"reasoning":"hm"}`): true} {
		m := serve(t, Config{}, func(w http.ResponseWriter, q request) { write(w, reply+stop+used(wordsIn(q), 1)+done) })
		loaded := false
		m.count = func(text string) int {
			loaded = loaded || text != ""
			return len(strings.Fields(text))
		}
		_, err := m.Preflight(t.Context())
		must(t, err)
		equal(t, loaded, want)
	}
}
