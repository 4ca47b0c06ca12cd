package calls

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// claudeDecoder reads Claude Code's transcripts. A call is all the assistant rows with one message id: there is one
// for each block of the reply, each repeats the usage, and tool results lie between them.
type claudeDecoder struct {
	calls    []*claudeCall
	byID     map[string]*claudeCall
	latest   map[claudeThread]time.Time   // of each thread's latest user or assistant row
	last     map[claudeThread]*claudeCall // each thread's latest call
	spawners map[string]*claudeCall       // the call that started each sub-agent
	agents   map[string]bool              // those that have rows
	inline   map[string]string            // the agent of each sidechain row that names none, by the row's uuid
}

type claudeThread struct{ session, agent string }

type claudeCall struct {
	calllog.Call
	replyBytes int
	stopped    bool // a row gave the stop reason, so the output count is final
}

func newClaudeDecoder() Decoder {
	return &claudeDecoder{byID: map[string]*claudeCall{}, latest: map[claudeThread]time.Time{},
		last: map[claudeThread]*claudeCall{}, spawners: map[string]*claudeCall{}, agents: map[string]bool{}, inline: map[string]string{}}
}

// claudeSideRows are the types of rows outside the conversation, with which a file may open.
var claudeSideRows = []string{"summary", "file-history-snapshot", "queue-operation", "mode", "permission-mode",
	"ai-title", "custom-title", "last-prompt", "agent-name", "agent-setting", "tag", "pr-link", "progress"}

func matchesClaudeCode(r rows.Record) bool {
	return r.Has("type", "parentuuid") ||
		r.HasAny("session_id", "messageid", "leafuuid") && !r.HasAny("text", "input_length") && slices.Contains(claudeSideRows, textAt(r, "type"))
}

func (d *claudeDecoder) Decode(r rows.Record, _ *Log) error {
	kind, thread := textAt(r, "type"), claudeThread{textAt(r, "session_id"), d.agentOf(r)}
	if kind != "user" && kind != "assistant" { // Progress rows hold copies of a sub-agent's messages.
		return nil
	}
	at, err := timeAt(r, "timestamp")
	if err != nil {
		return err
	}
	if kind == "assistant" {
		err = d.readReply(r, thread, at)
	} else if result, ok := r.Get("tooluseresult"); ok && result[0] == '{' {
		if id := result.Member("agentId"); id != nil && id.IsString() && id.Plain() != thread.agent {
			d.spawners[id.Plain()] = cmp.Or(d.spawners[id.Plain()], d.last[thread])
		}
	}
	d.latest[thread], d.agents[thread.agent] = at, true
	return err
}

// agentOf returns the sub-agent that wrote r, or "" for the root. Old versions name none, so each chain of rows is one.
func (d *claudeDecoder) agentOf(r rows.Record) string {
	if v, _ := r.Get("issidechain"); string(v) != "true" {
		return ""
	}
	if id := textAt(r, "agentid"); id != "" {
		return id
	}
	uuid, agent := textAt(r, "uuid"), "sidechain"
	if parent := textAt(r, "parentuuid"); parent == "" {
		agent += uuid
	} else {
		agent = cmp.Or(d.inline[parent], agent)
	}
	d.inline[uuid] = agent
	return agent
}

func (d *claudeDecoder) readReply(r rows.Record, thread claudeThread, at time.Time) error {
	var m struct {
		ID, Model  string
		StopReason string `json:"stop_reason"`
		Content    json.RawMessage
		Usage      *struct {
			Input   tokenCount  `json:"input_tokens"`
			Written tokenCount  `json:"cache_creation_input_tokens"`
			Read    *tokenCount `json:"cache_read_input_tokens"`
			Output  tokenCount  `json:"output_tokens"`
		}
	}
	if err := unmarshalAt(r, "message", &m); err != nil || m.Usage == nil || m.Model == "<synthetic>" {
		return err // The client itself writes the synthetic messages, such as errors.
	}
	c := d.byID[m.ID]
	if c == nil || m.ID == "" {
		c = &claudeCall{Call: calllog.Call{ID: m.ID, Session: thread.session, Agent: thread.agent, Model: m.Model, Start: at}}
		if before := d.latest[thread]; !before.IsZero() && before.Before(at) {
			c.Start = before
		}
		d.byID[m.ID], d.calls = c, append(d.calls, c)
	}
	if u := m.Usage; int(u.Output) >= c.OutputTokens {
		c.OutputTokens = int(u.Output)
		if whole := int(u.Input + u.Written + *cmp.Or(u.Read, new(tokenCount))); whole > 0 {
			c.PromptTokens, c.CachedTokens = whole, (*int)(u.Read)
		}
	}
	d.last[thread], c.stopped = c, c.stopped || m.StopReason != ""
	if thread == (claudeThread{c.Session, c.Agent}) && at.After(c.End) { // A resumed session's copy adds nothing.
		c.End = at
		c.replyBytes += claudeReplyBytes(m.Content)
	}
	return nil
}

// claudeReplyBytes measures what the model wrote in a list of content blocks.
func claudeReplyBytes(content json.RawMessage) (n int) {
	var blocks []struct {
		Text, Thinking string
		Input          json.RawMessage
	}
	_ = json.Unmarshal(content, &blocks) // Content of another shape only goes unmeasured.
	for _, b := range blocks {
		n += len(b.Text) + len(b.Thinking) + len(b.Input)
	}
	return n
}

func (d *claudeDecoder) Finish(log *Log) ([]string, error) {
	const usualBytesPerToken, mostBytesPerToken = 4, 10
	var placeholders, logged, estimate int
	for i, c := range d.calls {
		if !c.stopped && c.replyBytes > mostBytesPerToken*c.OutputTokens {
			placeholders, logged, estimate = placeholders+1, logged+c.OutputTokens, estimate+c.replyBytes/usualBytesPerToken
		}
		if spawner := d.spawners[c.Agent]; spawner != nil {
			c.Parent = spawner.Agent
			// A sub-agent can begin while the reply that starts it still streams, but in a replay it follows that reply.
			if c.Start.Before(spawner.End) {
				c.Start = spawner.End.Add(time.Duration(i)) // The nanoseconds keep its calls in order.
				c.End = laterTime(c.Start, c.End)
			}
		}
		log.Add(c.Call)
	}
	notes := noteAbsentAgents(d.spawners, d.agents)
	if placeholders > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d replies have a placeholder for their output count, and are replayed as logged, "+
			"which is too short: %d tokens in all, where their text suggests about %d", placeholders, len(d.calls), logged, estimate))
	}
	return notes, nil
}
