package capacity

import (
	"io"
	"strings"

	"example.com/parley/internal/display"
)

// markdown writes the answer, the steps and the findings, for a pull request.
func (r *Result) markdown(w io.Writer) error {
	title := "### Capacity\n"
	if r.Predicted {
		title = "### Predicted capacity\n"
	}
	table := func(steps []Step) string { return display.Table(r.table(steps, len(r.Limits))).Markdown() }
	blocks := []string{title, "**" + display.Markdown(r.Answer) + "**\n", display.Markdown(r.goal()) + ". Times are in milliseconds.\n", table(r.Steps)}
	if steps := r.headroomSteps(); len(steps) > 0 {
		blocks = append(blocks, display.Markdown(r.headroomTitle())+"\n", table(steps))
	}
	var findings []string
	for _, f := range r.Findings {
		findings = append(findings, f.Message)
	}
	if findings != nil {
		blocks = append(blocks, display.MarkdownList(findings))
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}
