package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
)

func parse(t *testing.T, args ...string) (Config, error) {
	t.Helper()
	var c Config
	parser, err := kong.New(&c)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := parser.Parse(args); err != nil {
		t.Fatal(err)
	}
	return c, c.Check()
}

func TestDefaultMatchesTheFlags(t *testing.T) {
	want := Config{
		Model:           "simulated",
		BaseLatency:     20 * time.Millisecond,
		PrefillPerToken: 50 * time.Microsecond,
		DecodePerToken:  10 * time.Millisecond,
		BatchSlowdown:   0.01,
		MaxBatch:        256,
		CacheTokens:     400_000,
		BlockSize:       16,
		ContextWindow:   131_072,
		ReplyTokens:     100,
		TokensPerChunk:  1,
	}
	if got, err := parse(t); err != nil || got != want || Default() != want {
		t.Errorf("flags give %+v (%v) and Default %+v, want %+v", got, err, Default(), want)
	}
}

func TestCheckNamesTheFlag(t *testing.T) {
	for arg := range strings.FieldsSeq(`--model= --base-latency=-1s --prefill-per-token=-1s --decode-per-token=2h
		--batch-slowdown=NaN --max-batch=0 --cache-tokens=-1 --block-size=0 --context-window=0
		--reply-tokens=0 --tokens-per-chunk=0 --jitter=1.5`) {
		flag, _, _ := strings.Cut(arg, "=")
		if _, err := parse(t, arg); err == nil || !strings.HasPrefix(err.Error(), flag+" ") {
			t.Errorf("%s: got %v", arg, err)
		}
	}
}
