package display

import (
	"regexp"
	"strings"
)

// wordJoiner is invisible. GitHub finds mentions and references after it has read the Markdown, so a backslash would not stop them.
const wordJoiner = "&#8288;"

var (
	markdownEscapes = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "|", `\|`, "[", `\[`, "]", `\]`, "$", `\$`,
		"<", "&lt;", ">", "&gt;", "&", "&amp;", "://", `\://`, "@", "@"+wordJoiner, "#", `\#`+wordJoiner,
	)
	// markdownMarks ends where a mark would start a list, a rule, a heading or a link.
	markdownMarks = regexp.MustCompile(`^[-+=]|^\d+[.)]( |$)|(?i:www\.)`)
)

// Markdown escapes untrusted text, so that GitHub shows it as it is, on one line, in a paragraph, a heading or a table.
func Markdown(text string) string {
	text = markdownEscapes.Replace(strings.TrimSpace(Plain(text)))
	return markdownMarks.ReplaceAllStringFunc(text, func(match string) string {
		mark := strings.IndexAny(match, "-+=.)")
		return match[:mark] + `\` + match[mark:]
	})
}

// Markdown writes the table for GitHub, and escapes every cell. Short rows are filled with empty cells.
func (t Table) Markdown() string {
	var out strings.Builder
	for i, row := range t {
		for column := range t[0] {
			cell := ""
			if column < len(row) {
				cell = Markdown(row[column])
			}
			out.WriteString("| " + cell + " ")
		}
		out.WriteString("|\n")
		if i == 0 {
			out.WriteString("|:--|" + strings.Repeat("--:|", len(row)-1) + "\n")
		}
	}
	return out.String()
}

// MarkdownList writes a bullet for each item, and escapes it.
func MarkdownList(items []string) string {
	var out strings.Builder
	for _, item := range items {
		out.WriteString("- " + Markdown(item) + "\n")
	}
	return out.String()
}
