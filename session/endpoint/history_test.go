package endpoint

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/parley/dataset"
)

func wordsIn(q request) (n int) {
	for _, m := range q.Messages {
		n += len(strings.Fields(m.Content))
	}
	return n
}

func counting(count func(request) int) func(http.ResponseWriter, request) {
	return func(w http.ResponseWriter, q request) { write(w, say("yes")+stop+used(count(q), 1)+done) }
}

func message(role string, tokens int) dataset.Message {
	return dataset.Message{Role: role, Parts: []dataset.Part{{Tokens: tokens}}}
}

func roles(q request) (initials string) {
	for _, m := range q.Messages {
		initials += m.Role[:1]
	}
	return initials
}

func TestTrimAllowsForTheTemplate(t *testing.T) {
	m := serve(t, Config{TrimHistory: 370}, counting(func(q request) int { return wordsIn(q) + 6*len(q.Messages) }))
	c, turn := m.Open("a"), dataset.Turn{Input: []dataset.Message{message("system", 50), message("user", 100)}}
	var got []string
	for i := range 4 {
		r := play(t, c, turn)
		got = append(got, fmt.Sprint(roles(m.seen()[i]), " ", *r.PromptTokens, *r.ReusableTokens, r.Truncated))
		turn.Input = []dataset.Message{message("user", 100)}
	}
	// A third exchange is 352 tokens by our count, but 388 with the template.
	equal(t, strings.Join(got, ", "), "su 162 0 false, suau 275 163 false, suau 275 50 false, suau 275 50 false")
	equal(t, m.seen()[3].Messages[1], m.seen()[2].Messages[3])
}

func TestTrimKeepsToolResultsWithTheirCalls(t *testing.T) {
	m := serve(t, Config{TrimHistory: 10}, always(say("yes")+stop))
	c := m.Open("a")
	for i, step := range [][2]string{
		{"user", "u"}, {"tool", "uat"}, {"tool user", "uatatu"}, {"system user", "su"}, {"user user", "suu"},
	} {
		var turn dataset.Turn
		for role := range strings.FieldsSeq(step[0]) {
			turn.Input = append(turn.Input, message(role, 20))
		}
		play(t, c, turn)
		equal(t, roles(m.seen()[i]), step[1])
	}
}

func TestTruncation(t *testing.T) {
	prose := ask(dataset.Part{Text: strings.Repeat("Antidisestablishmentarianism, surely. ", 50)})
	madeUp, reset, reasoned := ask(dataset.Part{Tokens: 100}), ask(dataset.Part{Tokens: 100}), ask(dataset.Part{Tokens: 100})
	reset.Reset = true
	reasoned.Reply = &dataset.Message{Extra: json.RawMessage(`{"reasoning_content":"` + strings.Repeat("hm ", 900) + `"}`)}
	for name, c := range map[string]struct {
		turn  dataset.Turn
		count func(words int) int
		want  string
	}{
		"stops growing":     {madeUp, func(n int) int { return min(n, 302) }, "...xx"},
		"falls":             {madeUp, func(n int) int { return n % 350 }, "...xx"},
		"first turn":        {madeUp, func(n int) int { return min(n, 60) }, "xxxxx"},
		"dearer tokenizer":  {madeUp, func(n int) int { return 3 * n }, "....."},
		"cheaper tokenizer": {prose, func(n int) int { return n }, "....."},
		"resets":            {reset, func(n int) int { return n }, "....."},
		"dropped reasoning": {reasoned, func(n int) int { return n }, "....."},
		"no usage":          {madeUp, func(int) int { return 0 }, "....."},
	} {
		conv := serve(t, Config{}, counting(func(q request) int { return c.count(wordsIn(q)) })).Open("a")
		got := ""
		for range c.want {
			got += map[bool]string{true: "x", false: "."}[play(t, conv, c.turn).Truncated]
		}
		equal(t, name+got, name+c.want)
	}
}

func TestConstantUsageIsIgnored(t *testing.T) {
	m := serve(t, Config{}, counting(func(request) int { return 7 }))
	server, err := m.Preflight(t.Context())
	must(t, err)
	r := play(t, m.Open("a"), ask(dataset.Part{Tokens: 100}))
	equal(t, fmt.Sprint(server.ReportsUsage, r.Truncated, *r.PromptTokens, " ", r.TokenSource), "false false 100 tokenizer")
}

func TestOwnTokenizer(t *testing.T) {
	calls := 0
	double := func(text string) int {
		calls++
		return 2 * len(strings.Fields(text))
	}
	m := serve(t, Config{CountTokens: double}, always(say("a b c")+stop))
	equal(t, *play(t, m.Open("a"), ask(dataset.Part{Tokens: 100})).OutputTokens, 6)
	equal(t, wordsIn(m.seen()[0]), 50)
	before := calls
	server, err := m.Preflight(t.Context())
	must(t, err)
	equal(t, server.TokensPerWord == 2 && calls > before, true)
}
