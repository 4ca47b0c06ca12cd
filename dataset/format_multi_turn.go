package dataset

import (
	"errors"
	"fmt"

	"example.com/parley/dataset/internal/rows"
)

// multiTurnReader reads a session from each record. Records with the same id are joined.
type multiTurnReader struct {
	*nativeReader
	turn rows.Record
}

func matchesMultiTurn(r rows.Record) bool {
	turns := r.List("turns")
	for turn := range turns.Children() {
		return turn[0] == '{'
	}
	return turns != nil && !r.Has("question_id")
}

func newMultiTurnReader(t *table, o Options) reader {
	return &multiTurnReader{nativeReader: newAIPerfReader(t, o)}
}

func (m *multiTurnReader) read(rec rows.Record) (err error) {
	var id []byte
	var turns []rows.Value
	err = rec.EachField(func(f rows.Field) (err error) {
		switch {
		case isTypeTag(f):
		case f.Key() == "session_id":
			id, err = f.ID("session_id")
		case f.Key() == "turns":
			turns, err = f.Value.Elements("turns")
		default:
			err = fmt.Errorf("a multi_turn row has the unknown key %q; keep session_id and turns, and move it into a turn", f.Name)
		}
		return err
	})
	if err != nil {
		return err
	}
	if len(turns) == 0 {
		return errors.New(`the row has no turns; write "turns": [{"text": "…"}]`)
	}
	m.turn.Line = rec.Line
	for i, turn := range turns {
		if err := m.readTurn(turn, id, i == 0); err != nil {
			return fmt.Errorf("turn %d: %w", i+1, turn.Locate(err))
		}
	}
	return nil
}

func (m *multiTurnReader) readTurn(turn rows.Value, id []byte, first bool) (err error) {
	if m.turn.Fields, err = turn.AppendFields(m.turn.Fields[:0], "it"); err != nil {
		return err
	}
	r, err := m.readRow(m.turn)
	switch {
	case err != nil:
		return err
	case r.id != nil:
		return errors.New("it has a session_id; move that beside turns")
	case r.text == "" && r.input == 0 && r.details == nil:
		return errors.New("it has no text; add text or input_length")
	case first:
		m.table.add(id, r.row)
	default:
		m.table.extend(m.table.latest, r.row)
	}
	return nil
}
