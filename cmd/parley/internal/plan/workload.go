package plan

import (
	"cmp"
	"math"
	"strings"
	"time"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/dataset"
	"example.com/parley/internal/workload"
	"example.com/parley/synth"
)

// workloadFlags say which sessions are played.
type workloadFlags struct {
	InputFile    cli.Optional[string] `placeholder:"FILE" help:"Sessions to replay: a file, a folder of traces, or - for standard input. The prefix payload: is optional. Default: synthetic sessions."`
	File         FileFlags            `embed:""`
	Entries      int                  `name:"num-dataset-entries" aliases:"num-prompts" placeholder:"N" help:"Draw only this many synthetic prompts and send them again and again, so that a cache can serve them. Default: each is new."`
	ExactRepeats bool                 `help:"When a file starts over, send the same text again, with no marker to keep it from the cache."`
	Salt         string               `placeholder:"TEXT" help:"Picks the made-up words. Default: fresh on each run, so that no run hits the last one's cache."`
	Synth        synthFlags           `embed:"" group:"Synthetic sessions, and what a file leaves unset"`
}

// sessions is a workload, with what the load depends on.
type sessions struct {
	source    dataset.Source
	sample    dataset.Source // set if source is endless
	warmup    dataset.Source // or nil
	pass      dataset.Source // one pass over the file, if there is one
	cycle     int            // the numbers of turns repeat after so many sessions; 0 if they never do
	multiTurn bool           // some task has a second turn
	timed     bool           // it follows the file's timestamps
	hasDelays bool
	seed      uint64
	maxDelay  time.Duration // of a preset
}

const (
	endless        = math.MaxInt32 // sessions
	sampleSessions = 1000
)

// genaiPool is GenAI-Perf's default of --num-dataset-entries.
const genaiPool = 100

func (f *workloadFlags) isPayload() bool { return strings.HasPrefix(f.InputFile.Value, "payload:") }

// sessions returns the workload. A bodyLimit above 0 is the output limit of --extra-inputs.
func (f *workloadFlags) sessions(p *planner, load *loadShape, countTokens func(string) int, bodyLimit float64) (s sessions, err error) {
	spec, err := f.Synth.spec(p, load.Concurrency.Value, load.MaxDelay)
	if err != nil {
		return s, err
	}
	if bodyLimit > 0 && spec.Output.Mean > 0 {
		if spec.Output.Mean != bodyLimit || spec.Output.Stddev > 0 {
			p.notef("The limit of %v output tokens in --extra-inputs replaces --output-tokens-mean.", bodyLimit)
		}
		spec.Output = synth.Dist{Mean: bodyLimit}
	}
	s = sessions{seed: spec.Seed, maxDelay: spec.MaxThink}
	forever := load.Duration > 0 && !f.Synth.NumSessions.Given && load.requests == 0
	if forever || load.requests > 0 {
		spec.Sessions = endless
	}
	if f.InputFile.Given && !strings.HasPrefix(f.InputFile.Value, "synthetic:") {
		err = f.fromFile(p, &s, spec, load, countTokens)
	} else {
		err = f.synthesize(p, &s, spec, load.warmupRequests)
	}
	if err != nil {
		return s, err
	}
	if load.requests > 0 {
		s.source = workload.FirstTurns(s.source, load.requests, s.cycle)
	}
	if !forever {
		s.sample = nil
	}
	if load.warmupRequests == 0 {
		s.warmup = nil
	}
	return s, nil
}

func (f *workloadFlags) synthesize(p *planner, s *sessions, spec synth.Spec, warmups int) error {
	if flag := p.firstGiven("input-format", "custom-dataset-type", "delay-position", "time-unit", "block-size", "history", "exact-repeats"); flag != "" {
		return usagef("%s needs --input-file", flag)
	}
	noteUnusedSynthFlags(p, spec)
	sets := 1 + strings.Count(f.InputFile.Value, ",") // synthetic:a,b is one data set for each name
	pool := min(f.Entries*sets, endless)
	if f.Synth.NumSessions.Given {
		p.noteUnused("each of --num-sessions is new", "num-dataset-entries")
		pool, spec.Sessions = 0, min(spec.Sessions*sets, endless)
	}
	draw := func(n int) dataset.Source {
		spec := spec
		spec.Sessions = cmp.Or(pool, n)
		return workload.Repeat(synth.New(spec), n, 0)
	}
	s.source, s.sample = draw(spec.Sessions), draw(min(spec.Sessions, sampleSessions))
	if s.cycle = pool; spec.Turns.Stddev == 0 && spec.SubAgents.Probability == 0 {
		s.cycle = 1
	}
	survey := measure(p, workload.NewSample(s.sample, 0))
	s.hasDelays, s.multiTurn = survey.Thinks, survey.Turns > survey.Sessions
	s.warmup = workload.Warmup(synth.New(spec), warmups)
	return nil
}

// notePool says when prompts repeat, or would have in GenAI-Perf: against a prefix cache that moves TTFT a lot.
func (f *workloadFlags) notePool(p *planner, s sessions) {
	switch n := s.source.Len(); {
	case f.Synth.NumSessions.Given || f.InputFile.Given:
	case f.Entries > 0 && n > f.Entries:
		p.notef("--num-dataset-entries: prompts repeat after %d, and a prefix cache can serve the repeats.", f.Entries)
	case f.Entries == 0 && n > genaiPool && p.firstGiven("request-count", "measurement-interval") != "":
		p.notef("Every prompt is new. To reuse a pool as GenAI-Perf does, add --num-dataset-entries %d.", genaiPool)
	}
}

func (f *workloadFlags) fromFile(p *planner, s *sessions, spec synth.Spec, load *loadShape, countTokens func(string) int) error {
	flags := f.File
	flags.AllTimestamps = load.Timestamps.Given && load.Timestamps.Value != firstTimestamps
	file, err := flags.Open(p.Env, f.InputFile.Value, countTokens)
	if err != nil {
		return err
	}
	if file.Logged != nil && !load.Timestamps.Given {
		load.Timestamps.Value = firstTimestamps
	}
	p.noteUnused("a file has its own prompts", "num-dataset-entries")
	period := s.useFile(p, file, spec, load)
	s.cycle = s.source.Len()
	s.sample, s.warmup = s.source, workload.Apart(workload.Warmup(s.source, load.warmupRequests))
	if spec.Sessions == endless || f.Synth.NumSessions.Given {
		loop := workload.Loop
		if f.ExactRepeats {
			loop = workload.Repeat
		}
		s.source = loop(s.source, spec.Sessions, period)
	}
	if !f.Synth.Prefixes.Given || f.isPayload() || s.multiTurn {
		p.noteUnused("a file has its own sessions", "num-prefix-prompts", "prefix-prompt-length", "prefix-role")
		return nil
	}
	// Last, so that a prefix is shared by all passes.
	for _, src := range []*dataset.Source{&s.source, &s.sample, &s.warmup} {
		*src = synth.WithPrefixes(*src, spec)
	}
	return nil
}

// useFile makes one pass over the file the source, and returns how long a pass takes on the file's own clock.
func (s *sessions) useFile(p *planner, file dataset.Source, spec synth.Spec, load *loadShape) (period time.Duration) {
	p.noteUnused("a file has its own sessions", append([]string{"session-turns-mean", "session-turns-stddev", "spawn-probability"}, subAgentSizeFlags...)...)
	own := measure(p, file)
	if !own.Drawn {
		p.noteUnused("the file gives every input", "synthetic-input-tokens-mean", "synthetic-input-tokens-stddev")
	}
	if !own.Unlimited {
		p.noteUnused("the file sets every output length", "output-tokens-mean", "output-tokens-stddev")
	}
	laterTurns := own.Turns - own.Sessions - own.SubAgents
	s.multiTurn = own.Turns > own.Sessions
	switch {
	case own.Timed || own.Delays > 0 && own.Delays >= laterTurns:
		s.maxDelay = 0 // a preset caps only what it draws
		p.noteUnused("the file has its own times", "session-turn-delay-mean", "session-turn-delay-stddev")
	case laterTurns == 0:
		p.noteUnused("no session has a second turn", "session-turn-delay-mean", "session-turn-delay-stddev")
	case own.Delays == 0:
		p.notef("The file has no delays, so think time comes from the flags: %.0f ms on average.", spec.Think.Mean)
	}
	s.source = synth.Fill(file, spec)
	if own.Timed {
		s.source, period = workload.SortByStart(s.source)
		if s.timed = !load.paced(); !s.timed {
			p.notef("%s replaces the file's timestamps; the gaps within a session become its think times.", pacingFlag(p))
			s.source = workload.DropTimestamps(s.source)
		} else if load.Timestamps.Value == firstTimestamps {
			s.source = workload.KeepFirstTimestamps(s.source)
		}
	}
	s.pass = s.source
	s.hasDelays = own.Thinks || s.multiTurn && measure(p, s.source).Thinks
	return period
}

func measure(p *planner, src dataset.Source) workload.Survey {
	return workload.Measure(p.Context, src, func(d time.Duration) time.Duration { return d })
}

// noteUnusedSynthFlags names the flags that need another to have any effect.
func noteUnusedSynthFlags(p *planner, spec synth.Spec) {
	if spec.Input.Mean == 0 && spec.Input.Stddev == 0 {
		p.Note("--synthetic-input-tokens-mean is 0, but a message cannot be empty, so each has one token.")
	}
	if spec.Prefixes == 0 {
		p.noteUnused("there is no prefix without --num-prefix-prompts", "prefix-prompt-length", "prefix-role")
	}
	if spec.Turns.Mean == 1 && spec.Turns.Stddev == 0 && spec.SubAgents.Probability == 0 {
		p.noteUnused("--session-turns-mean is 1, so no turn follows", "session-turn-delay-mean", "session-turn-delay-stddev")
	}
}
