// Package probe measures a live server with requests of its own choosing, so that package fit can make its profile.
//
// [Run] (probe.go) takes the steps in order, each within a share of the time and of the tokens: costs.go times single
// requests and mixed traffic, limits.go fills the batch and the KV memory, and cache.go overflows the prefix cache.
// send.go sends every request and keeps to the budget, and server.go is the way to a server over HTTP.
package probe
