package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/parley/cmd/parley/internal/runner"
	"example.com/parley/cmd/parley/internal/study"
	"example.com/parley/internal/display"
)

// Plan is a scenario to play.
type Plan struct {
	Name   string
	Config runner.Config
}

// Play runs each plan repeats times, in rotating order so that a drifting server favours none.
// A scenario whose run breaks is not tried again. Even with an error, Play returns the scenarios that have a run.
func Play(ctx context.Context, s *study.Study, plans []Plan, repeats int) ([]Group, error) {
	groups := mapSlice(plans, func(p Plan) Group { return Group{Name: p.Name} })
	alike := firstWithSameTraffic(ctx, plans)
	for i, first := range alike {
		if first != i {
			display.Note(s.Log, fmt.Sprintf("Warning: %s will send the same as %s.", plans[i].Name, plans[first].Name))
		}
	}
	errs := make([]error, len(plans))
	for n := 0; n < repeats*len(plans) && ctx.Err() == nil; n++ {
		round := n / len(plans)
		i := (n + round) % len(plans)
		if errs[i] != nil {
			continue
		}
		display.Note(s.Log, fmt.Sprintf("Run %d of %d: %s", n+1, repeats*len(plans), plans[i].Name))
		result, err := s.Run(ctx, plans[i].Config, plans[i].Name, round+1)
		if result != nil {
			groups[i].Runs = append(groups[i].Runs, result)
		}
		if err != nil {
			errs[i] = fmt.Errorf("%s: %w", plans[i].Name, err)
		}
		if len(groups[0].Runs) == 0 {
			break // Without a baseline there is nothing to compare.
		}
	}
	for i, first := range alike {
		// A timeout changes what is sent only once a turn fails by it.
		sameTimeout := plans[i].Config.Endpoint.Timeout == plans[first].Config.Endpoint.Timeout
		if first != i && (sameTimeout || groups[i].failedShare()+groups[first].failedShare() == 0) {
			groups[i].SameAs = plans[first].Name
		}
	}
	err := errors.Join(errs...)
	if err == nil {
		err = ctx.Err()
	}
	return slices.DeleteFunc(groups, func(g Group) bool { return len(g.Runs) == 0 }), err
}

// Distinct numbers the names that would share a folder with an earlier one.
func Distinct(names []string) []string {
	taken := map[string]bool{}
	return mapSlice(names, func(name string) string {
		const longest = 120 // bytes; a folder's name must keep the number
		if len(name) > longest {
			name = strings.ToValidUTF8(name[:longest/2]+"…"+name[len(name)-longest/2:], "")
		}
		for n, try := 2, name; ; n++ {
			if folder := strings.ToLower(runner.FolderName(try)); !taken[folder] {
				taken[folder] = true
				return try
			}
			try = name + "#" + strconv.Itoa(n)
		}
	})
}
