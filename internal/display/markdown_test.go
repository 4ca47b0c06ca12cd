package display

import "testing"

func TestMarkdownKeepsTextAsText(t *testing.T) {
	for text, want := range map[string]string{
		"TTFT fell by 38.5% (p95).":   "TTFT fell by 38.5% (p95).",
		"12.5":                        "12.5",
		"a|b `c` *d* _e_ ~f~ $g$":     "a\\|b \\`c\\` \\*d\\* \\_e\\_ \\~f\\~ \\$g\\$",
		`a\|b`:                        `a\\\|b`,
		"![x](http://a.example)":      `!\[x\](http\://a.example)`,
		"see WWW.a.example":           `see WWW\.a.example`,
		"<img src=x> &lt;":            "&lt;img src=x&gt; &amp;lt;",
		"@team fixes #12":             `@&#8288;team fixes \#&#8288;12`,
		"    one\r\n\n# two\x1b[31m ": `one   \#&#8288; two?\[31m`,
		"- item":                      `\- item`,
		"===":                         `\===`,
		"12. item":                    `12\. item`,
	} {
		if got := Markdown(text); got != want {
			t.Errorf("Markdown(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestMarkdownTableAndList(t *testing.T) {
	got := Table{{"Model", "p50", "p99"}, {"a|b\nc", " 1.5", "2*"}, {"short"}}.Markdown() + MarkdownList([]string{"<b>", "two"})
	want := `| Model | p50 | p99 |
|:--|--:|--:|
| a\|b c | 1.5 | 2\* |
| short |  |  |
- &lt;b&gt;
- two
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
