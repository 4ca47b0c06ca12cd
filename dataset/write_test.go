package dataset

import (
	"encoding/json"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

func mustWrite(t *testing.T, src Source) string {
	t.Helper()
	var b strings.Builder
	if err := Write(&b, src); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestPlainRowsStayPlain(t *testing.T) {
	for _, rows := range []string{
		`{"session_id":"a","delay":0,"input_length":50,"output_length":10}
{"session_id":"a","delay":1000.5,"text":"<b> & é"}
{"session_id":"a","timestamp":100,"input_length":600,"hash_ids":[0,7],"extra":{"seed":1}}
`,
		`{"session_id":"a","input_length":1}
{"session_id":"a"}
`,
	} {
		if got := mustWrite(t, mustRead(t, rows)); got != rows {
			t.Errorf("got\n%swant\n%s", got, rows)
		}
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomExtra(r *rand.Rand) json.RawMessage {
	return pick(r, nil, nil, nil, json.RawMessage(`{"tools":[{"a":"<}"}],"delay":null}`))
}

func randomTime(r *rand.Rand) *time.Duration {
	return pick(r, nil, nil, ms(0), ms(r.IntN(5000)), new(time.Duration(r.Int64N(1<<62))))
}

func randomMessage(r *rand.Rand) Message {
	m := Message{Role: pick(r, "user", "user", "system", "tool"), Extra: randomExtra(r)}
	for range r.IntN(4) {
		m.Parts = append(m.Parts, pick(r,
			Part{}, Part{Text: " \"é\"\n\\u😀\x00"}, Part{Tokens: 1 + r.IntN(900)},
			Part{Tokens: 1 + r.IntN(900), Key: r.Uint64()},
			Part{Tokens: pick(r, 512, 512, 3, 513), Key: r.Uint64N(5) ^ blockMask}))
	}
	return m
}

func randomTurn(r *rand.Rand) Turn {
	turn := Turn{
		Reset: r.IntN(5) == 0, Cap: r.IntN(5) == 0, Output: r.IntN(3),
		Reply: pick(r, nil, nil, new(randomMessage(r))),
		Think: randomTime(r), At: randomTime(r), Extra: randomExtra(r),
	}
	for range r.IntN(4) {
		turn.Input = append(turn.Input, randomMessage(r))
	}
	return turn
}

func TestAnySessionsReadBackEqual(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		sessions := make(Sessions, 1+r.IntN(3))
		for i := range sessions {
			sessions[i].ID = strconv.Itoa(i)
			for range 1 + r.IntN(4) {
				sessions[i].Turns = append(sessions[i].Turns, randomTurn(r))
			}
		}
		wantSessions(t, mustRead(t, mustWrite(t, sessions)), sessions)
	}
}

func TestWriteRefusesWhatWouldNotReadBack(t *testing.T) {
	one := func(turn Turn) Sessions { return Sessions{{ID: "a", Turns: []Turn{turn}}} }
	for want, sessions := range map[string]Sessions{
		"repeated":          append(one(Turn{}), one(Turn{})...),
		"no turns":          {{ID: "a"}},
		"negative":          one(Turn{Think: ms(-1)}),
		"-1 tokens":         one(Turn{Output: -1}),
		"not valid UTF-8":   one(Turn{Input: user(Part{Text: "\xff"})}),
		"neither text":      one(Turn{Input: user(Part{Text: "a", Tokens: 1})}),
		"no role":           one(Turn{Reply: &Message{}}),
		"not a JSON object": one(Turn{Extra: json.RawMessage("[]")}),
	} {
		if err := Write(io.Discard, sessions); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzRead checks that no input panics, and that what is read survives being written.
func FuzzRead(f *testing.F) {
	for _, c := range faults {
		if len(c.text) < 200 {
			f.Add(c.text)
		}
	}
	f.Add(`{"session_id":1,"delay":1.5,"hash_ids":[1],"a":[{}],"parley":{"prefix":{"tokens":2,"key":"k"}}}` + "\n" +
		`{"session_id":1,"parley":{"messages":[{"role":"tool","text":"\ud83d\ude00"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := readNative(strings.NewReader(text)); err == nil {
			wantSessions(t, mustRead(t, mustWrite(t, file)), all(file))
		}
	})
}
