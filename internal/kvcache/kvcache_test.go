package kvcache

import "testing"

func use(c *Cache, prompt ...Segment) {
	var l Lease
	c.Hold(&l, prompt, 1<<30)
	c.Release(&l)
}

func TestMatch(t *testing.T) {
	var c Cache
	use(&c, Segment{1, 100}, Segment{2, 30})
	use(&c, Segment{1, 100}, Segment{3, 20})
	if c.Tokens() != 150 {
		t.Errorf("the cache has %d tokens, want 150 with the shared prefix counted once", c.Tokens())
	}
	for name, test := range map[string]struct {
		prompt []Segment
		want   int
	}{
		"extended":    {[]Segment{{1, 100}, {2, 30}, {4, 10}}, 130},
		"other end":   {[]Segment{{1, 100}, {5, 30}}, 100},
		"shorter":     {[]Segment{{1, 40}, {2, 30}}, 40},
		"longer":      {[]Segment{{1, 150}, {2, 30}}, 100},
		"other start": {[]Segment{{2, 30}}, 0},
	} {
		if got, _ := c.Match(test.prompt); got != test.want {
			t.Errorf("%s: %d tokens match, want %d", name, got, test.want)
		}
	}
}

func TestTrimEvictsTheOldestPromptFromItsEnd(t *testing.T) {
	var c Cache
	a, b := []Segment{{1, 100}, {2, 50}}, []Segment{{3, 100}, {4, 50}}
	use(&c, a...)
	use(&c, b...)
	use(&c, a...)
	for _, test := range []struct{ capacity, a, b int }{{300, 150, 150}, {280, 150, 130}, {200, 150, 50}, {120, 120, 0}, {0, 0, 0}} {
		c.Trim(test.capacity)
		gotA, _ := c.Match(a)
		gotB, _ := c.Match(b)
		if gotA != test.a || gotB != test.b {
			t.Errorf("at %d tokens, %d and %d match, want %d and %d", test.capacity, gotA, gotB, test.a, test.b)
		}
	}
	if len(c.byID) != 0 {
		t.Errorf("an empty cache keeps %d entries", len(c.byID))
	}
}

func TestLeasesKeepTokensAndCountThemOnce(t *testing.T) {
	var c Cache
	var first, second Lease
	a, b := []Segment{{1, 100}, {2, 50}}, []Segment{{1, 100}, {3, 50}}
	c.Hold(&first, a, 60)
	c.Hold(&first, a, 150)
	c.Hold(&second, b, 120)
	if c.Trim(0); c.Held() != 170 || c.Tokens() != 170 {
		t.Errorf("%d tokens are held of %d, want 170 of 170", c.Held(), c.Tokens())
	}
	c.Release(&first)
	if cached, held := c.Match(a); cached != 150 || held != 100 {
		t.Errorf("%d tokens match and %d are held, want 150 and 100", cached, held)
	}
	if c.Trim(0); c.Tokens() != 120 {
		t.Errorf("%d tokens are left, want 120", c.Tokens())
	}
}
