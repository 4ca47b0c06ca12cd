// Package calllog describes one logged request to a model. The recorder writes calls, a line of JSON each,
// and the readers of every other log decode theirs to the same type.
package calllog

import (
	"encoding/json"
	"time"
)

// Call is one request and its reply. A zero field is one that the log does not give.
type Call struct {
	ID       string `json:"id,omitempty"`       // the same for every copy of one call
	Previous string `json:"previous,omitempty"` // the ID of the call whose history the server held for this one

	// Session and Agent are ids that the client gave. Agent is empty for a session's root.
	Session string `json:"session,omitempty"`
	Agent   string `json:"agent,omitempty"`
	Parent  string `json:"parent,omitempty"` // the Agent that started this one; empty for the root
	Traced  bool   `json:"traced,omitempty"` // Session is a trace id, which names a session only if another call has it too

	Start      time.Time `json:"start,omitzero"`
	FirstToken time.Time `json:"first_token,omitzero"`
	End        time.Time `json:"end,omitzero"`
	ITLMS      *float64  `json:"-"` // for the recorder's live metrics; no log keeps it

	Model        string `json:"model,omitempty"`
	PromptTokens int    `json:"prompt_tokens,omitempty"` // the whole prompt, cached tokens included
	CachedTokens *int   `json:"cached_tokens,omitempty"`
	OutputTokens int    `json:"output_tokens,omitempty"` // reasoning included
	Estimated    bool   `json:"estimated,omitempty"`     // the counts are a tokenizer's, not the server's
	Failed       bool   `json:"failed,omitempty"`        // it got no whole reply from a model

	// Prompt holds every message of the request, with tool definitions and system prompt first. It is nil
	// if the log has only some of them.
	Prompt []Message `json:"prompt,omitempty"`
	Reply  *Message  `json:"reply,omitempty"`
}

// Message is a message of a prompt, or a reply. Within one log, equal messages have equal hashes,
// whichever API carried them, and so does a reply and its copy in the next prompt.
type Message struct {
	Role  string          `json:"role"` // "tools", "system", "user", "assistant" or "tool"
	Hash  string          `json:"hash"`
	Bytes int             `json:"bytes"`             // of the text that the model reads
	JSON  json.RawMessage `json:"message,omitempty"` // as chat completions has it, if the text is kept
}
