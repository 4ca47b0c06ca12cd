// Package html writes the report of a run as one HTML page that needs no other file.
//
// html.go lists the page's sections. detail.go reads the records once and keeps bounded samples (sample.go) for
// turns.go, time.go, timeline.go and failures.go, which each build a section, as do cache.go and server.go.
package html
