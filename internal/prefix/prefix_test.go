package prefix

import "testing"

func TestShared(t *testing.T) {
	path := func(model string, first int, key uint64) (p Path) {
		p.Mark(model)
		p.Text("be brief", 2)
		p.synthetic(1, first)
		p.synthetic(key, 30)
		return p
	}
	var x Index
	if got := x.Shared(path("m", 100, 2)); got != 0 {
		t.Errorf("an empty index shares %d", got)
	}
	x.Add(path("m", 100, 2))
	for name, c := range map[string]struct {
		path Path
		want int
	}{
		"same":        {path("m", 100, 2), 132},
		"other end":   {path("m", 100, 3), 102},
		"shorter":     {path("m", 40, 2), 42},
		"longer":      {path("m", 150, 2), 102},
		"other model": {path("n", 100, 2), 0},
	} {
		if got := x.Shared(c.path); got != c.want {
			t.Errorf("%s: shares %d, want %d", name, got, c.want)
		}
	}
}

func TestIndexKeepsTheLatestPieces(t *testing.T) {
	path := func(key uint64) (p Path) {
		p.synthetic(key, 10)
		return p
	}
	x := Index{Keep: 100}
	for key := range uint64(10_000) {
		x.Add(path(key))
		if key%50 == 0 {
			x.Add(path(0))
		}
	}
	if size := len(x.recent) + len(x.older); size > 200 {
		t.Errorf("the index holds %d pieces, want at most 200", size)
	}
	for key, want := range map[uint64]int{0: 10, 1: 0, 9_901: 10, 9_999: 10} {
		if got := x.Shared(path(key)); got != want {
			t.Errorf("piece %d shares %d, want %d", key, got, want)
		}
	}
}
