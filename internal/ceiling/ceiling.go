// Package ceiling holds the upper limits on synthetic turns, tokens and think times.
// The library clamps to them, and the command refuses more.
package ceiling

// These lie far above real use. They keep wild draws from overflowing, and within what a file may hold.
const (
	Turns     = 1e6
	SubAgents = 1e4 // of one turn
	Tokens    = 1e8
	ThinkMs   = 1e12
)
