package calls

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// codexDecoder reads Codex's rollouts, each of which is one thread. A call is a token_count row with a new total.
type codexDecoder struct {
	threads map[string]*codexThread
	order   []*codexThread
	current *codexThread
	spawned map[string]bool
}

type codexThread struct {
	id, parent, forkedFrom string
	opened                 time.Time
	copiedFrom             []string // the threads whose session_meta rows this file may repeat
	calls                  []codexCall
	counts                 map[codexCounts]bool

	// These describe the call in progress.
	model    string
	total    codexUsage // of the count before it
	counted  time.Time  // when that count was logged
	start    time.Time  // of its last input
	output   time.Time  // of its latest output
	ranTools bool       // a tool's result has followed that output
}

type codexCall struct {
	calllog.Call
	counts codexCounts
}

type codexCounts struct {
	Total codexUsage `json:"total_token_usage"`
	Last  struct {
		Input  tokenCount `json:"input_tokens"`
		Cached tokenCount `json:"cached_input_tokens"`
		Output tokenCount `json:"output_tokens"`
	} `json:"last_token_usage"`
}

// codexUsage is a running total. It can start again within a file, so totals are compared and never subtracted.
type codexUsage struct {
	Input  float64 `json:"input_tokens"`
	Cached float64 `json:"cached_input_tokens"`
	Output float64 `json:"output_tokens"`
}

func newCodexDecoder() Decoder {
	return &codexDecoder{threads: map[string]*codexThread{}, spawned: map[string]bool{}}
}

func matchesCodex(r rows.Record) bool {
	return r.Has("timestamp", "payload") &&
		slices.Contains([]string{"session_meta", "turn_context", "response_item", "event_msg", "compacted"}, textAt(r, "type"))
}

func (d *codexDecoder) Decode(r rows.Record, _ *Log) error {
	if !matchesCodex(r) { // This also passes over token_usage_record rows, which repeat the counts.
		return nil
	}
	at, err := timeAt(r, "timestamp")
	if err != nil {
		return err
	}
	if textAt(r, "type") == "session_meta" {
		return d.readMeta(r, at)
	}
	t := d.current
	if t == nil {
		return errors.New("the rollout does not open with a session_meta row, which names its thread; give the whole file")
	}
	payload, _ := r.Get("payload")
	member := func(name string) string {
		if len(payload) > 0 && payload[0] == '{' {
			if v := payload.Member(name); v != nil && v.IsString() {
				return v.Plain()
			}
		}
		return ""
	}
	switch row, kind := textAt(r, "type"), member("type"); {
	case row == "turn_context":
		t.model = cmp.Or(member("model"), t.model)
	case kind == "token_count":
		return t.readCount(r, at)
	case kind == "collab_agent_spawn_end":
		d.spawned[member("new_thread_id")] = true
	case kind == "user_message" || kind == "task_started": // What came before without a count was interrupted.
		t.start, t.output, t.ranTools = at, time.Time{}, false
	case row != "response_item":
	case strings.HasSuffix(kind, "_output") || kind == "message" && member("role") != "assistant":
		if t.ranTools = !t.output.IsZero(); !t.ranTools {
			t.start = at
		}
		var spawn struct {
			ID string `json:"agent_id"`
		}
		if out := member("output"); strings.HasPrefix(out, `{"agent_id"`) && json.Unmarshal([]byte(out), &spawn) == nil {
			d.spawned[spawn.ID] = true
		}
	case at.Sub(t.counted) > codexWriteTime: // Old versions write a call's output just after its count.
		t.output, t.ranTools = at, false
	}
	return nil
}

// codexWriteTime is longer than Codex takes to write a batch of rows, and shorter than a model takes to answer.
const codexWriteTime = 50 * time.Millisecond

// readMeta opens a thread, unless the row is part of the history that a fork copied.
func (d *codexDecoder) readMeta(r rows.Record, at time.Time) error {
	var meta struct {
		ID         string
		Parent     string `json:"parent_thread_id"`
		ForkedFrom string `json:"forked_from_id"`
		Source     json.RawMessage
	}
	if err := unmarshalAt(r, "payload", &meta); err != nil {
		return err
	}
	if meta.ID == "" {
		return errors.New("the session_meta row has no payload.id; give it the id of its thread")
	}
	var source struct {
		Subagent struct {
			Spawn struct {
				Parent string `json:"parent_thread_id"`
			} `json:"thread_spawn"`
		}
	}
	_ = json.Unmarshal(meta.Source, &source) // A root's source is a string.
	parent := cmp.Or(source.Subagent.Spawn.Parent, meta.Parent)
	// A copy comes before any other row or has a new time, whereas the original's own file is older than its fork's.
	if t := d.current; t != nil && slices.Contains(t.copiedFrom, meta.ID) && (t.start.IsZero() || !at.Before(t.opened)) {
		t.copiedFrom = append(t.copiedFrom, parent, meta.ForkedFrom)
		return nil
	}
	if d.current = d.threads[meta.ID]; d.current == nil {
		d.current = &codexThread{id: meta.ID, parent: parent, forkedFrom: meta.ForkedFrom, opened: at,
			copiedFrom: []string{parent, meta.ForkedFrom}, counts: map[codexCounts]bool{}}
		d.threads[meta.ID], d.order = d.current, append(d.order, d.current)
	}
	return nil
}

func (t *codexThread) readCount(r rows.Record, at time.Time) error {
	var payload struct{ Info *codexCounts }
	if err := unmarshalAt(r, "payload", &payload); err != nil || payload.Info == nil {
		return err
	}
	counts := *payload.Info
	repeated := counts.Total == t.total && t.total != codexUsage{}
	t.total, t.counts[counts] = counts.Total, true
	if repeated || counts.Last.Input == 0 {
		return nil
	}
	c := calllog.Call{ID: fmt.Sprint(t.id, at.UnixNano(), counts), Model: t.model, Start: t.start, End: at,
		PromptTokens: int(counts.Last.Input), CachedTokens: new(int(counts.Last.Cached)), OutputTokens: int(counts.Last.Output)}
	if t.ranTools { // The count waited for the tools, which are no part of the call.
		c.End = t.output
	}
	if c.Start.IsZero() || c.Start.After(c.End) {
		c.Start = c.End
	}
	t.calls = append(t.calls, codexCall{c, counts})
	t.counted, t.start, t.output, t.ranTools = at, at, time.Time{}, false
	return nil
}

// rootOf returns the id of the thread that t descends from, which may be t or have no file.
func (d *codexDecoder) rootOf(t *codexThread) string {
	for range d.order { // The limit ends a cycle.
		if d.threads[t.parent] == nil {
			break
		}
		t = d.threads[t.parent]
	}
	return cmp.Or(t.parent, t.id)
}

func (d *codexDecoder) Finish(log *Log) ([]string, error) {
	orphans := 0
	for _, t := range d.order {
		root, origin := d.rootOf(t), d.threads[cmp.Or(t.forkedFrom, t.parent)]
		if origin == nil && t.forkedFrom != "" {
			orphans++
		}
		for _, c := range t.calls {
			if origin != nil && origin != t && origin.counts[c.counts] {
				continue
			}
			if c.Session = root; t.id != root {
				c.Agent = t.id
			}
			if t.parent != root {
				c.Parent = t.parent
			}
			log.Add(c.Call)
		}
	}
	delete(d.spawned, "") // A spawn that failed has no thread.
	notes := noteAbsentAgents(d.spawned, d.threads)
	if orphans > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d threads are forks of one whose file was not given, so the calls that they copied "+
			"are replayed as their own; give the folder that holds both", orphans, len(d.order)))
	}
	return notes, nil
}
