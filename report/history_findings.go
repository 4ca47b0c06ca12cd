package report

import "fmt"

// unansweredShare is the share of turns with an answer missing from their history that makes a finding.
const unansweredShare = 0.05

func answersMissing(_ *Summary, e *evidence) string {
	if e.unanswered == 0 || float64(e.unanswered) < unansweredShare*float64(e.ok) {
		return ""
	}
	return fmt.Sprintf("In %d of %d turns the history lacked an answer, because an earlier reply was all reasoning, "+
		"so prompts are smaller than planned. Allow more output tokens, or turn the model's reasoning down or off.", e.unanswered, e.ok)
}
