package plan

import (
	"context"
	"errors"
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/dataset"
	"example.com/parley/internal/sim"
	"example.com/parley/internal/tokens"
	"example.com/parley/session"
)

// files are the datasets that the tests name.
var files = map[string]string{
	"trace": `{"session_id": "a", "timestamp": 0, "input_length": 5, "output_length": 2}
{"session_id": "a", "timestamp": 3000, "input_length": 5, "output_length": 2}
{"session_id": "b", "timestamp": 1000, "input_length": 5, "output_length": 2}`,
	"full": `{"input_length": 5, "output_length": 2}`,
}

// testEnv touches no file, variable or socket, and collects the notes.
func testEnv(t *testing.T) (Env, *strings.Builder) {
	notes := new(strings.Builder)
	return Env{
		Context: t.Context(), Salt: "fresh", Log: io.Discard,
		Note:   func(lines ...string) { notes.WriteString(strings.Join(lines, "\n") + "\n") },
		Getenv: func(name string) string { return map[string]string{"OPENAI_API_KEY": "from-env"}[name] },
		OpenDataset: func(path string, options dataset.Options) (*dataset.File, error) {
			options.Stdin = strings.NewReader(files[path])
			return dataset.Open("-", options)
		},
		LoadTokenizer:  func(context.Context, string, string) (*tokens.Tokenizer, error) { return nil, errors.New("not found") },
		StartSimulator: func(sim.Config) (string, error) { return "http://simulator.invalid", nil },
	}, notes
}

// specOf returns a spec with its defaults, and then each name=value of flags.
func specOf[T any, P interface {
	*T
	Flags
}](t *testing.T, flags string) T {
	t.Helper()
	var spec T
	for _, flag := range flagsOf(P(&spec)) {
		if err := flag.Reset(); err != nil {
			t.Fatal(err)
		}
	}
	for flag := range strings.FieldsSeq(flags) {
		name, value, _ := strings.Cut(flag, "=")
		if err := Set(P(&spec), name, value); err != nil {
			t.Fatal(err)
		}
	}
	return spec
}

func wantRefusal(t *testing.T, flags string, err error, pattern string) {
	t.Helper()
	if !IsInputError(err) || !regexp.MustCompile(pattern).MatchString(err.Error()) {
		t.Errorf("%s: got %v, want an input error that matches %q", flags, err, pattern)
	}
}

func TestLoadAndSessions(t *testing.T) {
	for _, c := range []struct {
		flags    string
		load     session.Load // but for Speedup and DelayRatio
		sessions int
	}{
		{"", session.Load{Concurrency: 1}, 10},
		{"session-concurrency=8", session.Load{Concurrency: 8}, 16},
		{"session-concurrency=2 concurrency=9", session.Load{Concurrency: 2}, 10},
		{"session-rate=3 num-sessions=7", session.Load{Rate: 3}, 7},
		{"request-rate=3 request-count=25", session.Load{Rate: 3, Even: true}, 25},
		{"measurement-interval=2000 warmup-duration=1s", session.Load{Concurrency: 1, Warmup: time.Second, Duration: 7 * time.Second}, endless},
		{"preset=chat", session.Load{Concurrency: 1, MaxDelay: 10 * time.Minute}, 10},
		{"input-file=trace", session.Load{}, 2},
		{"input-file=trace no-fixed-schedule=true num-sessions=5", session.Load{Concurrency: 1}, 5},
	} {
		env, _ := testEnv(t)
		cfg, err := specOf[Profile](t, c.flags).Plan(env)
		if err != nil {
			t.Fatalf("%s: %v", c.flags, err)
		}
		c.load.Speedup, c.load.DelayRatio = 1, new(1.0)
		if !reflect.DeepEqual(cfg.Load, c.load) || cfg.Source.Len() != c.sessions {
			t.Errorf("%s: got %+v and %d sessions, want %+v and %d", c.flags, cfg.Load, cfg.Source.Len(), c.load, c.sessions)
		}
	}
}

func TestTarget(t *testing.T) {
	for flags, want := range map[string][2]string{
		"":                  {"localhost:8000", "from-env"},
		"url=a api-key=own": {"a", "own"},
		"url=a api-key=":    {"a", ""},
		"simulate=true":     {"http://simulator.invalid", ""},
	} {
		env, _ := testEnv(t)
		cfg, err := specOf[Profile](t, flags).Plan(env)
		if err != nil {
			t.Fatalf("%s: %v", flags, err)
		}
		if got := [2]string{cfg.Endpoint.URLs[0], cfg.Endpoint.APIKey}; got != want {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
}

func TestConflicts(t *testing.T) {
	for flags, want := range map[string]string{
		"input-file=trace speedup=2 session-rate=1": "--speedup.*--session-rate",
		"speedup=2":                             "--speedup.*--input-file",
		"speedup=1":                             "--speedup.*--input-file",
		"duration=1s warmup-duration=1s":        "--warmup-duration.*--duration",
		"session-rate=1 ramp-up=1s":             "--ramp-up.*--session-concurrency",
		"session-rate=1 request-rate=1":         "each set the arrivals",
		"session-concurrency=0":                 "must be above 0",
		"fixed-schedule=true":                   "needs an --input-file with timestamps",
		"url=a simulate=true":                   "--simulate and --url",
		"sim-max-batch=3":                       "needs --simulate",
		"service-kind=triton":                   "is not supported",
		"shard=2/2":                             "count from 0 to 1",
		"spawn-probability=5":                   "from 0 to 1",
		"spawn-probability=1 sub-agents-mean=0": "at least 1",
		"spawn-probability=1 sub-agents-mean=5000 sub-agent-turns-mean=5000": "about 25000000 turns",
		"preset=chit":                "chat, rag, agent or agent-team",
		"goodput=tpot:5":             "one of these names: time_to_first_token",
		"goodput=request_latency:-1": "0 or more",
		"no-streaming=true goodput=inter_token_latency:5": "no inter_token_latency with --no-streaming",
		"no-streaming=true goodput=user_wait:1":           "there is no user_wait with --no-streaming",
	} {
		env, _ := testEnv(t)
		_, err := specOf[Profile](t, flags).Plan(env)
		wantRefusal(t, flags, err, want)
	}
}

func TestNotes(t *testing.T) {
	for flags, want := range map[string]string{
		"":                                     "^$",
		"session-concurrency=2 concurrency=9":  "--concurrency has no effect",
		"session-concurrency=4 num-sessions=3": "fills only 3 of the 4 slots",
		"session-delay-ratio=2":                "the workload has no delays",
		"input-file=full isl=9 osl=3":          "input-tokens-mean has no effect.*\n--output-tokens-mean has no effect",
		"tokenizer=x":                          "not found. Going on with the embedded tokenizer",
	} {
		env, notes := testEnv(t)
		if _, err := specOf[Profile](t, flags).Plan(env); err != nil || !regexp.MustCompile(want).MatchString(notes.String()) {
			t.Errorf("%s: got %q and %v, want a match of %q", flags, notes, err, want)
		}
	}
}

func TestSavedCommand(t *testing.T) {
	for flags, want := range map[string]string{
		"osl=5 salt=x api-key=k no-streaming=true": "--api-key=REDACTED --streaming=false --output-tokens-mean=5",
		"input-file=trace block-size=16":           "--input-file=trace --block-size=16",
		"input-file=trace fixed-schedule=off":      "--fixed-schedule=false --input-file=trace",
	} {
		env, _ := testEnv(t)
		cfg, err := specOf[Profile](t, flags).Plan(env)
		if got := strings.Join(cfg.About.Command, " "); err != nil || got != "parley profile "+want {
			t.Errorf("%s: got %q and %v, want %q", flags, got, err, want)
		}
	}
}

func TestPlanLeavesTheSpec(t *testing.T) {
	const flags = "preset=chat extra-inputs=stream:false shard=0/2"
	env, _ := testEnv(t)
	spec := specOf[Profile](t, flags)
	cfg, err := spec.Plan(env)
	if err != nil || !reflect.DeepEqual(spec, specOf[Profile](t, flags)) {
		t.Errorf("got %v, and the spec %+v", err, spec)
	}
	if !strings.Contains(string(cfg.About.Settings), `"streaming":false`) {
		t.Errorf("the settings lack the derived value: %s", cfg.About.Settings)
	}
}

func TestSet(t *testing.T) {
	base := specOf[Profile](t, "header=a:1 header=b:1 header=c:1")
	one, two := base, base
	if err := errors.Join(Set(&one, "header", "d:1"), Set(&two, "header", "d:2"), Set(&one, "isl", "550")); err != nil {
		t.Fatal(err)
	}
	if one.Server.Header[3] != "d:1" || two.Server.Header[3] != "d:2" {
		t.Errorf("the copies share a list: %q and %q", one.Server.Header, two.Server.Header)
	}
	got := [2]cli.Optional[float64]{one.Workload.Synth.InputMean, two.Workload.Synth.InputMean}
	if want := [2]cli.Optional[float64]{{Value: 550, Given: true}, {Value: 550}}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	for flag, want := range map[string]string{"isl": "not a number", "timestamps": `one of "all","first"`, "nope": "unknown flag"} {
		wantRefusal(t, flag, Set(&base, flag, "x"), want)
	}
}
