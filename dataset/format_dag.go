package dataset

import (
	"errors"
	"fmt"
	"slices"

	"example.com/parley/dataset/internal/rows"
)

// dagReader reads AIPerf's dag_jsonl. A record is a session, whose turns give their new messages and name their children.
type dagReader struct {
	*nativeReader
	forks []string // the ids of the children that inherit a history
	early int      // children in pre_session_spawns
}

// dagSession is a record being read.
type dagSession struct {
	id           []byte
	links        []rowLinks // of each turn
	wholePrompts bool
}

func matchesDAG(r rows.Record) bool {
	return r.HasAny("pre_session_spawns", "orchestrator") && r.Has("session_id") ||
		matchesMultiTurn(r) && slices.ContainsFunc(r.List("turns").Items(), func(turn rows.Value) bool {
			return turn.Member("spawns") != nil || turn.Member("forks") != nil
		})
}

// mayBeDAG reports whether r is a multi_turn row that could also be a session of dag_jsonl with no children.
func mayBeDAG(r rows.Record) bool {
	return matchesMultiTurn(r) && !matchesDAG(r) &&
		slices.ContainsFunc(r.List("turns").Items(), func(turn rows.Value) bool { return turn.Member("messages") != nil })
}

func newDAGReader(t *table, o Options) reader { return &dagReader{nativeReader: newAIPerfReader(t, o)} }

func (d *dagReader) read(rec rows.Record) error {
	var s dagSession
	var turns []rows.Value
	var early []string
	err := rec.EachField(func(f rows.Field) (err error) {
		switch f.Key() {
		case "session_id":
			s.id, err = f.ID("session_id")
		case "turns":
			turns, err = f.Value.Elements("turns")
		case "pre_session_spawns":
			early, err = readIDs(f.Value, "pre_session_spawns")
		case "context_mode":
			if s.wholePrompts = f.Plain() == "message_array_with_responses"; !s.wholePrompts && f.Plain() != "deltas_without_responses" {
				err = fmt.Errorf(`context_mode is %v; write "deltas_without_responses" or "message_array_with_responses"`, f.Value)
			}
		default:
			err = fmt.Errorf("a dag_jsonl row has the key %q, which Parley does not read; keep session_id, turns, pre_session_spawns and context_mode", f.Name)
		}
		return err
	})
	switch _, repeated := d.table.find(s.id); {
	case err != nil:
		return err
	case len(s.id) == 0 || repeated:
		return errors.New("session_id is missing or repeated; give each row an id of its own")
	case len(turns) == 0:
		return errors.New(`the row has no turns; write "turns": [{"messages": […]}]`)
	}
	s.links = make([]rowLinks, len(turns))
	s.links[0].spawn = early
	d.early += len(early)
	for n, turn := range turns {
		if err := d.readTurn(&s, n, turn, rec.Line); err != nil {
			return fmt.Errorf("turn %d: %w", n+1, turn.Locate(err))
		}
	}
	return nil
}

func (d *dagReader) readTurn(s *dagSession, n int, turn rows.Value, line int) error {
	rest := rows.Record{Line: line}
	var limit int32
	err := turn.EachField("it", func(f rows.Field) (err error) {
		switch f.Key() {
		case "spawns":
			err = s.readSpawns(n, f.Value)
		case "forks":
			err = d.readForks(s, n, f.Value)
		case "max_tokens":
			limit, err = f.Tokens("max_tokens")
		default:
			rest.Fields = append(rest.Fields, f)
		}
		return err
	})
	if err != nil {
		return err
	}
	r, err := d.readRow(rest)
	if err != nil {
		return err
	}
	if r.aiperf.messages == nil {
		return errors.New("it has no messages; add those that it appends to the history")
	}
	r.reset = s.wholePrompts
	if limit > 0 {
		r.output, r.details.cap = limit, true
	}
	if links := s.links[n]; links.spawn != nil || links.await != nil {
		*d.table.editLinks(&r.row) = links
	}
	d.table.add(s.id, r.row)
	return nil
}

// readSpawns reads children that start afresh. The next turn awaits them, unless join_at names a later one.
func (s *dagSession) readSpawns(n int, v rows.Value) error {
	entries, err := v.Elements("spawns")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		join := n + 1
		var children []string
		err := readEntryOrID(entry, "spawns", &children, func(f rows.Field) (err error) {
			switch f.Key() {
			case "children":
				children, err = readIDs(f.Value, "children")
			case "join_at":
				index, err := f.Tokens("join_at")
				if join = int(index); err != nil || join <= n || join >= len(s.links) {
					return fmt.Errorf("join_at is %v; write the index of a later turn of this session, counting from 0", f.Value)
				}
			default:
				err = unknownKey("an entry of spawns", f.Key(), "children or join_at")
			}
			return err
		})
		if err != nil {
			return err
		}
		s.links[n].spawn = append(s.links[n].spawn, children...)
		if join < len(s.links) {
			s.links[join].await = append(s.links[join].await, children...)
		}
	}
	return nil
}

// readForks reads children that inherit the history. No turn awaits them.
func (d *dagReader) readForks(s *dagSession, n int, v rows.Value) error {
	entries, err := v.Elements("forks")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		var child []string
		background := false
		err := readEntryOrID(entry, "forks", &child, func(f rows.Field) (err error) {
			switch f.Key() {
			case "child":
				child, err = readIDs(rows.Array([][]byte{f.Value}), "forks")
			case "background":
				background, err = f.Bool("background")
			default:
				err = unknownKey("an entry of forks", f.Key(), "child or background")
			}
			return err
		})
		if err != nil {
			return err
		}
		if !background && n+1 < len(s.links) {
			return fmt.Errorf(`the fork %q ends its parent, but more turns follow; remove them, or write {"child": %[1]q, "background": true}`, child[0])
		}
		s.links[n].spawn = append(s.links[n].spawn, child...)
		d.forks = append(d.forks, child...)
	}
	return nil
}

// readEntryOrID reads an entry of the list what: a bare id, or an object whose fields read puts into ids.
func readEntryOrID(entry rows.Value, what string, ids *[]string, read func(rows.Field) error) error {
	if entry[0] != '{' {
		id, err := entry.ID("an id in " + what)
		*ids = []string{string(id)}
		return err
	}
	if err := entry.EachField(what, read); err != nil || len(*ids) > 0 {
		return err
	}
	return fmt.Errorf("an entry of %s names no child; add one, or remove the entry", what)
}

func (d *dagReader) finish() ([]string, error) {
	for _, id := range d.forks {
		if i, found := d.table.find([]byte(id)); found { // resolveLinks refuses the others
			d.table.editLinks(d.table.rows.at(d.table.sessions.at(i).first)).fork = true
		}
	}
	notes, err := d.nativeReader.finish()
	return noteCount(notes, "children in pre_session_spawns, which start after their parent's first reply rather than before its first turn", d.early), err
}
