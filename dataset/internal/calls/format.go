// Package calls turns logs of requests into sessions. Each format only decodes its records to calls, and one
// inference serves them all:
//
//	rows.Record → a Decoder → calllog.Call → Log → Session
//
// format.go lists the formats, and each has a file of its own. log.go keeps the calls, group.go finds their sessions,
// lengths.go and template.go make up the text that a log lacks, and sessions.go cuts each session into turns.
package calls

import (
	"time"

	"example.com/parley/dataset/internal/rows"
)

// Decoder turns the records of one log, which may be many files, into calls.
type Decoder interface {
	// Decode takes the next record, and adds to log the calls that it completes.
	// The caller adds the file and line to an error.
	Decode(r rows.Record, log *Log) error
	// Finish follows the last record, and adds the calls that were held back. It may return a rows.LineError.
	Finish(log *Log) (notes []string, err error)
}

// Format is a kind of log.
type Format struct {
	Name    string
	About   string // a few words that tell a user what the file was taken for
	Matches func(first rows.Record) bool
	New     func() Decoder
}

// Formats lists every kind of log. The first that matches a file's first record wins.
var Formats = []Format{
	{"recording", "calls that parley record logged", matchesRecording, newRecordingDecoder},
	{"claude_code", "Claude Code transcripts", matchesClaudeCode, newClaudeDecoder},
	{"codex", "Codex rollouts", matchesCodex, newCodexDecoder},
	{"tracelab", "TraceLab rounds: a coding agent's calls", matchesTraceLab, newTraceLabDecoder},
	{"otel", "OpenTelemetry spans of requests", matchesOTel, newOTelDecoder},
	{"langfuse", "Langfuse traces", matchesLangfuse, newLangfuseDecoder},
	{"litellm", "LiteLLM log", matchesLiteLLM, newLiteLLMDecoder},
}

// Time reads a date, or a Unix time in any unit from seconds to nanoseconds.
func Time(v rows.Value, what string) (time.Time, error) {
	stamp, isDate, err := v.Timestamp(what)
	unit, isUnix := rows.UnixUnit(stamp.Whole)
	switch {
	case err != nil:
		return time.Time{}, err
	case isDate:
		unit = rows.Seconds
	case !isUnix:
		return time.Time{}, v.Errorf("%s is %v, which is neither a date nor a Unix time; write a date such as %s", what, v, rows.ExampleDate)
	}
	return time.Unix(0, int64(stamp.In(unit))), nil
}
