package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/parley/dataset/internal/calls"
	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// These readers each pass one kind of table to the code that reads such rows under Parley's own names.

func addField(r *rows.Record, key string, v rows.Value) {
	if v != nil {
		r.Fields = append(r.Fields, rows.NewField([]byte(key), v))
	}
}

// renamed returns a record with the cell of each meaning under its key, and with those other columns of r that are kept.
func (t *tableReader) renamed(r rows.Record, keys map[meaning]string, kept ...string) rows.Record {
	out := rows.Record{Line: r.Line}
	for m := range meanings {
		if key, ok := keys[m]; ok {
			v, _, _ := t.cell(m)
			addField(&out, key, v)
		}
	}
	for _, key := range kept {
		v, _ := t.other(r, key)
		addField(&out, key, v)
	}
	return out
}

// messages returns the row's list of messages, or nil.
func (t *tableReader) messages() (rows.Value, error) {
	v, _, ok := t.cell(messagesColumn)
	if !ok {
		return nil, nil
	}
	if v = rows.Embedded(v); v[0] != '[' {
		return nil, notAList(t.cells[messagesColumn])
	}
	return v, nil
}

// messageRows reads a message from each row. Without numbered turns, times give the order.
type messageRows struct {
	*tableReader
	flat reader
}

func (t messageRows) read(r rows.Record) error {
	keys := map[meaning]string{sessionColumn: "conversation_id", roleColumn: "role", textColumn: "content"}
	out := t.renamed(r, keys, "turn", "tool_calls", "tool_call_id")
	if r.HasAny(parentKeys...) {
		out = t.renamed(r, keys, slices.Concat(parentKeys, messageIDKeys)...)
		if !out.HasAny(parentKeys...) {
			addField(&out, "parent_id", rows.Value("null"))
		}
	} else if !out.Has("conversation_id") && len(t.columns) > len(out.Fields) {
		return fmt.Errorf("the row is a message, but does not say of which conversation (keys found: %s); complete %s",
			r.KeyList(), columnsHint(&t.cells, sessionColumn))
	}
	if !out.Has("turn") {
		at, err := t.time(timeColumn)
		if err != nil {
			return err
		}
		if !at.IsZero() {
			addField(&out, "turn", strconv.AppendInt(nil, at.UnixMicro()+1, 10)) // 0 would be no number
		}
	}
	return t.flat.read(out)
}

func (t messageRows) finish() ([]string, error) { return t.flat.finish() }

// conversationRows reads a conversation from each row.
type conversationRows struct {
	*tableReader
	conversations reader
}

func (t conversationRows) read(r rows.Record) error {
	out := t.renamed(r, map[meaning]string{sessionColumn: "session_id", systemColumn: "system", outputTokensColumn: "output_length"}, "tools")
	list, err := t.messages()
	if err != nil {
		return err
	}
	addField(&out, "messages", list)
	return t.conversations.read(out)
}

func (t conversationRows) finish() ([]string, error) { return t.conversations.finish() }

// requestRows decodes a call from each row.
type requestRows struct{ *tableReader }

func (t requestRows) Decode(r rows.Record, log *calls.Log) (err error) {
	var c calllog.Call
	if c.Session, err = t.session(); err != nil {
		return err
	}
	for _, step := range []func(rows.Record, *calllog.Call) error{t.readMessages, t.readTimes, t.readCounts} {
		if err := step(r, &c); err != nil {
			return err
		}
	}
	c.Failed = c.Failed || c.PromptTokens == 0 && c.Prompt == nil || t.found[outputTokensColumn] && c.OutputTokens == 0
	log.Add(c)
	return nil
}

func (requestRows) Finish(*calls.Log) ([]string, error) { return nil, nil }

func (t requestRows) readTimes(_ rows.Record, c *calllog.Call) (err error) {
	if c.Start, err = t.time(timeColumn); err != nil {
		return err
	}
	if c.Start.IsZero() {
		if t.source[timeColumn] != "" {
			return fmt.Errorf("%s is missing; give it for every request", t.source[timeColumn])
		}
		return nil
	}
	v, name, ok := t.cell(latencyColumn)
	if !ok {
		c.End, err = t.time(endColumn)
		return err
	}
	unit := cmp.Or(unitInName(name), rows.Milliseconds)
	latency, err := v.Number(name, unit.Plural, float64(rows.MaxMillis*time.Millisecond/unit.Length))
	c.End = c.Start.Add(time.Duration(latency*float64(unit.Length) + 0.5))
	return err
}

func (t requestRows) readCounts(r rows.Record, c *calllog.Call) error {
	var counts [3]int
	for i, m := range []meaning{promptTokensColumn, outputTokensColumn, cachedTokensColumn} {
		var err error
		if counts[i], err = t.tokens(m); err != nil {
			return err
		}
	}
	c.PromptTokens, c.OutputTokens = cmp.Or(counts[0], c.PromptTokens), cmp.Or(counts[1], c.OutputTokens)
	if t.cells.filled(cachedTokensColumn) {
		c.CachedTokens = new(counts[2])
	}
	// Beside Anthropic's names for its cache, input_tokens is only the rest of the prompt.
	if parent, ok := strings.CutSuffix(foldName(t.source[promptTokensColumn]), "input_tokens"); ok && t.paths[promptTokensColumn] == "" {
		for _, key := range []string{parent + "cache_read_input_tokens", parent + "cache_creation_input_tokens"} {
			if v := lookUp(r.Fields, key); v != nil && !v.IsNull() {
				n, err := v.Tokens(key)
				if err != nil {
					return err
				}
				c.PromptTokens, t.used[key] = c.PromptTokens+int(n), true
			}
		}
	}
	if c.CachedTokens != nil && c.PromptTokens > 0 && *c.CachedTokens > c.PromptTokens {
		return fmt.Errorf("%s is %d, which is more than the prompt's %d tokens; give the whole prompt's length, cached tokens included",
			t.source[cachedTokensColumn], *c.CachedTokens, c.PromptTokens)
	}
	return nil
}

func (t requestRows) readMessages(r rows.Record, c *calllog.Call) error {
	list, err := t.messages()
	if list == nil {
		return err
	}
	body := t.renamed(r, map[meaning]string{systemColumn: "system"})
	if tools, ok := t.other(r, "tools"); ok {
		addField(&body, "tools", rows.Embedded(tools))
	}
	addField(&body, "messages", list)
	parser := calllog.Parser{KeepText: true}
	if err := parser.Request(c, rows.Object(body.Fields)); err != nil {
		return fmt.Errorf("%s is no list of messages (%w); give each a role and content", t.source[messagesColumn], err)
	}
	if n := len(c.Prompt); n > 1 && c.Prompt[n-1].Role == "assistant" {
		c.Prompt, c.Reply = c.Prompt[:n-1], &c.Prompt[n-1]
	} else if v, name, ok := t.cell(replyColumn); ok {
		if body := rows.Embedded(v); body[0] == '{' && parser.Reply(c, body) == nil || !v.IsString() {
			return nil
		}
		text, err := v.Text(name)
		c.Reply = new(parser.Streamed(text, ""))
		return err
	}
	return nil
}

// promptRows reads a user's new message from each row, or several from prompt_0, prompt_1 and so on.
type promptRows struct {
	*tableReader
	turns *nativeReader
}

func (t *promptRows) read(r rows.Record) error {
	turn, err := t.firstTurn(r)
	if err != nil {
		return err
	}
	id, err := t.session()
	if err != nil {
		return err
	}
	t.table.add([]byte(id), turn)
	for n := 1; t.used["prompt_0"]; n++ {
		text, ok := t.other(r, "prompt_"+strconv.Itoa(n))
		if !ok {
			break
		}
		out := rows.Record{Line: r.Line}
		length, _ := t.other(r, "output_tokens_count_"+strconv.Itoa(n))
		addField(&out, "text", rows.Quote(text.Plain()))
		addField(&out, "output_length", length)
		next, err := t.turns.readRow(out)
		if err != nil {
			return err
		}
		t.table.extend(t.table.latest, next.row)
	}
	return t.checkUnread(r)
}

// checkUnread refuses a column that seems to be part of the workload, unless the user has said which ones are.
func (t *promptRows) checkUnread(r rows.Record) error {
	for _, f := range r.Fields {
		if len(t.paths) > 0 || t.used[string(f.Folded)] || f.IsNull() || string(f.Value) == "[]" || t.turns.checked[string(f.Folded)] {
			continue
		}
		if _, isUsual := usualColumns[f.Key()]; !isUsual && (isOtherFormatKey(f) || isMisspeltLongKey(f.Key()) || synonyms[f.Key()] != "") {
			return fmt.Errorf("the column %q seems to be part of the workload, but Parley does not know it; rename it, or to leave it out give %s",
				f.Name, columnsHint(&t.cells))
		}
		t.turns.checked[f.Key()] = true
	}
	return nil
}

func (t *promptRows) firstTurn(r rows.Record) (row, error) {
	if _, err := t.tokens(outputTokensColumn); err != nil { // so that the error has the column's own name
		return row{}, err
	}
	out := t.renamed(r, map[meaning]string{outputTokensColumn: "output_length"}, "input_length", "delay", "hash_ids", "extra", "image", "images")
	v, name, _ := t.cell(textColumn)
	text := v.Plain()
	for _, key := range []string{"input", "context"} {
		if r.HasValue(key) && foldName(name) == "instruction" {
			if more, _ := t.other(r, key); more.Plain() != "" {
				text += "\n\n" + more.Plain()
			}
		}
	}
	if text != "" {
		if v.IsString() {
			if _, err := v.Text(name); err != nil {
				return row{}, err
			}
		} else if !v.IsNumber() {
			return row{}, v.Errorf("%s is %v, which is no text; name a key inside it with a dot, or a list of messages with --columns messages=%[1]s", name, v)
		}
		addField(&out, "text", rows.Quote(text))
	} else if !out.Has("input_length") {
		return row{}, fmt.Errorf("the row has no prompt (keys found: %s); fill it in, or remove the row", r.KeyList())
	}
	turn, err := t.turns.readRow(out)
	if err != nil {
		return row{}, err
	}
	at, err := t.time(timeColumn)
	if !at.IsZero() {
		turn.at = max(time.Duration(at.UnixNano()), 0)
	}
	details := func() *rowDetails {
		turn.details = cmp.Or(turn.details, &rowDetails{})
		turn.details.live = true
		return turn.details
	}
	if system, _, ok := t.cell(systemColumn); ok {
		details().system = system.Plain()
	}
	if t.cells.filled(replyColumn) && t.cells[replyColumn].IsString() && turn.output == 0 {
		reply, _, _ := t.cell(replyColumn)
		details().replyText = reply.Plain()
	}
	if limit, ok := r.Get("max_tokens"); ok && err == nil && turn.output == 0 && !turn.details.hasReply() {
		turn.output, err = limit.Tokens("max_tokens")
		details().cap, t.used["max_tokens"] = turn.output > 0, true
	}
	return turn.row, err
}

func (t *promptRows) finish() ([]string, error) {
	if earliest := earliestTime(&t.table.rows); earliest != unset {
		for r := range t.table.rows.all() {
			if r.at != unset {
				r.at -= earliest
			}
		}
	}
	for s := range t.table.sessions.all() {
		sortByTime(t.table, s)
		for r := range t.table.rowsOf(s) {
			if r.details != nil && r != t.table.rows.at(s.first) {
				r.details.system = "" // the history has it
			}
		}
	}
	countReplies(t.table, t.options.CountTokens)
	return t.turns.finish()
}

// sortByTime puts the turns of s in order, if all have a time. A query's rows come in any order.
func sortByTime(t *table, s *sessionRows) {
	var turns []row
	for r := range t.rowsOf(s) {
		if r.at == unset {
			return
		}
		turns = append(turns, *r)
	}
	slices.SortStableFunc(turns, func(a, b row) int { return cmp.Compare(a.at, b.at) })
	for r := range t.rowsOf(s) {
		turns[0].next = r.next
		*r, turns = turns[0], turns[1:]
	}
}
