package fit

import (
	"cmp"
	"slices"
	"time"
)

// gaps says which costs the data leaves open.
func gaps(data []Series, x extent) (notes []string) {
	var prompts []int
	light, streamed := 0, false
	for _, s := range data {
		var ends []time.Duration
		for i := range s {
			ends = append(ends, s[i].end())
		}
		slices.Sort(ends)
		for i := range s {
			if o := &s[i]; o.timed() {
				// The load is taken halfway through, since the first requests of a burst also find the server idle.
				middle := (o.Sent + o.end()) / 2
				ended, _ := slices.BinarySearch(ends, middle)
				sent, _ := slices.BinarySearchFunc(s, middle, func(o Observation, t time.Duration) int { return cmp.Compare(o.Sent, t) })
				if sent-ended <= max(x.running/4, 1) {
					light++
				}
				prompts, streamed = append(prompts, o.Prompt-o.Cached), streamed || o.TTFT > 0
			}
		}
	}
	slices.Sort(prompts)
	if !streamed {
		notes = append(notes, "No request has a time to first token, so predictions of it are guesses. Add a streamed run.")
	}
	if x.InFlight < 4 {
		notes = append(notes, "Fewer than 4 requests ran at once, so the cost of a larger batch is a guess. Add a run at a high load.")
	} else if light < 4 {
		notes = append(notes, "The server was hardly ever lightly loaded, so predictions for a light load may be off twofold. Add a run at a low load.")
	}
	if prompts[len(prompts)-1] < 2*prompts[len(prompts)/20] {
		notes = append(notes, "The prompts are all of about one length, so their cost cannot be told from the overhead. Add a run with other lengths.")
	}
	return notes
}
