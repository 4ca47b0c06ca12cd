package plan

import "fmt"

// inertFlags are GenAI-Perf's flags that Parley has no use for. The tag inert says why.
// If there is a tag only, any other value would have had an effect, and is refused.
type inertFlags struct {
	ServiceKind     string  `hidden:"" only:"openai" inert:"Parley speaks only the HTTP APIs of --endpoint-type"`
	GeneratePlots   bool    `hidden:"" inert:"report.html always has the charts"`
	Verbose         bool    `hidden:"" short:"v" inert:"turns.jsonl has the details"`
	TrustRemoteCode bool    `hidden:"" name:"tokenizer-trust-remote-code" inert:"Parley runs no tokenizer's code"`
	Stability       float64 `hidden:"" name:"stability-percentage" short:"s" inert:"a run does not wait for stable windows"`
	BatchSize       int     `hidden:"" name:"batch-size-text" aliases:"batch-size" short:"b" only:"1" inert:"a request has one prompt"`
}

func (p *planner) checkInertFlags() error {
	for _, flag := range p.flags {
		if !flag.Tag.Has("inert") || !p.given(flag.Name) {
			continue
		}
		why, value := flag.Tag.Get("inert"), fmt.Sprint(flag.Target.Interface())
		if only := flag.Tag.Get("only"); only != "" && value != only {
			return usagef("--%s %q is not supported: %s; drop it", flag.Name, value, why)
		}
		p.noteUnused(why, flag.Name)
	}
	return nil
}
