package sim

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/alecthomas/kong"
)

// Config holds the simulator's parameters. Its tags make each field a kong flag.
type Config struct {
	Model           string        `name:"model" default:"simulated" help:"Model name to list. A request may name any model."`
	BaseLatency     time.Duration `name:"base-latency" default:"20ms" help:"Time that each request takes before it reaches the queue, with a unit (20ms)."`
	PrefillPerToken time.Duration `name:"prefill-per-token" default:"50us" help:"Device time for each uncached prompt token, with a unit (50us)."`
	DecodePerToken  time.Duration `name:"decode-per-token" default:"10ms" help:"Time between the tokens of a request that runs alone, with a unit (10ms)."`
	BatchSlowdown   float64       `name:"batch-slowdown" default:"0.01" help:"Fraction of the decode time that each other running request adds."`
	MaxBatch        int           `name:"max-batch" default:"256" help:"Requests that run at once; the rest queue."`
	CacheTokens     int           `name:"cache-tokens" default:"400000" help:"Size of the prefix cache in tokens; 0 turns it off."`
	BlockSize       int           `name:"block-size" default:"16" help:"Tokens in a cache block. Hits come in whole blocks."`
	ContextWindow   int           `name:"context-window" default:"131072" help:"Most tokens in a prompt and its reply together."`
	ReplyTokens     int           `name:"reply-tokens" default:"100" help:"Tokens in a reply when the request sets no limit."`
	TokensPerChunk  int           `name:"tokens-per-chunk" default:"1" help:"Tokens in each streamed chunk."`
	Jitter          float64       `name:"jitter" default:"0" help:"Vary each time at random by up to this fraction (0 to 1)."`
	Seed            int64         `name:"seed" default:"0" help:"Seed of the replies' words and of the jitter."`
}

// Default returns the flags' defaults, which resemble an 8B model on one GPU.
func Default() (c Config) {
	_ = kong.ApplyDefaults(&c) // It fails only on a bad tag, which a test would show.
	return c
}

// Check reports the first parameter that is out of range. The message starts with its flag.
func (c Config) Check() error {
	if c.Model == "" {
		return errors.New("--model is empty: give a name")
	}
	// The upper bounds keep sums of durations from overflowing, and allocations sane.
	const maxTokens = 1_000_000_000
	return cmp.Or(
		within("base-latency", c.BaseLatency, 0, time.Hour),
		within("prefill-per-token", c.PrefillPerToken, 0, time.Minute),
		within("decode-per-token", c.DecodePerToken, 0, time.Minute),
		within("batch-slowdown", c.BatchSlowdown, 0, 100),
		within("max-batch", c.MaxBatch, 1, 100_000),
		within("cache-tokens", c.CacheTokens, 0, maxTokens),
		within("block-size", c.BlockSize, 1, maxTokens),
		within("context-window", c.ContextWindow, 1, maxTokens),
		within("reply-tokens", c.ReplyTokens, 1, maxTokens),
		within("tokens-per-chunk", c.TokensPerChunk, 1, maxTokens),
		within("jitter", c.Jitter, 0, 1),
	)
}

func within[T cmp.Ordered](flag string, value, low, high T) error {
	if value >= low && value <= high { // false for NaN
		return nil
	}
	return fmt.Errorf("--%s is %v: give a value from %v to %v", flag, value, low, high)
}
