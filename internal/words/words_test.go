package words

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tiktoken-go/tokenizer/codec"
)

func text(m Maker, key uint64, tokens int) string { return string(m.Append(nil, key, tokens)) }

func TestLengthsAreExactInRealVocabularies(t *testing.T) {
	for _, c := range []*codec.Codec{codec.NewO200kBase(), codec.NewCl100kBase()} {
		for _, word := range list {
			if n, err := c.Count(word + " " + word); n != 2 || err != nil {
				t.Errorf("%s: %q twice is %d tokens (%v)", c.GetName(), word, n, err)
			}
		}
		for _, want := range []int{0, 1, 2, 50, 5000} {
			if got, err := c.Count(text(Maker{Salt: "s"}, 7, want)); got != want || err != nil {
				t.Errorf("%s: asked for %d tokens, got %d (%v)", c.GetName(), want, got, err)
			}
		}
	}
}

func TestListLacksUnfitWords(t *testing.T) {
	for _, word := range strings.Fields("ass cock cum drug gun kill rape sex sexual shit stab terror weed") {
		if slices.Contains(list, word) {
			t.Errorf("the list holds %q", word)
		}
	}
}

func TestShorterTextStartsLonger(t *testing.T) {
	for _, m := range []Maker{{}, {Salt: "s", PerWord: 0.4, PerLetter: 0.3}} {
		long := text(m, 3, 200) + " "
		for tokens := 1; tokens < 200; tokens++ {
			if short := text(m, 3, tokens); !strings.HasPrefix(long, short+" ") {
				t.Fatalf("%+v: %q does not start %q", m, short, long)
			}
		}
	}
}

func TestKeyAndSaltChangeTheWords(t *testing.T) {
	base := text(Maker{Salt: "a"}, 1, 20)
	if base == text(Maker{Salt: "b"}, 1, 20) || base == text(Maker{Salt: "a"}, 2, 20) {
		t.Error("another salt or key gave the same words")
	}
}

func TestCostsAreUnbiased(t *testing.T) {
	const tokens, texts = 40, 5000
	m := Maker{PerWord: 0.5, PerLetter: 0.4}
	sum := 0.0
	for key := range uint64(texts) {
		for word := range strings.FieldsSeq(text(m, key, tokens)) {
			sum += 0.5 + 0.4*float64(len(word))
		}
	}
	if mean := sum / texts; math.Abs(mean-tokens) > 0.05 {
		t.Errorf("mean cost %.3f, want %d", mean, tokens)
	}
}

func TestOddCostsStillGiveText(t *testing.T) {
	for _, cost := range []float64{100, -1, math.NaN()} {
		if n := len(strings.Fields(text(Maker{PerWord: cost}, 1, 3))); n < 1 || n > 31 {
			t.Errorf("cost %v gave %d words", cost, n)
		}
	}
}

func TestAppendKeepsDstAndDoesNotAllocate(t *testing.T) {
	m := Maker{Salt: "s"}
	dst := append(make([]byte, 0, 4096), '"')
	if got, want := string(m.Append(dst, 1, 100)), `"`+text(m, 1, 100); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if n := testing.AllocsPerRun(10, func() { m.Append(dst, 1, 100) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestSamplesAverageToTheList(t *testing.T) {
	letters := func(words []string) float64 { return float64(len(strings.Join(words, ""))) / float64(len(words)) }
	short, long := letters(Sample(100, false)), letters(Sample(100, true))
	if long < short+2 || math.Abs((short+long)/2-letters(list)) > 0.03 {
		t.Errorf("mean lengths: short %.2f, long %.2f, list %.2f", short, long, letters(list))
	}
}

func TestKeyIsStable(t *testing.T) {
	// Worked out apart from this code, with arbitrary-precision integers.
	if got := [2]uint64{Key(""), Key("input", 1, 2)}; got != [2]uint64{16294208416658607535, 4878894062357093017} {
		t.Errorf("got %d", got)
	}
}

func TestNearbyKeysDiffer(t *testing.T) {
	seen := map[uint64]bool{}
	for a := range uint64(200) {
		seen[Key("k", a)] = true
		for b := range uint64(200) {
			seen[Key("k", a, b)] = true
		}
	}
	if len(seen) != 200*201 {
		t.Errorf("%d distinct keys of %d", len(seen), 200*201)
	}
}

func BenchmarkAppend100k(b *testing.B) {
	var dst []byte
	for b.Loop() {
		dst = Maker{Salt: "s"}.Append(dst[:0], 1, 100_000)
	}
}
