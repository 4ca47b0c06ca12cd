package dataset

import (
	"encoding/json"
	"time"
)

// Source is an ordered set of sessions. At is pure and safe for concurrent use.
// It may build the session on demand; the caller must not change what it returns.
type Source interface {
	Len() int
	At(i int) Session
}

// Sessions is a Source held in memory.
type Sessions []Session

// Len returns the number of sessions.
func (s Sessions) Len() int { return len(s) }

// At returns session i.
func (s Sessions) At(i int) Session { return s[i] }

// Session is one conversation. Together with the sessions that it spawns, to any depth, it is a task.
type Session struct {
	ID    string
	Turns []Turn
	// Played is how many turns came before Turns[0], in a session that starts part-way.
	// Their history is in its Input. No file holds such a session.
	Played int
	// Fork makes a spawned session begin with its parent's history as it stood at the spawn, live replies included.
	Fork bool
}

// Turn is one request of a session.
type Turn struct {
	Input  []Message       // only what this turn adds: system, user, tool results
	Reset  bool            // drop the history first: Input is the whole prompt
	Reply  *Message        // if set, enters the history in place of the live reply
	Output int             // tokens to ask for; 0 is no limit
	Cap    bool            // Output is a ceiling, never forced
	Think  *time.Duration  // wait before this turn, unscaled
	At     *time.Duration  // earliest send, from the start of the trace
	Extra  json.RawMessage // an object of body fields, such as tools

	// Spawn holds the sessions that start when this turn's reply ends, each after its first turn's Think.
	Spawn []Session
	// Await names sessions that earlier turns of this session spawned. Think counts from the end of the last of
	// them, or of the turn before, whichever is later. If one of them fails, this turn and the rest are skipped.
	Await []string
}

// Message is one chat message. Its content is its parts, joined by single spaces.
type Message struct {
	Role  string
	Parts []Part
	Extra json.RawMessage // an object of further fields, such as tool_calls

	Pictures []Picture // sent after the text; only a user's message may have them
}

// Picture is an image: Data as it stands or, if that is empty, a recipe for made-up pixels.
type Picture struct {
	Format        string // "png" or "jpeg"
	Width, Height int    // of a recipe, in pixels
	Key           uint64 // picks a recipe's pixels; 0 gives pixels that belong to this place in this session alone
	Data          string // the bytes of an image file, in base64
}

// Part is a piece of a message: Text as it stands or, if that is empty, a recipe for
// Tokens tokens of made-up words. The zero Part is a recipe whose length is still to be drawn.
type Part struct {
	Text   string
	Tokens int
	// Key picks a recipe's words. Equal keys give equal words, a shorter recipe being the start
	// of a longer one. Key 0 gives words that belong to this place in this session alone.
	Key uint64
}
