package report

import (
	"strings"
	"testing"
)

func TestAnswersMissing(t *testing.T) {
	records := randomTurns(100)
	records[1].MissingAnswers = 1
	if found := summarize(t, Run{}, records...).Findings; len(found) != 0 {
		t.Errorf("one turn in 100 gives %v", found)
	}
	for i := range 30 {
		records[i].MissingAnswers = 2
	}
	found := summarize(t, Run{}, records...).Findings
	if len(found) != 1 || found[0].Code != "answers_missing" || !strings.Contains(found[0].Message, "30 of 100") {
		t.Errorf("got %v, want answers_missing in 30 of 100 turns", found)
	}
}
