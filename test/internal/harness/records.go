package harness

import (
	"fmt"
	"time"
)

// These types mirror the run folder's files. They are not Parley's own, so that a renamed field fails a suite.

// A Turn is a line of turns.jsonl.
type Turn struct {
	SessionID    string                         `json:"session_id"`
	Resumed      bool                           `json:"resumed"`
	Warmup       bool                           `json:"warmup"`
	Session      int                            `json:"session"`
	Turn         int                            `json:"turn"`
	Status       string                         `json:"status"`
	SentAt       time.Time                      `json:"sent_at"`
	DelayMS      float64                        `json:"delay_ms"`
	IdleMS       float64                        `json:"idle_ms"`
	EndMS        float64                        `json:"end_ms"`
	TTFTMS       float64                        `json:"ttft_ms"`
	LatencyMS    float64                        `json:"latency_ms"`
	PromptTokens int                            `json:"prompt_tokens"`
	OutputTokens int                            `json:"output_tokens"`
	CachedTokens int                            `json:"cached_tokens"`
	TokenSource  string                         `json:"token_source"`
	FinishReason string                         `json:"finish_reason"`
	Truncated    bool                           `json:"truncated"`
	Error        struct{ Kind, Message string } `json:"error"`
}

func (u Turn) String() string { return fmt.Sprintf("session %d, turn %d", u.Session, u.Turn) }

// A Text is a line of text.jsonl.
type Text struct {
	Session, Turn int
	Messages      []Message
	Reply         string
}

// A Message is one message of a chat.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// A Summary is the content of summary.json.
type Summary struct {
	Complete bool
	Sessions int
	Counts   Counts
	Metrics  map[string]Metric
	Findings []Finding
}

// Counts are numbers of turns.
type Counts struct{ Planned, OK, Failed int }

// A Metric holds the statistics of one metric.
type Metric struct {
	Count                        int
	Avg, Min, P50, P90, P99, Max float64
}

// A Finding is a warning about a run.
type Finding struct{ Code string }
