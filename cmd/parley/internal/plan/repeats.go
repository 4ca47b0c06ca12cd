package plan

import (
	"strconv"

	"example.com/parley/cmd/parley/internal/runner"
)

func (s *Profile) checkRepeats(p *planner) error {
	if flag := p.firstGiven("shard", "start-at"); flag != "" && s.Repeats > 1 {
		return usagef("--repeats does not go with %s, since only the first run would start in step with other machines; start each run by itself", flag)
	}
	return p.aboveZero("repeats")
}

// Reseeded is Plan with a --random-seed that is so much higher.
func (s Profile) Reseeded(env Env, by int) (runner.Config, error) {
	if err := Set(&s, "random-seed", strconv.FormatUint(s.Workload.Synth.RandomSeed+uint64(by), 10)); err != nil {
		return runner.Config{}, err
	}
	return s.Plan(env)
}
