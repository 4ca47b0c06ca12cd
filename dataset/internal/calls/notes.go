package calls

import "fmt"

// counts holds what the user is told of the assumptions.
type counts struct {
	uncounted, estimated, untimed, endless, invented int // calls
	madeUp                                           int // sessions
	resets                                           int
	template                                         template
}

func (n *counts) add(c *call) {
	switch {
	case c.tokens == 0:
		n.uncounted++
	case c.estimated:
		n.estimated++
	}
	switch {
	case c.start.IsZero():
		n.untimed++
	case c.end.IsZero():
		n.endless++
	}
}

func (n *counts) notes(g *grouper) (notes []string) {
	for _, note := range []struct {
		count int
		what  string
	}{
		{g.inferred, "sessions with no id, in which a call continues the one whose messages it repeats"},
		{g.branches, "of those, branches that repeat an answered history, as when a reply is regenerated"},
		{g.orphans, "sub-agents whose parent is not in the log, and that go under their session's root or else stand alone"},
		{n.madeUp, fmt.Sprintf("sessions whose whole text is not in the log, and that send made-up text of the logged lengths, "+
			"less %d tokens a message for the chat template", n.template.perMessage)},
		{n.invented, "prompts known by their counts alone, which are taken to extend a shorter one before them, or else to share their cached tokens"},
		{n.resets, "turns that do not extend the prompt before them, and so reset the history"},
		{n.estimated, "calls whose counts are a tokenizer's, not the server's"},
		{n.uncounted, "calls with no counts, whose lengths are estimated from their text and are not in the log's sums"},
		{n.endless, "calls with no end, so that the think time after them includes their own duration"},
		{n.untimed, "calls with no time, which are taken in the log's order"},
	} {
		if note.count > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d", note.what, note.count))
		}
	}
	return notes
}
