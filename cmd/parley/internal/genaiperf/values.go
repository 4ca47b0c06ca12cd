package genaiperf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// numberOf returns a YAML number as a flag takes it.
func numberOf(node *yaml.Node) (string, error) {
	var whole uint64 // A float would drop digits of a seed.
	var fraction float64
	switch {
	case node.Kind != yaml.ScalarNode:
		return "", errors.New("takes one number; to run several, use parley compare --vary")
	case node.ShortTag() == "!!int" && node.Decode(&whole) == nil:
		return strconv.FormatUint(whole, 10), nil
	case node.Decode(&fraction) == nil:
		return strconv.FormatFloat(fraction, 'f', -1, 64), nil
	}
	if _, err := strconv.ParseFloat(node.Value, 64); err != nil {
		return "", fmt.Errorf("%q is not a number; write digits only, with no unit or comma", node.Value)
	}
	return node.Value, nil // It was in quotes.
}

// boolOf also takes yes, no, on and off, as GenAI-Perf's YAML 1.1 does.
func boolOf(node *yaml.Node) (on bool, err error) {
	if node.Decode(&on) == nil {
		return on, nil
	}
	if on, err = strconv.ParseBool(node.Value); err != nil {
		return false, errors.New("takes true or false")
	}
	return on, nil
}

func readNumber(k key, value *yaml.Node) ([]Setting, error) {
	if _, err := time.ParseDuration(value.Value); err == nil { // The flag decides whether it takes a unit.
		return k.set(value.Value), nil
	}
	n, err := numberOf(value)
	return k.set(n), err
}

func readBool(k key, value *yaml.Node) ([]Setting, error) {
	on, err := boolOf(value)
	return k.set(strconv.FormatBool(on)), err
}

func readText(k key, value *yaml.Node) ([]Setting, error) {
	if value.Kind != yaml.ScalarNode {
		return nil, errors.New("takes one value, not a list or keys; if a colon and a space belong to the value, put it in quotes")
	}
	return k.set(strings.TrimSpace(value.Value)), nil
}

// readChoice reads one of a fixed set of words, in any case.
func readChoice(k key, value *yaml.Node) ([]Setting, error) {
	return readText(k, &yaml.Node{Kind: value.Kind, Value: strings.ToLower(value.Value)})
}

// readList reads a list, or a text with commas.
func readList(k key, value *yaml.Node) (settings []Setting, err error) {
	for _, item := range items(value) {
		if item.Kind != yaml.ScalarNode || isEmpty(item) {
			return nil, errors.New("takes a list of texts, or one text with commas between them")
		}
		for word := range strings.SplitSeq(item.Value, ",") {
			if word = strings.TrimSpace(word); word != "" {
				settings = append(settings, k.set(word)...)
			}
		}
	}
	return settings, nil
}

// readPairs reads NAME:VALUE texts, or keys, alone or in a list. Its errors quote no value, since a header's is a secret.
func readPairs(k key, value *yaml.Node) (settings []Setting, err error) {
	malformed := errors.New("takes NAME: VALUE, or a list of those")
	for _, item := range items(value) {
		if item.Kind != yaml.MappingNode {
			if !strings.Contains(item.Value, ":") {
				return nil, &keyError{line: item.Line, cause: malformed}
			}
			settings = append(settings, Setting{Flag: k.flag, Value: item.Value, Line: item.Line})
			continue
		}
		for _, e := range entries(item) {
			if e.value.Kind != yaml.ScalarNode {
				return nil, &keyError{line: e.line, cause: malformed}
			}
			settings = append(settings, Setting{Flag: k.flag, Value: e.name + ":" + e.value.Value, Line: e.line})
		}
	}
	return settings, nil
}

// readExtra reads keys, or the texts that --extra-inputs takes, alone or in a list.
func readExtra(k key, value *yaml.Node) (settings []Setting, err error) {
	for _, item := range items(value) {
		text := item.Value
		if item.Kind == yaml.SequenceNode {
			return nil, &keyError{line: item.Line, cause: errors.New("takes NAME: VALUE, not a list in a list")}
		}
		if item.Kind == yaml.MappingNode {
			if text, err = toJSON(item); err != nil {
				return nil, err
			}
		}
		settings = append(settings, Setting{Flag: k.flag, Value: text, Line: item.Line})
	}
	return settings, nil
}

// toJSON keeps the order of keys, which matters in a JSON schema, and the spelling of numbers.
func toJSON(node *yaml.Node) (string, error) {
	var parts []string
	var errs []error
	add := func(prefix string, child *yaml.Node) {
		value, err := toJSON(child)
		parts, errs = append(parts, prefix+value), append(errs, err)
	}
	var on bool
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.MappingNode:
		for _, e := range entries(node) {
			add(encode(e.name)+":", e.value)
		}
		return "{" + strings.Join(parts, ",") + "}", cmp.Or(errs...)
	case node.Kind == yaml.SequenceNode:
		for _, item := range items(node) {
			add("", item)
		}
		return "[" + strings.Join(parts, ",") + "]", cmp.Or(errs...)
	case tag == "!!null":
		return "null", nil
	case tag == "!!int" || tag == "!!float":
		n := node.Value
		if !json.Valid([]byte(n)) {
			n, _ = numberOf(node)
		}
		if !json.Valid([]byte(n)) {
			return "", &keyError{line: node.Line, cause: fmt.Errorf("JSON has no number %s; give a finite one", node.Value)}
		}
		return n, nil
	case node.Style == 0 && len(node.Value) > 1 && node.Decode(&on) == nil: // GenAI-Perf reads y and n as strings.
		return strconv.FormatBool(on), nil
	}
	return encode(node.Value), nil
}

func readStimulus(_ key, value *yaml.Node) ([]Setting, error) {
	if value.Value == "fixed_schedule" {
		return []Setting{{Flag: "fixed-schedule", Value: "true"}}, nil
	}
	return readSection(stimuli, value)
}

func readMeasurement(_ key, value *yaml.Node) ([]Setting, error) {
	settings, err := readSection(measurements, value)
	i := slices.IndexFunc(settings, func(s Setting) bool { return s.Flag == "mode" })
	if i < 0 {
		return settings, err
	}
	mode := settings[i]
	settings = slices.Delete(settings, i, i+1)
	switch mode.Value {
	case "request_count":
		return settings, nil
	case "interval":
		interval := cmp.Or(append(settings, Setting{Value: "10000", Key: mode.Key, Line: mode.Line})...)
		interval.Flag = "measurement-interval"
		return []Setting{interval}, nil
	}
	return nil, &keyError{mode.Line, mode.Key, fmt.Errorf("%q is unknown; give request_count or interval", mode.Value)}
}

func ignore(key, *yaml.Node) ([]Setting, error) { return nil, nil }

func refuse(key, *yaml.Node) ([]Setting, error) {
	return nil, errors.New("not supported: Parley benchmarks text generation over HTTP, one run a file; remove this key")
}

func refuseSweep(key, *yaml.Node) ([]Setting, error) {
	return nil, errors.New("not supported; remove it, and sweep with parley compare --vary concurrency=1,2,4")
}
