package calls

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// recordingDecoder reads what parley record writes, which is a calllog.Call on each line.
type recordingDecoder struct {
	roots map[string]string // the session of each sub-agent
}

func newRecordingDecoder() Decoder { return recordingDecoder{map[string]string{}} }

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
	log.add(c, c.Traced)
	return nil
}

func (recordingDecoder) Finish(*Log) ([]string, error) { return nil, nil }
