package synth_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"example.com/parley/synth"
)

// form is a distribution in closed form.
type form struct {
	mean, stddev float64
	quantile     func(p float64) float64
}

func logNormal(mu, sigma float64) form {
	mean := math.Exp(mu + sigma*sigma/2)
	return form{mean, mean * math.Sqrt(math.Exp(sigma*sigma)-1), func(p float64) float64 {
		return math.Exp(mu + sigma*math.Sqrt2*math.Erfinv(2*p-1))
	}}
}

func geometric(mean float64) form {
	return form{mean, math.Sqrt(mean * (mean - 1)), func(p float64) float64 { return math.Ceil(math.Log(1-p) / math.Log(1-1/mean)) }}
}

// check allows four standard errors, and half a unit of rounding in a percentile.
func (f form) check(t *testing.T, what string, values []float64) {
	t.Helper()
	n, sum := float64(len(values)), 0.0
	for _, v := range values {
		sum += v
	}
	if math.Abs(sum/n-f.mean) > 4*f.stddev/math.Sqrt(n) {
		t.Errorf("%s: mean %v, want %v", what, sum/n, f.mean)
	}
	slices.Sort(values)
	for _, p := range []float64{0.1, 0.5, 0.9, 0.99} {
		slack := 4 * math.Sqrt(p*(1-p)/n)
		if got := values[int(p*n)]; got < f.quantile(p-slack)-0.5 || got > f.quantile(p+slack)+0.5 {
			t.Errorf("%s: quantile %v is %v, want %v", what, p, got, f.quantile(p))
		}
	}
}

func TestPresetsFollowTheirClosedForms(t *testing.T) {
	for name, want := range map[string]struct {
		sessions, prefix            int
		turns, think, input, output form
	}{
		"chat":  {50000, 512, geometric(3), logNormal(4.88, 0.98), geometric(70), geometric(215)},
		"rag":   {50000, 1024, geometric(1.8), logNormal(4.03, 1.53), geometric(1250), logNormal(5.39, 0.78)},
		"agent": {4000, 14300, logNormal(3.67, 1.16), logNormal(2.51, 1.22), logNormal(5.80, 1.80), logNormal(5.56, 0.90)},
	} {
		spec, _ := synth.Preset(name)
		spec.MaxThink = 0
		src := synth.New(spec)
		var turns, think, input, output []float64
		for i := range want.sessions {
			session := src.At(i)
			if prefix := session.Turns[0].Input[0].Parts[0]; prefix.Tokens != want.prefix {
				t.Fatalf("%s: prefix %+v", name, prefix)
			}
			turns = append(turns, float64(len(session.Turns)))
			for _, turn := range session.Turns {
				parts := turn.Input[0].Parts
				input, output = append(input, float64(parts[len(parts)-1].Tokens)), append(output, float64(turn.Output))
				if turn.Think != nil {
					think = append(think, turn.Think.Seconds())
				}
			}
		}
		want.turns.check(t, name+" turns", turns)
		want.think.check(t, name+" think", think)
		want.input.check(t, name+" input", input)
		want.output.check(t, name+" output", output)
	}
}

func TestPresetCapsThinkTime(t *testing.T) {
	spec, _ := synth.Preset("chat")
	spec.Sessions = 200
	var longest time.Duration
	for _, session := range all(synth.New(spec)) {
		for _, turn := range session.Turns[1:] {
			longest = max(longest, *turn.Think)
		}
	}
	if longest != 10*time.Minute {
		t.Errorf("the longest think time is %v", longest)
	}
}
