package report

import (
	"fmt"
	"strings"

	"example.com/parley/internal/display"
)

// Prediction describes a run that was played against a model of a server, in virtual time.
type Prediction struct {
	Profile  string `json:"profile"` // the server profile's file
	Source   string `json:"source"`  // what that was fitted to
	Replicas int    `json:"replicas"`
	Routing  string `json:"routing"`
	KVTokens int    `json:"kv_tokens,omitempty"` // set if it replaced the profile's

	// The fit's median errors on measurements that were held out, as fractions, or nil.
	TTFTError    *float64 `json:"ttft_error"`
	LatencyError *float64 `json:"latency_error"`

	// The rest covers the turns after the warm-up, and is set when the run ends.
	Turns          int             `json:"turns"`
	SaturatedTurns int             `json:"saturated_turns"` // queued at a full replica, or slowed fourfold
	AssumedOutputs int             `json:"assumed_outputs"` // turns whose reply had no fixed length
	DefaultOutput  int             `json:"default_output"`  // the tokens of a reply of which nothing was known
	Extrapolated   []Extrapolation `json:"extrapolated,omitempty"`
}

// Extrapolation is a quantity that went beyond what the server profile was fitted to.
type Extrapolation struct {
	Name    string `json:"name"` // of a field in the profile's "seen" or "at_least"
	Reached int    `json:"reached"`
	Fitted  int    `json:"fitted"`
}

const saturatedShare = 0.1 // of turns

// Uncertain reports whether the run was extrapolated or saturated. p may be nil.
func (p *Prediction) Uncertain() bool { return p != nil && (len(p.Extrapolated) > 0 || p.saturated()) }

func (p *Prediction) saturated() bool {
	return p.SaturatedTurns > 0 && float64(p.SaturatedTurns) >= saturatedShare*float64(p.Turns)
}

// SetPrediction sets Run.Predicted, which Close saves.
func (w *Writer) SetPrediction(p *Prediction) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.run.Predicted = p
}

func predicted(s *Summary, _ *evidence) string {
	p := s.Run.Predicted
	if p == nil {
		return ""
	}
	message := fmt.Sprintf("These figures are a prediction from %s, and no server was measured.", display.Plain(p.Profile))
	if p.TTFTError != nil && p.LatencyError != nil {
		message += fmt.Sprintf(" On data that it was not fitted to, its median error was %.0f%% in TTFT and %.0f%% in latency.", 100**p.TTFTError, 100**p.LatencyError)
	}
	if p.AssumedOutputs > 0 {
		message += fmt.Sprintf(" In %s the reply had no fixed length, so it was taken to be as long as the recorded reply, "+
			"or else its limit, or else %d tokens; --osl sets a length where there is none.", display.Count(p.AssumedOutputs, "turn"), p.DefaultOutput)
	}
	if p.Uncertain() {
		message += " Timings marked ~ are rounded, since they are less sure for the reasons that follow."
	}
	return message + " Check it against a real run with `parley fit --check`."
}

func extrapolated(s *Summary, _ *evidence) string {
	if s.Run.Predicted == nil || len(s.Run.Predicted.Extrapolated) == 0 {
		return ""
	}
	var parts []string
	for _, e := range s.Run.Predicted.Extrapolated {
		parts = append(parts, e.describe())
	}
	return "The prediction goes beyond what the profile was fitted to: " + strings.Join(parts, "; ") + ". Fit the profile to such a load to be sure."
}

func (e Extrapolation) describe() string {
	reached, fitted := display.Integer(e.Reached), display.Integer(e.Fitted)
	switch e.Name {
	case "prompt_tokens":
		return fmt.Sprintf("prompts of up to %s tokens, against %s", reached, fitted)
	case "output_tokens":
		return fmt.Sprintf("replies of up to %s tokens, against %s", reached, fitted)
	case "in_flight":
		return fmt.Sprintf("up to %s requests at once on a replica, against %s", reached, fitted)
	case "in_flight_tokens":
		return fmt.Sprintf("up to %s tokens in flight on a replica, against %s", reached, fitted)
	case "max_batch":
		return fmt.Sprintf("the batch was held to %s requests, though the server may take more", fitted)
	case "kv_tokens":
		return fmt.Sprintf("KV memory was held to %s tokens, though the server may have more (see --kv-tokens)", fitted)
	case "cache_tokens":
		return fmt.Sprintf("the prefix cache was held to %s tokens, though the server may have more (see --kv-tokens)", fitted)
	}
	return fmt.Sprintf("%q reached %s, against %s", e.Name, reached, fitted)
}

func saturated(s *Summary, _ *evidence) string {
	p := s.Run.Predicted
	if p == nil || !p.saturated() {
		return ""
	}
	return fmt.Sprintf("The predicted server is saturated: %s of %s queued at a full replica, or took over four times as long as on an idle one. "+
		"A small error in the profile can then change TTFT and latency severalfold, though throughput holds. Lower the load, or raise --replicas.",
		display.Integer(p.SaturatedTurns), display.Count(p.Turns, "turn"))
}
