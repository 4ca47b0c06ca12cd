package dataset

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/parley/dataset/internal/calls"
	"example.com/parley/dataset/internal/rows"
)

// This file finds what the columns of a table mean, from their names or from --columns.

// meaning is what a column holds.
type meaning int

const (
	sessionColumn meaning = iota
	timeColumn
	latencyColumn
	roleColumn
	textColumn
	messagesColumn
	promptTokensColumn
	outputTokensColumn
	cachedTokensColumn

	// --columns has no key for the rest.
	endColumn
	systemColumn
	replyColumn
	meanings
)

// columnNames gives each meaning its key, and its usual names. docs/reference/tables.md lists them.
var columnNames = [meanings]struct{ key, usual string }{
	sessionColumn: {"session", "session session_id conversation_id conv_id thread_id chat_id dialog_id dialogue_id message_tree_id"},
	timeColumn: {"time", "time timestamp ts created created_at created_date start started_at start_time request_time event_time arrival_time " +
		"arrived_at datetime @timestamp timestamp_ms timestamp_s"},
	latencyColumn: {"latency_ms", "latency_ms duration_ms elapsed_ms response_time_ms e2e_latency_ms request_duration_ms " +
		"latency_s duration_s elapsed_s latency_sec duration_sec latency_seconds duration_seconds"},
	roleColumn:         {"role", "role speaker sender"},
	textColumn:         {"text", "text text_input prompt prompt_0 question query instruction input content message user_message"},
	messagesColumn:     {"messages", "messages"},
	promptTokensColumn: {"prompt_tokens", "prompt_tokens input_tokens prompt_tokens_count prompt_token_count input_token_count tokens_in"},
	outputTokensColumn: {"output_tokens", "output_tokens completion_tokens output_length output_tokens_count output_tokens_count_0 " +
		"output_token_count completion_token_count tokens_out"},
	cachedTokensColumn: {"cached_tokens", "cached_tokens cached_prompt_tokens cached_input_tokens cache_read_tokens cache_read_input_tokens " +
		"prompt_tokens_details.cached_tokens input_tokens_details.cached_tokens"},
	endColumn:    {"end", "end end_time ended_at finished_at completed_at"},
	systemColumn: {"system", "system system_prompt prefix"},
	replyColumn:  {"reply", "output response completion"},
}

var unitSuffix = regexp.MustCompile(`_(ms|s|sec|seconds)$`)

// usualColumns also has each name as camel case folds it and with its unit in brackets, and each count under usage.
var usualColumns = func() map[string]meaning {
	usual := map[string]meaning{}
	for m := range meanings {
		for name := range strings.FieldsSeq(columnNames[m].usual) {
			for _, spelling := range []string{name, strings.ReplaceAll(name, "_", ""), unitSuffix.ReplaceAllString(name, "_($1)")} {
				if usual[spelling] = m; m.isCount() {
					usual["usage."+spelling] = m
				}
			}
		}
	}
	return usual
}()

func (m meaning) isCount() bool { return promptTokensColumn <= m && m <= cachedTokensColumn }

// columnPaths holds the columns that the user has named. An empty path says that the table has no such column.
type columnPaths map[meaning]string

func parseColumns(flag string) (columnPaths, error) {
	var keys []string
	for _, c := range columnNames[:endColumn] {
		keys = append(keys, c.key)
	}
	paths := columnPaths{}
	for pair := range strings.FieldsFuncSeq(flag, func(r rune) bool { return r == ',' }) {
		key, path, found := strings.Cut(pair, "=")
		m := meaning(slices.Index(keys, strings.TrimSpace(key)))
		if !found || m < 0 {
			return nil, fmt.Errorf("--columns has %q; write KEY=COLUMN, where KEY is one of %s", pair, strings.Join(keys, ", "))
		}
		if _, repeated := paths[m]; repeated {
			return nil, fmt.Errorf("--columns has %s twice; keep one", keys[m])
		}
		paths[m] = strings.TrimSpace(path)
	}
	return paths, nil
}

func foldName(name string) string { return rows.NewField([]byte(name), nil).Key() }

// lookUp returns the value at a path, or nil. A dot is part of a name, or leads into an object or list, even one saved as text.
func lookUp(fields []rows.Field, path string) rows.Value {
	r := rows.Record{Fields: fields}
	if f := r.Find(foldName(path)); f != nil {
		return f.Value
	}
	for i, c := range path {
		if c != '.' {
			continue
		}
		if f := r.Find(foldName(path[:i])); f != nil {
			if f.IsNull() {
				return f.Value
			}
			return lookUp(children(f.Value), path[i+1:])
		}
	}
	return nil
}

// children returns the members of an object, or the items of a list, named from 0.
func children(v rows.Value) (fields []rows.Field) {
	if v = rows.Embedded(v); v[0] != '[' {
		return v.Members()
	}
	for i, item := range v.Items() {
		fields = append(fields, rows.NewField([]byte(strconv.Itoa(i)), item))
	}
	return fields
}

func isMessageList(v rows.Value) bool {
	if v = rows.Embedded(v); v[0] == '[' {
		for item := range v.Children() {
			return item.Member("role") != nil || item.Member("from") != nil
		}
	}
	return false
}

// cells holds a row's field for each meaning. Its Value is nil if the row has no such column, and may be null.
type cells [meanings]rows.Field

func (c *cells) has(ms ...meaning) bool {
	return slices.ContainsFunc(ms, func(m meaning) bool { return c[m].Value != nil })
}

func (c *cells) filled(m meaning) bool { return c.has(m) && !c[m].IsNull() }

// find returns the cells of r, and an error if two of its columns may have one meaning.
func (p columnPaths) find(r rows.Record) (c cells, err error) {
	for m, path := range p {
		if path != "" {
			c[m] = rows.NewField([]byte(path), lookUp(r.Fields, path))
		}
	}
	var visit func(f rows.Field)
	visit = func(f rows.Field) {
		if key := string(f.Folded); key == "usage" || strings.HasSuffix(key, "_tokens_details") {
			for _, child := range rows.Embedded(f.Value).Members() {
				visit(rows.NewField(slices.Concat(f.Name, []byte("."), child.Name), child.Value))
			}
		}
		m, ok := p.meaningOf(f, r)
		switch {
		case !ok:
		case !c.filled(m):
			c[m] = f
		case !f.IsNull() && m < endColumn && err == nil && (!m.isCount() || f.Plain() != c[m].Plain()): // Logs often repeat their usage.
			err = fmt.Errorf("both %q and %q may be the column for %s; choose with --columns %[3]s=%[1]s or --columns %[3]s=%[2]s",
				c[m].Name, f.Name, columnNames[m].key)
		}
	}
	for _, f := range r.Fields {
		visit(f)
	}
	return c, err
}

// meaningOf goes by the name of f, a field of r, unless the user has placed that column or that meaning.
func (p columnPaths) meaningOf(f rows.Field, r rows.Record) (meaning, bool) {
	m, ok := usualColumns[string(f.Folded)]
	switch {
	case ok && (string(f.Folded) == "start" || string(f.Folded) == "end"): // as often an offset in a text
		_, err := calls.Time(f.Value, "")
		ok = err == nil
	case !ok || m != textColumn || f.IsNull():
	case string(f.Folded) == "input" && r.Has("instruction"): // the two make one prompt
		ok = false
	case isMessageList(f.Value):
		m = messagesColumn
	default:
		ok = f.IsString() || r.Has("role") // a number under "input" is more likely a count
	}
	for named, path := range p {
		ok = ok && named != m && foldName(path) != f.Key()
	}
	return m, ok
}

// csvHints tells the CSV reader what is known about columns.
func (p columnPaths) csvHints() rows.Hints {
	h := rows.Hints{
		MatchesFormat: func(header rows.Record) bool {
			f := guessFormat(header)
			return len(p) == 0 && f != nil && f.name != "table" // its names are ordinary words, which a title may have too
		},
		IsInput: func(f rows.Field) bool {
			m, ok := usualColumns[f.Key()]
			for _, path := range p {
				if strings.HasPrefix(foldName(path)+".", f.Key()+".") && path != "" {
					return true
				}
			}
			return ok && (m == textColumn || m == promptTokensColumn) || isOtherFormatKey(f)
		},
		TextColumns: []string{"text", "text_input", "content", "prompt", "question", "instruction"},
		IDColumns:   []string{cmp.Or(foldName(p[sessionColumn]), "session")},
	}
	if path := p[textColumn]; path != "" {
		h.TextColumns = append(h.TextColumns, foldName(path))
	}
	return h
}
