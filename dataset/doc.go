// Package dataset defines sessions and their turns, and reads and writes them as files.
//
// [Open] reads a file in any of the [Formats], and [Write] writes any [Source] in the native one.
//
// # How the package is laid out
//
// A file passes through three steps:
//
//	bytes → rows.Record (internal/rows) → a format's reader → table → Session
//
// load.go drives them. It picks the format from the list in format.go, and unrecognized.go explains a file that
// fits none. Each format is a file, format_NAME.go, with a function that recognizes a record and a reader that adds
// rows to the table. The readers share these parts:
//
//   - table*.go holds each turn as a compact row, and builds a Session on demand.
//   - columns.go finds what a table's columns mean, for format_table.go.
//   - trace.go reads logs of lengths, in which each request is a whole prompt.
//   - format_log.go adds the sessions that internal/calls infers from a log of requests.
//   - chat*.go reads recorded messages, and cuts a conversation into turns.
//   - native_*.go holds the keys and delays of rows that are one turn each, Parley's or AIPerf's.
//   - links.go checks the links between sessions, and links_timed.go infers them from recorded times.
//   - timestamp.go chooses the unit of a file's times, and blocks.go reads hash_ids.
//
// write*.go is the way back, from sessions to native JSONL.
package dataset
