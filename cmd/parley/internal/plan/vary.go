package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/cmd/parley/internal/compare"
)

// variation is one --vary.
type variation struct {
	flag   *kong.Flag
	name   string // as typed, but for a short form
	values []string
}

// scenario is the spec with one value of each variation set.
type scenario struct {
	name string
	spec Compare
}

const (
	varyExample  = "--vary session-delay-ratio=0.5,1,2"
	maxScenarios = 100
)

// scenarios returns every combination of the varied values.
func (c *Compare) scenarios(p *planner) ([]scenario, error) {
	if len(c.Vary) == 0 {
		return nil, usagef("nothing to compare; give a flag and its values, as in %s or --vary url=A,B, or name saved runs", varyExample)
	}
	all := []scenario{{spec: *c}}
	var varied []*kong.Flag
	for _, text := range c.Vary {
		v, err := c.parseVariation(p, text)
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(varied, v.flag):
			return nil, usagef("--vary names %s twice; give all its values in one list", v.flag.Name)
		case len(all)*len(v.values) > maxScenarios:
			return nil, usagef("--vary makes more than %d scenarios; give fewer values", maxScenarios)
		}
		if all, err = v.expand(all); err != nil {
			return nil, err
		}
		varied = append(varied, v.flag)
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

// parseVariation never repeats the values in an error, since they may be secrets.
func (c *Compare) parseVariation(p *planner, text string) (v variation, err error) {
	name, values, ok := strings.Cut(text, "=")
	if !ok || strings.ContainsAny(name, ":/@? ") {
		return v, usagef("--vary takes a flag, an equals sign and its values, as in %s", varyExample)
	}
	v.name, v.values = strings.ReplaceAll(strings.TrimLeft(name, "-"), "_", "-"), kong.SplitEscaped(values, ',')
	names := cli.NamesOf(p.flags)
	if v.flag = cmp.Or(names["--"+v.name], names["-"+v.name]); v.flag == nil {
		return v, usagef("--vary: profile has no flag --%s; see parley profile --help-all", v.name)
	}
	if string(v.flag.Short) == v.name {
		v.name = v.flag.Name
	}
	switch {
	case v.flag.Tag.Has("study") || slices.Contains([]string{"help", "json", "artifact-dir", "max-error-rate"}, v.flag.Name):
		return v, usagef("--vary: --%s belongs to the whole comparison; give it once, as a plain flag", v.name)
	case p.given(v.flag.Name) && v.flag.Name != "header" && v.flag.Name != "extra-inputs": // these add up
		return v, usagef("--%s is both given and varied; drop the plain flag, and put its value in the --vary list", v.flag.Name)
	case c.Load.Concurrency.Given && (v.flag.Name == "concurrency" || v.flag.Name == "request-rate"):
		return v, usagef("--vary %s would change nothing, as --session-concurrency sets the load; drop that, or vary it", v.name)
	case len(v.values) < 2 || slices.Contains(v.values, ""):
		return v, usagef("--vary %s needs two or more values, none empty, with commas between them, as in %s", v.name, varyExample)
	}
	return v, nil
}

// expand returns each scenario with each of the values.
func (v variation) expand(scenarios []scenario) (product []scenario, err error) {
	for _, base := range scenarios {
		for _, value := range v.values {
			value = strings.TrimSpace(value)
			s := scenario{base.name + "," + v.name + "=" + redactText(v.flag, value), base.spec}
			if err := Set(&s.spec, v.name, value); err != nil {
				return nil, fmt.Errorf("%s: %w", s.name[1:], err)
			}
			product = append(product, s)
		}
	}
	return product, nil
}

// sameSessions gives every scenario the largest default number of sessions, which follows the concurrency.
func sameSessions(env Env, scenarios []scenario) error {
	first := &scenarios[0].spec // All scenarios give the same flags.
	if first.firstGiven("num-sessions", "input-file", "duration", "request-count", "measurement-interval") != "" {
		return nil
	}
	var counts []int
	for _, s := range scenarios {
		counts = append(counts, defaultSessions(s.spec.concurrency()))
	}
	most, countFlag := slices.Max(counts), "request-count"
	if most == slices.Min(counts) {
		return nil
	}
	if first.firstGiven("session-concurrency", "session-turns-mean", "session-turns-stddev", "spawn-probability", "preset") != "" {
		countFlag = "num-sessions"
	}
	env.notef("Every scenario plays the same %d sessions, twice the highest concurrency; --%s changes that.", most, countFlag)
	for i := range scenarios {
		if err := Set(&scenarios[i].spec, countFlag, strconv.Itoa(most)); err != nil {
			return err
		}
	}
	return nil
}
