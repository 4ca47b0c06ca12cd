// Package scrape samples servers' own Prometheus metrics during a run. Its failures are warnings, and never delay the run.
//
// Targets (target.go) finds the pages to read, and Start (scrape.go) polls them. parse.go picks the known gauges
// out of a page, and gauges.go turns each server's gauges into queue depth, running requests and KV cache use.
package scrape
