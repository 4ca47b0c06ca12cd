package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/parley/dataset/internal/rows"
)

// This file says why a file that no format matches is refused. Following each hint must lead to a right reading.

func unknownFormat(r rows.Record) error {
	if r.Has("agent", "steps") || r.Has("trajectory") {
		return errors.New("the file looks like an agent's trajectory, as in ATIF, which Parley does not read; give the agent's own log, or use parley record")
	}
	c, _ := columnPaths{}.find(r)
	return unknownColumns(r, &c)
}

// columnsHint returns the flag with what c shows, and with a blank for each of the wanted meanings that it lacks.
func columnsHint(c *cells, wanted ...meaning) string {
	var pairs []string
	for m := range endColumn {
		if c.has(m) {
			pairs = append(pairs, columnNames[m].key+"="+string(c[m].Name))
		} else if slices.Contains(wanted, m) {
			pairs = append(pairs, columnNames[m].key+"=COLUMN")
		}
	}
	if flag := strings.Join(pairs, ","); strings.ContainsAny(flag, " ()") {
		return "--columns '" + flag + "'"
	}
	return "--columns " + strings.Join(pairs, ",")
}

// unknownColumns is the error for a row in which no column gives a prompt.
func unknownColumns(r rows.Record, c *cells) error {
	if f := r.Find(append([]string{"messages", "turns"}, shareGPTKeys...)...); f != nil && f.IsString() && strings.HasPrefix(f.Plain(), "[") {
		return notAList(*f)
	}
	return fmt.Errorf("the format is not one that Parley knows (keys found: %s); to name its columns, complete one of these and drop what it lacks:\n"+
		"  a request a row:  %s\n  a prompt a row:   %s\n  a message a row:  %s\n  a message list:   %s", r.KeyList(),
		columnsHint(c, sessionColumn, timeColumn, latencyColumn, promptTokensColumn, outputTokensColumn), columnsHint(c, textColumn),
		columnsHint(c, sessionColumn, roleColumn, textColumn), columnsHint(c, messagesColumn))
}

func notAList(f rows.Field) error {
	return fmt.Errorf("%s is %v, which is text and not a JSON list, as when Python prints a list into a cell; "+
		`save the table with to_json(orient="records", lines=True)`, f.Name, f.Value)
}
