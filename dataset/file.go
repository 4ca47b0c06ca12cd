package dataset

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/parley/dataset/internal/rows"
)

// Options says how to read a file. The zero value suits most files.
type Options struct {
	Format        string           // one of Formats; "" guesses
	Columns       string           // names a table's columns, as in "session=conv,prompt_tokens=usage.in"; "" goes by their usual names
	DelayPosition string           // whether a row's delay comes "before" or "after" it; "" goes by the file
	History       string           // whose replies enter the history, "live" or "recorded"; "" is live unless a session has tool calls
	TimeUnit      string           // of timestamps that are numbers: "s", "ms", "us" or "ns"; "" goes by their size, or else the format
	BlockSize     int              // tokens that each of a trace's hash_ids stands for; 0 goes by the format
	CountTokens   func(string) int // measures recorded replies; nil is the embedded tokenizer
	KeepRows      bool             // makes Write give back a native file's own rows, key for key, at a cost in memory
	Tasks         bool             // makes a WEKA trace's sub-agents children of their parents, rather than sessions of their own
	AllTimestamps bool             // gives every turn of a log of requests its timestamp, rather than only the first of each task
	MaxMemory     int64            // the bytes that the sessions may take; 0 is 1.5 GiB
	Stdin         io.Reader        // read when the path is "-"; nil is os.Stdin
}

// check refuses an option whose value is not one of those allowed.
func (o Options) check() error {
	switch _, knownUnit := rows.TimeUnitNamed(o.TimeUnit); {
	case !slices.Contains([]string{"", "live", "recorded"}, o.History):
		return fmt.Errorf("--history %q is unknown; use live or recorded", o.History)
	case !slices.Contains([]string{"", "before", "after"}, o.DelayPosition):
		return fmt.Errorf("--delay-position %q is unknown; use before or after", o.DelayPosition)
	case o.TimeUnit != "" && !knownUnit:
		return fmt.Errorf("--time-unit %q is unknown; use s, ms, us or ns", o.TimeUnit)
	case o.BlockSize < 0 || o.BlockSize >= wholePromptBlock:
		return fmt.Errorf("--block-size is %d; give 1 to %d tokens", o.BlockSize, wholePromptBlock-1)
	case o.Columns != "" && o.Format != "" && o.Format != "table":
		return fmt.Errorf("--columns reads the file as a table, but its format is given as %s; drop one of them", o.Format)
	}
	return nil
}

// File is the Source that a file holds.
type File struct {
	Format  string   // what the file was read as, such as "native"
	About   string   // a few words on that format, for the user
	Notes   []string // one-line remarks on how it was understood, for the user
	Skipped Skipped  // rows left out, such as failed requests; a note says so
	Logged  *Logged  // nil unless the file is a log of requests

	table *table
}

// Len returns the number of root sessions, which are those that no other spawns.
func (f *File) Len() int {
	if f.table.hasLinks {
		return len(f.table.roots)
	}
	return f.table.sessions.len()
}

// SubAgents returns the number of sessions that are children.
func (f *File) SubAgents() int { return f.table.sessions.len() - f.Len() }

// Turns returns the number of turns in all sessions, children included.
func (f *File) Turns() int { return f.table.rows.len() }

// At builds root session i, with its children. Roots are in order of first appearance.
func (f *File) At(i int) Session { return f.table.session(f.table.root(i)) }

// Open reads and checks all of path: a file, a folder of files, or "-" for standard input.
// An error in it reads "path:line: cause; what to do".
func Open(path string, o Options) (*File, error) {
	l := loader{options: o, table: new(table)}
	err := o.check()
	if err == nil {
		l.columns, err = parseColumns(o.Columns)
	}
	if len(l.columns) > 0 {
		l.options.Format = "table"
	}
	if err == nil && l.options.Format != "" {
		l.format, err = formatNamed(l.options.Format)
	}
	if err != nil {
		return nil, err
	}
	if err := l.readPath(path); err != nil {
		return nil, err
	}
	return l.finish(path)
}

// Skipped counts the rows of a file that are not replayed, and sums their lengths.
type Skipped struct {
	Rows, Input, Output int
}

// Logged sums the counts that a log of requests states for the calls that are replayed.
type Logged struct {
	Input  int // whole prompts, with their history and chat template
	Output int
}

// HasHashIDs reports whether some turn's text is built from hash_ids.
func (f *File) HasHashIDs() bool {
	return f.table.anyRow(func(r *row) bool { return len(r.blocks) > 0 && r.blockSize != wholePromptBlock })
}

// noteNames adds a note that lists a set of names in order, unless the set is empty. A long list is cut short.
func noteNames(notes []string, what string, set map[string]bool) []string {
	if len(set) == 0 {
		return notes
	}
	const most = 20
	names := slices.Sorted(maps.Keys(set))
	shown := names[:min(most, len(names))]
	for i, name := range shown {
		shown[i] = rows.Value(strconv.Quote(name)).String()
	}
	note := what + ": " + strings.Join(shown, ", ")
	if len(names) > most {
		note += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return append(notes, note)
}

// noteCount adds a note that ends with count, unless that is 0.
func noteCount(notes []string, what string, count int) []string {
	if count == 0 {
		return notes
	}
	return append(notes, fmt.Sprintf("%s: %d", what, count))
}
