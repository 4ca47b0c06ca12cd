// Package report saves a run in a folder, and works out its summary and findings from the records alone.
// Its subpackages terminal, html and markdown show a [Summary] to people.
//
// [Create] starts a run folder, and [Writer] appends records to it (writer.go, run.go, server.go).
// [Summarize] and [Merge] read folders back (summary.go, read.go, merge.go, shards.go) and feed a [Collector],
// which also takes records from memory.
//
// The Collector (collector.go) reduces each record to a small row (row.go), and then works out every figure from the rows:
//   - metric.go defines the metrics, stat.go their percentiles, and window.go the throughputs;
//   - turns.go, breakdown.go, steady.go and sessions.go give them by turn, by URL and model, in the steady state and by session;
//   - tasks.go adds the figures of whole tasks;
//   - goodput.go, cache.go and inflight.go add goodput, cache hits and the requests in flight.
//
// findings.go lists the rules that warn of a misleading result. They read the Summary and the totals in evidence.go.
// The longer rules are in findings_*.go, and those about shards are in shards.go.
package report
