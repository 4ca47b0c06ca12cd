package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/compare"
	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/session/endpoint"
)

// variation is one --vary.
type variation struct {
	flag   *kong.Flag
	name   string // as typed, but for a short form
	values []string
}

// scenario is the command line with one value of each variation added.
type scenario struct {
	name string
	args []string
}

const (
	varyExample   = "--vary session-delay-ratio=0.5,1,2"
	mostScenarios = 100
)

// plans checks the flags and the server of every scenario, so that none fails after an hour of the others.
func (c *compareCmd) plans(call *invocation) ([]compare.Plan, error) {
	scenarios, err := c.scenarios(call)
	if err != nil {
		return nil, err
	}
	if err := sameSessions(call, scenarios); err != nil {
		return nil, err
	}
	call.input = new(bytes.Buffer)
	var plans []compare.Plan
	needsDelays := false
	for i, s := range scenarios {
		own, flags, err := s.parse(call)
		if err != nil {
			return nil, err
		}
		variesRatio := own.given("session-delay-ratio") && !call.given("session-delay-ratio")
		cfg, err := scenarioConfig(own, flags, variesRatio)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		if i == 0 {
			needsDelays = variesRatio
		}
		needsDelays = needsDelays && !surveyOf(call, cmp.Or(cfg.Sample, cfg.Source)).Thinks
		plans = append(plans, compare.Plan{Name: s.name, Config: cfg})
	}
	if needsDelays {
		return nil, usagef("--vary session-delay-ratio would change nothing: the workload has no delays. Give --session-turns-mean " +
			"above 1 and --session-turn-delay-mean, or a file with delays; for a file's timestamps, vary speedup, " +
			"or scale the gaps within its sessions with --timestamps first")
	}
	return plans, reachAll(call, plans)
}

// scenarioConfig is flags.config, but a varied delay ratio implies --timestamps first, since later timestamps would override it.
func scenarioConfig(call *invocation, flags *runFlags, variesRatio bool) (runner.Config, error) {
	if !variesRatio || call.given("timestamps") {
		return flags.config(call)
	}
	byDefault := flags.Load.Timestamps
	flags.Load.Timestamps = firstTimestamps
	cfg, err := flags.config(call)
	switch {
	case err != nil:
	case cfg.About.Load.Timestamps == firstTimestamps:
		call.note("Varying --session-delay-ratio implies --timestamps first: sessions start on the file's clock, " +
			"and later turns follow their think times.")
		cfg.About.Command = append(cfg.About.Command, "--timestamps="+firstTimestamps)
	default: // the run follows no timestamps
		flags.Load.Timestamps = byDefault
		cfg.About.Settings, err = call.settings()
	}
	return cfg, err
}

// scenarios returns every combination of the varied values.
func (c *compareCmd) scenarios(call *invocation) ([]scenario, error) {
	if len(c.Vary) == 0 {
		return nil, usagef("nothing to compare; give a flag and its values, as in %s or --vary url=A,B, or name saved runs", varyExample)
	}
	all := []scenario{{args: call.args}}
	var varied []*kong.Flag
	for _, text := range c.Vary {
		v, err := parseVariation(call, text)
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(varied, v.flag):
			return nil, usagef("--vary names %s twice; give all its values in one list", v.flag.Name)
		case len(all)*len(v.values) > mostScenarios:
			return nil, usagef("--vary makes more than %d scenarios; give fewer values", mostScenarios)
		}
		all, varied = v.times(all), append(varied, v.flag)
	}
	names := make([]string, len(all))
	for i, s := range all {
		names[i] = strings.TrimPrefix(s.name, ",")
	}
	for i, name := range compare.Distinct(names) {
		all[i].name = name
	}
	return all, nil
}

// parseVariation never repeats the values in a complaint, since they may be secrets.
func parseVariation(call *invocation, text string) (v variation, err error) {
	name, values, ok := strings.Cut(text, "=")
	if !ok || strings.ContainsAny(name, ":/@? ") {
		return v, usagef("--vary takes a flag, an equals sign and its values, as in %s", varyExample)
	}
	v.name, v.values = strings.ReplaceAll(strings.TrimLeft(name, "-"), "_", "-"), kong.SplitEscaped(values, ',')
	flags := call.kong.Flags()
	i := slices.IndexFunc(flags, func(f *kong.Flag) bool {
		return f.Name == v.name || slices.Contains(f.Aliases, v.name) || string(f.Short) == v.name ||
			f.Tag.Negatable != "" && "no-"+f.Name == v.name
	})
	if i < 0 {
		return v, usagef("--vary: profile has no flag --%s; see parley profile --help", v.name)
	}
	if v.flag = flags[i]; string(v.flag.Short) == v.name {
		v.name = v.flag.Name
	}
	switch {
	case v.flag.Tag.Has("study") || slices.Contains([]string{"help", "json", "artifact-dir", "max-error-rate"}, v.flag.Name):
		return v, usagef("--vary: --%s belongs to the whole comparison; give it once, as a plain flag", v.name)
	case call.given(v.flag.Name) && v.flag.Name != "header" && v.flag.Name != "extra-inputs": // these add up
		return v, usagef("--%s is both given and varied; drop the plain flag, and put its value in the --vary list", v.flag.Name)
	case call.given("session-concurrency") && (v.flag.Name == "concurrency" || v.flag.Name == "request-rate"):
		return v, usagef("--vary %s would change nothing, as --session-concurrency sets the load; drop that, or vary it", v.name)
	case len(v.values) < 2 || slices.Contains(v.values, ""):
		return v, usagef("--vary %s needs two or more values, none empty, with commas between them, as in %s", v.name, varyExample)
	}
	return v, nil
}

// times returns each scenario with each of the values.
func (v variation) times(scenarios []scenario) (product []scenario) {
	for _, s := range scenarios {
		for _, value := range v.values {
			value = strings.TrimSpace(value)
			product = append(product, scenario{
				name: s.name + "," + v.name + "=" + publicText(v.flag, value),
				args: append(slices.Clone(s.args), "--"+v.name+"="+value),
			})
		}
	}
	return product
}

func (s scenario) parse(call *invocation) (*invocation, *runFlags, error) {
	own, err := parse(s.args, call.process)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return own, &own.kong.Selected().Target.Addr().Interface().(*compareCmd).runFlags, nil
}

// sameSessions gives every scenario the largest default number of sessions, which follows the concurrency.
func sameSessions(call *invocation, scenarios []scenario) error {
	var counts []int
	countFlag := "request-count"
	for _, s := range scenarios {
		own, flags, err := s.parse(call)
		if err != nil || own.firstGiven("num-sessions", "input-file", "duration", "request-count", "measurement-interval") != "" {
			return err
		}
		if own.firstGiven("session-concurrency", "session-turns-mean", "session-turns-stddev", "preset") != "" {
			countFlag = "num-sessions"
		}
		counts = append(counts, defaultSessions(cmp.Or(flags.Load.Concurrency, flags.Requests.Concurrency)))
	}
	if most := slices.Max(counts); most > slices.Min(counts) {
		call.notef("Every scenario plays the same %d sessions, twice the highest concurrency; --%s changes that.", most, countFlag)
		for i := range scenarios {
			scenarios[i].args = append(scenarios[i].args, fmt.Sprintf("--%s=%d", countFlag, most))
		}
	}
	return nil
}

func reachAll(call *invocation, plans []compare.Plan) error {
	clients := make([]*endpoint.Client, len(plans))
	for i, p := range plans {
		client, err := endpoint.New(p.Config.Endpoint)
		if err != nil {
			return usagef("%s: %w", p.Name, err)
		}
		defer client.Close()
		clients[i] = client
	}
	for i, client := range clients {
		if err := client.Reach(call.ctx); err != nil {
			return fmt.Errorf("%s: %w", plans[i].Name, err)
		}
	}
	return nil
}
