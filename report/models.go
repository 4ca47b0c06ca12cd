package report

import "slices"

// mostModels bounds the models that a summary names.
const mostModels = 16

// modelsSent gathers the models that requests named. A turn's body fields can override the run's.
type modelsSent []string

func (m *modelsSent) add(model string) {
	if i, found := slices.BinarySearch(*m, model); !found && model != "" {
		*m = slices.Insert(*m, i, model)
		*m = (*m)[:min(len(*m), mostModels)]
	}
}

// unless returns the models, or nil if they are just those of the run.
func (m modelsSent) unless(run []string) []string {
	var planned modelsSent
	for _, model := range run {
		planned.add(model)
	}
	if slices.Equal(m, planned) {
		return nil
	}
	return m
}
