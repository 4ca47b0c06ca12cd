package dataset

import "example.com/parley/dataset/internal/rows"

func matchesMTBench(first rows.Record) bool {
	turns := first.List("turns")
	for turn := range turns.Children() {
		return turn.IsString()
	}
	_, ok := first.Get("question_id")
	return ok && turns != nil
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
