package synth

import (
	"math"
	"time"
)

// Preset returns the users of "chat", "rag", "agent" or "agent-team", and whether name is one of those.
// The caller sets Sessions and Seed. docs/reference/presets.md gives the sources.
func Preset(name string) (Spec, bool) {
	var s Spec
	switch name {
	case "chat":
		s = Spec{Turns: exponential(3), Think: fittedSeconds(4.88, 0.98), Input: exponential(70), Output: exponential(215), PrefixTokens: 512}
	case "rag":
		s = Spec{Turns: exponential(1.8), Think: fittedSeconds(4.03, 1.53), Input: exponential(1250), Output: fitted(5.39, 0.78), PrefixTokens: 1024}
	case "agent":
		s = Spec{Turns: fitted(3.67, 1.16), Think: fittedSeconds(2.51, 1.22), Input: fitted(5.80, 1.80), Output: fitted(5.56, 0.90), PrefixTokens: 14300}
	case "agent-team":
		s, _ = Preset("agent")
		s.SubAgents = SubAgents{
			Probability: 0.0123, Count: exponential(1.66), Turns: fitted(2.26, 0.50),
			Think: fittedSeconds(1.65, 0.94), Input: fitted(7.58, 1.55), PrefixTokens: 8800,
		}
	default:
		return s, false
	}
	s.Prefixes, s.MaxThink = 1, 10*time.Minute
	return s, true
}

func exponential(mean float64) Dist { return Dist{Mean: mean, Stddev: mean, Family: Exponential} }

// fitted returns the log-normal whose natural logarithm has mean mu and standard deviation sigma.
func fitted(mu, sigma float64) Dist {
	mean := math.Exp(mu + sigma*sigma/2)
	return Dist{Mean: mean, Stddev: mean * math.Sqrt(math.Expm1(sigma*sigma)), Family: LogNormal}
}

// fittedSeconds takes a fit to seconds, and returns milliseconds.
func fittedSeconds(mu, sigma float64) Dist { return fitted(mu+math.Log(1000), sigma) }
