package synth_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"
	"time"

	"example.com/parley/dataset"
	"example.com/parley/synth"
)

func chatSpec() synth.Spec {
	return synth.Spec{
		Seed: 1, Sessions: 3, Prefixes: 3, PrefixTokens: 15,
		Turns:  synth.Dist{Mean: 3, Stddev: 1},
		Input:  synth.Dist{Mean: 100, Stddev: 20},
		Output: synth.Dist{Mean: 50, Stddev: 10},
		Think:  synth.Dist{Mean: 1000, Stddev: 200},
	}
}

func all(src dataset.Source) dataset.Sessions {
	sessions := make(dataset.Sessions, src.Len())
	for i := range sessions {
		sessions[i] = src.At(i)
	}
	return sessions
}

func written(t *testing.T, src dataset.Source) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := dataset.Write(&b, src); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func user(parts ...dataset.Part) []dataset.Message {
	return []dataset.Message{{Role: "user", Parts: parts}}
}

// A change here changes every user's seeded workload.
func TestGolden(t *testing.T) {
	const want = `{"session_id":"6813cffc-75fd-4499-91db-f7a32ea8f770","delay":892,"input_length":112,"output_length":47,"parley":{"prefix":{"tokens":15,"key":"6706917057157997530"}}}
{"session_id":"6813cffc-75fd-4499-91db-f7a32ea8f770","delay":1068,"input_length":135,"output_length":42}
{"session_id":"6813cffc-75fd-4499-91db-f7a32ea8f770","delay":691,"input_length":115,"output_length":46}
{"session_id":"6813cffc-75fd-4499-91db-f7a32ea8f770","delay":1254,"input_length":123,"output_length":47}
{"session_id":"6813cffc-75fd-4499-91db-f7a32ea8f770","input_length":126,"output_length":54}
{"session_id":"1d489c3d-749e-4025-8ee5-6f85bf64f399","input_length":82,"output_length":57,"parley":{"prefix":{"tokens":15,"key":"6706917057157997530"}}}
{"session_id":"4853baee-8b14-45f7-a8f3-afac668f86bc","delay":963,"input_length":108,"output_length":52,"parley":{"prefix":{"tokens":15,"key":"13209661986442404585"}}}
{"session_id":"4853baee-8b14-45f7-a8f3-afac668f86bc","input_length":127,"output_length":56}
`
	if got := string(written(t, synth.New(chatSpec()))); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestWrittenSessionsReadBackEqual(t *testing.T) {
	for _, change := range []func(*synth.Spec){
		func(*synth.Spec) {},
		func(s *synth.Spec) { s.PrefixRole = "system" },
		func(s *synth.Spec) { *s = synth.Spec{Turns: s.Turns} },
		func(s *synth.Spec) { s.Input.Stddev, s.Output.Stddev, s.Think.Stddev = 1e30, 1e30, 1e30 },
	} {
		spec := chatSpec()
		change(&spec)
		spec.Sessions = 200
		path := filepath.Join(t.TempDir(), "sessions.jsonl")
		if err := os.WriteFile(path, written(t, synth.New(spec)), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := dataset.Open(path, dataset.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(all(file), all(synth.New(spec))) {
			t.Errorf("%+v: the file differs from the sessions", spec)
		}
	}
}

func TestRoundingAndClamping(t *testing.T) {
	for _, c := range []struct {
		mean                         float64
		turns, input, output, waitMs int
	}{{-5, 1, 1, 0, 0}, {0.4, 1, 1, 1, 0}, {2.5, 2, 2, 2, 2}, {3.5, 4, 3, 3, 4}, {2.9, 3, 2, 2, 3}} {
		d := synth.Dist{Mean: c.mean}
		if got := len(synth.New(synth.Spec{Sessions: 1, Turns: d}).At(0).Turns); got != c.turns {
			t.Errorf("mean %v: %d turns, want %d", c.mean, got, c.turns)
		}
		got := synth.New(synth.Spec{Sessions: 1, Turns: synth.Dist{Mean: 2}, Input: d, Output: d, Think: d}).At(0).Turns
		input := user(dataset.Part{Tokens: c.input})
		want := []dataset.Turn{
			{Input: input, Output: c.output},
			{Input: input, Output: c.output, Think: new(time.Duration(c.waitMs) * time.Millisecond)},
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("mean %v: got %+v, want %+v", c.mean, got, want)
		}
	}
}

func TestDrawsAreNormalAndIndependent(t *testing.T) {
	const n = 20_000
	spec := chatSpec()
	spec.Sessions, spec.Prefixes, spec.Turns = n, 0, synth.Dist{Mean: 2}
	var sums [3]struct{ z, squares, withNext float64 }
	for _, s := range all(synth.New(spec)) {
		turn := s.Turns[1]
		z := [3]float64{ // rounding down takes half a token off the mean
			(float64(turn.Input[0].Parts[0].Tokens) - 99.5) / 20,
			(float64(turn.Output) - 49.5) / 10,
			(float64(turn.Think.Milliseconds()) - 1000) / 200,
		}
		for q := range z {
			sums[q].z += z[q]
			sums[q].squares += z[q] * z[q]
			sums[q].withNext += z[q] * z[(q+1)%3]
		}
	}
	for q, sum := range sums {
		if math.Abs(sum.z/n) > 0.025 || math.Abs(sum.squares/n-1) > 0.04 || math.Abs(sum.withNext/n) > 0.025 {
			t.Errorf("quantity %d: mean %.3f, variance %.3f, correlation %.3f", q, sum.z/n, sum.squares/n, sum.withNext/n)
		}
	}
}

func TestOneQuantityLeavesTheOthers(t *testing.T) {
	spec := chatSpec()
	spec.Sessions = 50
	want := all(synth.New(spec))
	spec.Sessions, spec.Output, spec.Turns.Mean = math.MaxInt, synth.Dist{}, 20
	for i, s := range want {
		got := synth.New(spec).At(i)
		got.Turns = got.Turns[:len(s.Turns)]
		for n := range got.Turns {
			got.Turns[n].Output = s.Turns[n].Output
		}
		if !reflect.DeepEqual(got, s) {
			t.Fatalf("session %d changed: %+v, was %+v", i, got, s)
		}
	}
}

func TestIDsAndPrefixes(t *testing.T) {
	uuid := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	spec := chatSpec()
	spec.Sessions, spec.PrefixRole = 1500, "system"
	ids, picks := map[string]bool{}, map[dataset.Part]int{}
	for spec.Seed = range uint64(2) {
		for _, s := range all(synth.New(spec)) {
			first := s.Turns[0].Input
			if !uuid.MatchString(s.ID) || ids[s.ID] || len(first) != 2 || first[0].Role != "system" {
				t.Fatalf("bad session %+v", s)
			}
			ids[s.ID] = true
			picks[first[0].Parts[0]]++
		}
	}
	for prefix, n := range picks {
		if prefix.Tokens != 15 || prefix.Key == 0 || n < 430 || n > 570 {
			t.Errorf("prefix %+v was picked %d times, want about 500", prefix, n)
		}
	}
}

func TestFill(t *testing.T) {
	text, drawn := dataset.Part{Text: "hi"}, dataset.Part{Tokens: 7}
	source := func() dataset.Sessions {
		return dataset.Sessions{{ID: "a", Turns: []dataset.Turn{
			{Input: user(text, dataset.Part{})},
			{Input: user(dataset.Part{Tokens: 3}), Output: 4},
			{Input: user(dataset.Part{}), Think: new(time.Duration(0))},
			{Input: user(text), At: new(time.Hour)},
		}}}
	}
	want := dataset.Sessions{{ID: "a", Turns: []dataset.Turn{
		{Input: user(text, drawn), Output: 8},
		{Input: user(dataset.Part{Tokens: 3}), Output: 4, Think: new(9 * time.Millisecond)},
		{Input: user(drawn), Output: 8, Think: new(time.Duration(0))},
		{Input: user(text), Output: 8, At: new(time.Hour)},
	}}}
	src := source()
	spec := synth.Spec{Input: synth.Dist{Mean: 7}, Output: synth.Dist{Mean: 8}, Think: synth.Dist{Mean: 9}}
	if got := all(synth.Fill(src, spec)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if !reflect.DeepEqual(src, source()) {
		t.Error("Fill changed its source")
	}
	turns := synth.Fill(src, synth.Spec{Input: spec.Input}).At(0).Turns
	if turns[0].Output != 0 || turns[1].Think != nil {
		t.Errorf("with no output or think time to draw, got %+v", turns)
	}
}
