package fit

import (
	"fmt"
	"io"
	"time"

	"example.com/parley/internal/calllog"
	"example.com/parley/internal/display"
)

func (r *reader) readLog(path string, in io.Reader) error {
	var s Series
	sessions, unusable := numbering{}, 0
	err := eachLine(r, path, in, func(c *calllog.Call) error {
		if c.Failed || c.Start.IsZero() || c.PromptTokens == 0 {
			unusable++
			return nil
		}
		since := func(t time.Time) time.Duration {
			if t.IsZero() {
				return 0
			}
			return t.Sub(c.Start)
		}
		o := Observation{
			Sent: time.Duration(c.Start.UnixNano()), Prompt: c.PromptTokens, Output: c.OutputTokens,
			TTFT: since(c.FirstToken), Latency: since(c.End), cacheCounted: c.CachedTokens != nil,
		}
		if o.TTFT == o.Latency && o.Output > 1 { // The reply was not streamed.
			o.TTFT = 0
		}
		if o.cacheCounted {
			o.Cached = *c.CachedTokens
		} else {
			r.note("The data does not count cached tokens, so every prompt is taken to have been computed whole.")
		}
		if name := conversation(c); name != "" {
			o.session = sessions.of(name)
		}
		r.model(c.Model)
		s = append(s, o)
		return o.check()
	})
	if err != nil {
		return err
	}
	if len(s) == 0 {
		return fmt.Errorf("%s has no answered call with a start and prompt_tokens; name a run's folder, a log of `parley record` or a CSV file", path)
	}
	if unusable > 0 {
		r.note("Left out of the load: %s that failed, or had no start or no count of tokens.", display.Count(unusable, "call"))
	}
	s.sort()
	r.add(s)
	return nil
}

// conversation names a call's conversation by its messages up to the first from the user. It returns "" if there is none.
func conversation(c *calllog.Call) string {
	name := c.Session + "/" + c.Agent
	for _, m := range c.Prompt {
		if name += "/" + m.Hash; m.Role == "user" {
			return name
		}
	}
	return ""
}
