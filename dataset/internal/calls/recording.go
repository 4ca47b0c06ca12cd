package calls

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// recordingDecoder reads what parley record writes, which is a calllog.Call on each line.
type recordingDecoder struct {
	roots     map[string]string // the session of each sub-agent
	histories map[agentID]*history
}

func newRecordingDecoder() Decoder {
	return recordingDecoder{map[string]string{}, map[agentID]*history{}}
}

// matchesRecording knows a line by its hashes or, if it has no prompt, by having only the keys of a call.
func matchesRecording(r rows.Record) bool {
	for m := range r.List("prompt").Children() {
		return r.Has("start") && m.Member("hash") != nil
	}
	isOther := func(f rows.Field) bool { return !slices.Contains(recordingKeys, string(f.Name)) }
	start, _ := r.Get("start")
	return r.Has("end") && r.HasAny("failed", "previous", "reply") && start != nil && start.IsString() && !slices.ContainsFunc(r.Fields, isOther)
}

var recordingKeys = strings.Fields(`id previous session agent parent traced start first_token end model
	prompt_tokens cached_tokens output_tokens estimated failed reply`)

func (d recordingDecoder) Decode(r rows.Record, log *Log) error {
	var c calllog.Call
	if err := json.Unmarshal(rows.Object(r.Fields), &c); err != nil {
		return fmt.Errorf("the line is not a call as parley record writes it (%w); remove it", err)
	}
	if root, nested := d.roots[c.Session]; nested && c.Agent != "" { // Some clients name the parent, and not the root.
		c.Session, c.Parent = root, c.Session
	}
	if c.Agent != "" {
		d.roots[c.Agent] = c.Session
	}
	if id := (agentID{c.Session, c.Agent}); c.Session != "" && c.Reply != nil && c.Prompt != nil {
		if d.histories[id] == nil {
			d.histories[id] = new(history)
		}
		d.histories[id].follow(&c, log)
	}
	log.Add(c)
	return nil
}

// history carries a session's messages across a restart of the recorder, which changes every hash.
type history struct {
	last    []*message        // the latest prompt and its reply
	renamed map[string]string // the first hash of each message that has got a new one
}

// follow gives the messages of c their first hashes.
// A prompt that opens with the roles and sizes of the whole history, but none of its hashes, repeats it.
func (h *history) follow(c *calllog.Call, log *Log) {
	rename := func(m *calllog.Message) { m.Hash = cmp.Or(h.renamed[m.Hash], m.Hash) }
	isRehashed := func(old *message, m calllog.Message) bool {
		rename(&m)
		// A client may trim the reply that it copies.
		return old.role == m.Role && (old.bytes == m.Bytes || m.Role == "assistant") && old.hash != m.Hash
	}
	if n := len(h.last); n > 0 && n < len(c.Prompt) && slices.EqualFunc(h.last, c.Prompt[:n], isRehashed) {
		h.renamed = map[string]string{}
		for i, old := range h.last {
			h.renamed[c.Prompt[i].Hash] = old.hash
		}
	}
	h.last = h.last[:0]
	for i := range c.Prompt {
		rename(&c.Prompt[i])
		h.last = append(h.last, log.intern(c.Prompt[i]))
	}
	rename(c.Reply)
	h.last = append(h.last, log.intern(*c.Reply))
}

func (recordingDecoder) Finish(*Log) ([]string, error) { return nil, nil }
