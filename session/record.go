package session

import (
	"encoding/json"
	"time"
)

// Status is how a planned turn ended.
type Status string

// The statuses of a Record.
const (
	OK        Status = "ok"
	Failed    Status = "failed"
	Cancelled Status = "cancelled" // in flight when the run was stopped
	Skipped   Status = "skipped"   // never sent, because its session ended early
)

// Kind classifies a Failure. Later versions may add kinds.
type Kind string

// The kinds of Failure.
const (
	KindConnect         Kind = "connect"
	KindTimeout         Kind = "timeout"
	KindHTTP            Kind = "http"
	KindRateLimited     Kind = "rate_limited"
	KindContextOverflow Kind = "context_overflow"
	KindStreamCut       Kind = "stream_cut"
	KindServerError     Kind = "server_error"
	KindBadResponse     Kind = "bad_response"
)

// Failure says why a turn got no whole reply.
type Failure struct {
	Kind       Kind   `json:"kind"`
	Message    string `json:"message"`
	HTTPStatus int    `json:"http_status,omitempty"`
}

// The values of Result.TokenSource.
const (
	CountedByServer    = "server"
	CountedByTokenizer = "tokenizer"
)

// Result is what a Conversation measured of one turn. Times are in milliseconds,
// and nil stands for unknown. docs/reference/metrics.md defines each field.
type Result struct {
	Sent  time.Time `json:"-"` // the write of the request, or the attempt if nothing was written
	Ended time.Time `json:"-"` // the end of the reply, or the failure

	RequestID  string   `json:"request_id,omitempty"`
	ResponseID string   `json:"response_id,omitempty"`
	URL        string   `json:"url,omitempty"`
	Model      string   `json:"model,omitempty"`
	Error      *Failure `json:"error,omitempty"`

	ConnectMS     *float64 `json:"connect_ms,omitempty"`
	ReadLagMS     *float64 `json:"read_lag_ms,omitempty"`
	TTFTMS        *float64 `json:"ttft_ms,omitempty"`
	LatencyMS     *float64 `json:"latency_ms,omitempty"`
	EndMS         *float64 `json:"end_ms,omitempty"`
	SecondTokenMS *float64 `json:"second_token_ms,omitempty"`
	MaxGapMS      *float64 `json:"max_gap_ms,omitempty"`
	ITLMS         *float64 `json:"itl_ms,omitempty"`
	TextlessMS    *float64 `json:"textless_ms,omitempty"` // after the last token chunk, spent on counted tokens with no text

	NewTokens       *int   `json:"new_tokens,omitempty"`
	PromptTokens    *int   `json:"prompt_tokens,omitempty"`
	MaxTokens       *int   `json:"max_tokens,omitempty"`
	OutputTokens    *int   `json:"output_tokens,omitempty"`
	ReasoningTokens *int   `json:"reasoning_tokens,omitempty"`
	CachedTokens    *int   `json:"cached_tokens,omitempty"`
	ReusableTokens  *int   `json:"reusable_tokens,omitempty"`
	Chunks          *int   `json:"chunks,omitempty"`
	FinishReason    string `json:"finish_reason,omitempty"`
	TokenSource     string `json:"token_source,omitempty"`

	// MissingAnswers counts the replies in the prompt's history that were all reasoning, and so left no answer.
	MissingAnswers int `json:"missing_answers,omitempty"`

	Resent    bool `json:"resent,omitempty"`    // a reused connection closed before any answer; the lost time is in ConnectMS
	Capped    bool `json:"capped,omitempty"`    // MaxTokens was a ceiling, so a shorter reply is expected
	Truncated bool `json:"truncated,omitempty"` // the server counted far fewer prompt tokens than were sent

	// PicturesUncounted is set if the prompt has pictures and the server did not count it, so that PromptTokens leaves them out.
	PicturesUncounted bool `json:"pictures_uncounted,omitempty"`

	// StampsMerged is set if a late read would have put the times off: a token chunk shared its read
	// with the one before, or the clock is not the kernel's.
	StampsMerged bool `json:"stamps_merged,omitempty"`

	// Buffered is set if the reply came in bursts that a late read does not explain, as it does through a
	// buffering proxy. TTFT and the pauses then describe the bursts and not the server, and ITL is unknown.
	Buffered bool `json:"buffered,omitempty"`

	Text *Text `json:"-"` // set only if the Endpoint was asked to keep text
}

// Text is what one turn added to its conversation.
type Text struct {
	Messages json.RawMessage `json:"messages"` // the array of new messages, as sent
	Reply    string          `json:"reply"`
}

// Record is one planned turn: a line of turns.jsonl.
type Record struct {
	Session   int    `json:"session"` // its task's place in the Source, from 0
	SessionID string `json:"session_id"`
	Turn      int    `json:"turn"` // from 1
	Status    Status `json:"status"`
	Warmup    bool   `json:"warmup"`
	SentAt    string `json:"sent_at,omitempty"` // in TimeLayout

	ParentID   string `json:"parent_id,omitempty"`   // the session that spawned this one
	ParentTurn int    `json:"parent_turn,omitempty"` // the turn of it that did; set for every child
	AwaitedID  string `json:"awaited_id,omitempty"`  // the child from whose end this turn's think time counted
	TaskTurns  int    `json:"task_turns,omitempty"`  // on a task's first Record, how many turns the whole task has

	DelayMS *float64 `json:"delay_ms,omitempty"`
	IdleMS  *float64 `json:"idle_ms,omitempty"`
	WaitMS  *float64 `json:"wait_ms,omitempty"`
	LagMS   *float64 `json:"lag_ms,omitempty"`

	Resumed     bool `json:"resumed,omitempty"`      // the first request of a session that starts part-way
	DelayCapped bool `json:"delay_capped,omitempty"` // the think time reached Load.MaxDelay

	Result
}

// TimeLayout is the form of Record.SentAt: RFC 3339, in UTC, with microseconds.
const TimeLayout = "2006-01-02T15:04:05.000000Z07:00"
