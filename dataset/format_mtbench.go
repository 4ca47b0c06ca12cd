package dataset

import "example.com/parley/dataset/internal/rows"

// matchesMTBench recognizes a list of questions under "turns". AIPerf's turns are objects instead.
func matchesMTBench(first rows.Record) bool {
	turns := first.List("turns")
	for turn := range turns.Children() {
		return turn.IsString()
	}
	return turns != nil && first.HasValue("question_id")
}

func newMTBenchReader(t *table, o Options) reader {
	return &conversationReader{chatBuilder: newChatBuilder(t, o), keys: []string{"turns"}, list: questions, questionsOnly: true}
}

// questions reads MT-Bench's turns: user messages that nothing answers.
func questions(v rows.Value, what string) ([]Message, error) {
	return rows.List(v, what, func(v rows.Value) (Message, error) {
		text, err := v.Text("a turn")
		return textMessage("user", text), err
	})
}
