package calls

import (
	"encoding/json"
	"fmt"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// recordingDecoder reads what parley record writes, which is a calllog.Call on each line.
type recordingDecoder struct{}

func newRecordingDecoder() Decoder { return recordingDecoder{} }

func matchesRecording(r rows.Record) bool {
	for m := range r.List("prompt").Children() {
		return r.Has("start") && m[0] == '{' && m.Member("hash") != nil
	}
	return false
}

func (recordingDecoder) Decode(r rows.Record, log *Log) error {
	var c calllog.Call
	if err := json.Unmarshal(rows.Object(r.Fields), &c); err != nil {
		return fmt.Errorf("the line is not a call as parley record writes it (%w); remove it", err)
	}
	log.Add(c)
	return nil
}

func (recordingDecoder) Finish(*Log) ([]string, error) { return nil, nil }
