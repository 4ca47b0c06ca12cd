package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"example.com/parley/dataset/internal/rows"
)

// checkWritable refuses a session that Open would refuse, or read as another.
func checkWritable(s Session, repeated bool, depth int) error {
	switch {
	case s.ID == "" || repeated || !utf8.ValidString(s.ID):
		return errors.New("its id is empty, repeated or not UTF-8; give each session an id of its own")
	case len(s.Turns) == 0:
		return errors.New("it has no turns; leave it out")
	case s.Fork && depth == 0:
		return errors.New("it is a fork, but has no parent; spawn it, or clear Fork")
	case depth > maxDepth:
		return fmt.Errorf("it is more than %d levels deep, which is the limit; split the task", maxDepth)
	}
	spawned := map[string]bool{}
	for n, turn := range s.Turns {
		if err := checkTurn(turn); err != nil {
			return fmt.Errorf("turn %d: %w", n+1, err)
		}
		for _, id := range turn.Await {
			if !spawned[id] {
				return fmt.Errorf("turn %d: it awaits %q, which no earlier turn spawns; spawn it first", n+1, id)
			}
		}
		for _, child := range turn.Spawn {
			spawned[child.ID] = true
		}
	}
	return nil
}

func checkTurn(t Turn) error {
	if t.Think != nil && *t.Think < 0 || t.At != nil && *t.At < 0 {
		return errors.New("a time is negative; use 0 or more")
	}
	err := errors.Join(checkTokens(t.Output), checkExtra(t.Extra))
	for _, m := range t.Input {
		err = errors.Join(err, checkMessage(m))
	}
	if t.Reply != nil {
		err = errors.Join(err, checkMessage(*t.Reply))
	}
	return err
}

func checkMessage(m Message) error {
	if m.Role == "" {
		return errors.New("a message has no role; give it one")
	}
	for _, p := range m.Parts {
		switch {
		case !utf8.ValidString(p.Text):
			return errors.New("a text is not valid UTF-8; convert it")
		case p.Text != "" && (p.Tokens != 0 || p.Key != 0), p.Key != 0 && p.Tokens == 0:
			return errors.New("a part is neither text nor a recipe; set Text alone, or Tokens with or without Key")
		}
		if err := checkTokens(p.Tokens); err != nil {
			return err
		}
	}
	if err := checkExtra(m.Extra); err != nil {
		return err
	}
	return checkPictures(m)
}

func checkTokens(n int) error {
	if n < 0 || n > rows.MaxTokens {
		return fmt.Errorf("a length is %d tokens; use 0 to %d", n, rows.MaxTokens)
	}
	return nil
}

func checkExtra(extra json.RawMessage) error {
	if len(extra) == 0 {
		return nil
	}
	var fields map[string]json.RawMessage
	if !utf8.Valid(extra) || json.Unmarshal(extra, &fields) != nil {
		return errors.New("an Extra is not a JSON object in UTF-8; make it one")
	}
	return nil
}
