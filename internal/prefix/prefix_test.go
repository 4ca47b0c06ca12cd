package prefix

import "testing"

func TestShared(t *testing.T) {
	path := func(model string, first int, key uint64) (p Path) {
		p.Mark(model)
		p.Text("be brief", 2)
		p.Recipe(1, first)
		p.Recipe(key, 30)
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
