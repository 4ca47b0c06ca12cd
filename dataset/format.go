package dataset

import (
	"fmt"
	"slices"
	"strings"

	"example.com/parley/dataset/internal/rows"
)

// reader turns the records of one format into the rows of a table.
type reader interface {
	// read takes the next record. The caller adds the file and line to an error.
	read(rows.Record) error
	// finish follows the last record. It may return a rows.LineError.
	finish() (notes []string, err error)
}

// format is a kind of file that Parley can read.
type format struct {
	name      string
	about     string // a few words that tell a user what the file was taken for
	matches   func(first rows.Record) bool
	newReader func(t *table, o Options) reader
}

// formats lists every format. To add one, write format_NAME.go and put a line here.
// They are tried in order: the first that matches a file's first record wins.
// Native rows may hold any key, so that format comes last.
var formats = slices.Concat(logFormats(), []format{
	{"requests", "a line for each request", matchesRequests, newRequestsReader},
	{"bailian", "Bailian trace: whole prompts, chained by parent_chat_id", matchesBailian, newBailianReader},
	{"weka", "WEKA coding-agent trace: whole prompts, a session for each agent", matchesWEKA, newWEKAReader},
	{"azure", "Azure trace: single requests with dates", matchesAzure, newAzureReader},
	{"burstgpt", "BurstGPT trace: whole prompts, times in seconds", matchesBurstGPT, newBurstGPTReader},
	{"mooncake", "Mooncake trace: whole prompts from hash_ids", matchesMooncake, newMooncakeReader},
	{"dag_jsonl", "AIPerf sessions that spawn and fork others", matchesDAG, newDAGReader},
	{"multi_turn", "AIPerf sessions, one a row", matchesMultiTurn, newMultiTurnReader},
	{"table", "rows with column names of their own", matchesTable, newTableReader},
	{"mooncake_trace", "AIPerf turns, one a row", matchesMooncakeTrace, newMooncakeTraceReader},
	{"openai_batch", "OpenAI Batch API requests", matchesBatch, newBatchReader},
	{"openai_messages", "conversations as OpenAI messages", matchesMessages, newMessagesReader},
	{"sharegpt", "ShareGPT conversations", matchesShareGPT, newShareGPTReader},
	{"mtbench", "MT-Bench questions", matchesMTBench, newMTBenchReader},
	{"flat_messages", "conversations, one message a row", matchesFlatMessages, newFlatMessagesReader},
	{"native", "one turn a row", matchesNative, newNativeReader},
})

// Formats returns the names that Options.Format accepts.
func Formats() []string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.name
	}
	return names
}

func formatNamed(name string) (*format, error) {
	for i := range formats {
		if formats[i].name == name {
			return &formats[i], nil
		}
	}
	return nil, fmt.Errorf("--input-format %q is unknown; use one of %s", name, strings.Join(Formats(), ", "))
}

// guessFormat returns the format that r looks like, or nil.
func guessFormat(r rows.Record) *format {
	for i := range formats {
		if formats[i].matches(r) {
			return &formats[i]
		}
	}
	return nil
}

// allows reports whether a file of format f may hold r, which by itself looks like other.
// The formats with one turn a row differ in how a whole file is meant, not in each row.
func (f *format) allows(other *format, r rows.Record) bool {
	if other.name == "table" { // f's own reader says what is wrong, if anything is
		return true
	}
	inSession := r.HasValue("session_id")
	switch f.name {
	case "native":
		return other.name == "mooncake_trace" || other.name == "flat_messages"
	case "claude_code", "codex":
		return isTranscriptRow(r) && !other.isTranscript()
	case "dag_jsonl":
		return other.name == "multi_turn"
	case "flat_messages":
		return isMessageRow(r)
	case "mooncake_trace":
		return other.name == "native" || other.name == "flat_messages" || other.name == "mooncake" || other.name == "openai_messages" && inSession
	case "mooncake":
		return (other.name == "native" || other.name == "mooncake_trace") && !inSession
	}
	return false
}
