// Package cli is what Parley adds to the kong parser. It knows how flags are written, and not what they mean.
//
// New (parser.go) builds a parser that decodes numbers and durations (numbers.go) and lists of values (list.go).
// optional.go tells a flag that was given from one that was left out.
// When parsing fails, Explain (hints.go) adds a hint to the error and removes secrets from it (secrets.go).
// help.go has the short and the full help, and completion.go answers the shell scripts in completion/.
package cli
