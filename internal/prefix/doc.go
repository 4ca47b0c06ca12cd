// Package prefix works out how much of a prompt a perfect prefix cache could serve.
// Messages are split into [Pieces] (pieces.go), which are hashed into a [Path] and looked up in an [Index] (prefix.go).
package prefix
