package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"example.com/parley/internal/atomicfile"
)

// Format is the version of the profiles that Save writes.
const Format = 1

// Profile describes a server: its Params, where they came from, and how far to trust them.
type Profile struct {
	Format int    `json:"format"`
	Source string `json:"source"`           // what it was fitted to
	Model  string `json:"model,omitempty"`  // the model that the server ran
	Credit string `json:"credit,omitempty"` // whose measurements those were

	Params  Params    `json:"params"`
	AtLeast AtLeast   `json:"at_least"`
	Seen    Seen      `json:"seen"`
	Error   *FitError `json:"error"`           // nil if there was too little data to hold any out
	Notes   []string  `json:"notes,omitempty"` // what the data could not tell, in whole sentences
}

// AtLeast marks the limits that were never reached. In Params each is the most that was seen to fit, or 0 if nothing is known.
type AtLeast struct {
	MaxBatch    bool `json:"max_batch"`
	StepTokens  bool `json:"step_tokens"`
	KVTokens    bool `json:"kv_tokens"`
	CacheTokens bool `json:"cache_tokens"`
}

// Seen is the most that one replica was seen to handle. A prediction beyond it is an extrapolation.
type Seen struct {
	Requests       int `json:"requests"`         // how many were measured
	PromptTokens   int `json:"prompt_tokens"`    // the longest prompt
	OutputTokens   int `json:"output_tokens"`    // the longest reply
	InFlight       int `json:"in_flight"`        // the most requests at once, waiting or running
	InFlightTokens int `json:"in_flight_tokens"` // the most tokens of prompts and replies in those
}

// FitError is the error on measurements that were held out of the fit, as fractions of the measured values.
type FitError struct {
	HeldOut int       `json:"held_out"` // how many measurements
	TTFT    Deviation `json:"ttft"`
	ITL     Deviation `json:"itl"`
	Latency Deviation `json:"latency"`
}

// Deviation is the error in one metric. Both are nil if it was not measured.
type Deviation struct {
	Mean   *float64 `json:"of_mean"` // signed: above 0, the prediction is too slow
	Median *float64 `json:"median"`  // of the single measurements' absolute errors
}

// Load reads a profile.
func Load(path string) (Profile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Profile{}, fmt.Errorf("cannot read the server profile: %w", err)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var version struct{ Format int }
	if json.Unmarshal(data, &version) == nil && version.Format > Format {
		return Profile{}, fmt.Errorf("%s is a server profile of format %d, and this Parley reads up to format %d: upgrade Parley", path, version.Format, Format)
	}
	p, err := parse(data)
	if err != nil {
		return Profile{}, fmt.Errorf("%s is not a usable server profile: %w: correct it, or make a new one with `parley fit`", path, err)
	}
	return p, nil
}

func parse(data []byte) (p Profile, err error) {
	err = json.Unmarshal(data, &p)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return p, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return p, errors.New("it is not a JSON object")
		}
		return p, fmt.Errorf("%s cannot be the %s that it is", wrong.Field, wrong.Value)
	}
	if err != nil {
		return p, err
	}
	if p.Format < 1 {
		return p, errors.New("it has no format number")
	}
	// A parameter that is missing or misspelt would count as 0, and predictions would be silently wrong.
	var given struct{ Params map[string]*json.RawMessage }
	var known map[string]json.RawMessage
	all, _ := json.Marshal(Params{})
	if err := errors.Join(json.Unmarshal(data, &given), json.Unmarshal(all, &known)); err != nil {
		return p, err
	}
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if given.Params[name] == nil {
			return p, fmt.Errorf("params.%s is missing", name)
		}
	}
	return p, p.Params.Check()
}

// Save writes the profile in the present format.
func (p Profile) Save(path string) error {
	p.Format = Format
	data, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(path, append(data, '\n'))
}
