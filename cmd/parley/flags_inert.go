package main

// inertFlags are GenAI-Perf's flags that Parley has no use for. The tag inert says why.
type inertFlags struct {
	ServiceKind     string  `hidden:"" inert:"--endpoint-type names the API"`
	GeneratePlots   bool    `hidden:"" inert:"report.html always has the charts"`
	Verbose         bool    `hidden:"" short:"v" inert:"turns.jsonl has the details"`
	TrustRemoteCode bool    `hidden:"" name:"tokenizer-trust-remote-code" inert:"Parley runs no tokenizer's code"`
	Stability       float64 `hidden:"" name:"stability-percentage" short:"s" inert:"a run does not wait for stable windows"`
	BatchSize       int     `hidden:"" name:"batch-size-text" aliases:"batch-size" short:"b" inert:"a request has one prompt"`
}

// Validate is called by kong. It refuses the values that would have had an effect.
func (f inertFlags) Validate() error {
	switch {
	case f.ServiceKind != "" && f.ServiceKind != "openai":
		return usagef("--service-kind %q is not supported: Parley speaks only the HTTP APIs of --endpoint-type; drop it", f.ServiceKind)
	case f.BatchSize > 1:
		return usagef("--batch-size-text (-b, --batch-size) above 1 is not supported: a request has one prompt; use --concurrency")
	}
	return nil
}

func (c *invocation) noteInertFlags() {
	for _, flag := range c.kong.Flags() {
		if flag.Tag.Has("inert") {
			noteUnusedFlags(c, flag.Tag.Get("inert"), flag.Name)
		}
	}
}
