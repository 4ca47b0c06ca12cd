package plan

import (
	"encoding/json"
	"maps"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// extraInputs merges the values of --extra-inputs into one JSON object. A message names no value, which may be a secret.
func extraInputs(items []string) (json.RawMessage, error) {
	if len(items) == 0 {
		return nil, nil
	}
	fields := map[string]json.RawMessage{}
	for i, item := range items {
		if strings.HasPrefix(strings.TrimSpace(item), "{") {
			var object map[string]json.RawMessage
			if err := json.Unmarshal([]byte(item), &object); err != nil {
				return nil, usagef(`--extra-inputs: value %d is not valid JSON (%v); quote it as in '{"stop": ["x"]}'`, i+1, err)
			}
			maps.Copy(fields, object)
			continue
		}
		name, value, hasValue := strings.Cut(item, ":")
		name = strings.TrimSpace(name)
		switch {
		case name == "" || hasValue && value == "" || strings.Contains(value, ":"):
			return nil, usagef(`--extra-inputs: value %d is not NAME:VALUE with one colon; write temperature:0.7, `+
				`or a JSON object such as '{"nvext": {"ignore_eos": true}}'`, i+1)
		case fields[name] != nil:
			return nil, usagef("--extra-inputs sets %q twice; keep one", name)
		case hasValue:
			fields[name] = fieldValue(value)
		default:
			fields[name] = json.RawMessage("null")
		}
	}
	return json.Marshal(fields)
}

var decimal = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// fieldValue reads text as a switch, a number or else a string.
func fieldValue(text string) json.RawMessage {
	word := strings.ToLower(strings.TrimSpace(text))
	if word == "true" || word == "false" {
		return json.RawMessage(word)
	}
	if decimal.MatchString(word) {
		if json.Valid([]byte(word)) {
			return json.RawMessage(word)
		}
		if n, ok := new(big.Int).SetString(word, 10); ok { // 007
			return n.Append(nil, 10)
		}
		if n, err := strconv.ParseFloat(word, 64); err == nil { // .5
			return strconv.AppendFloat(nil, n, 'g', -1, 64)
		}
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// extraStream returns the body field stream, if it is there.
func extraStream(object json.RawMessage) (stream, ok bool) {
	var f struct{ Stream *bool }
	if json.Unmarshal(object, &f) != nil || f.Stream == nil {
		return false, false
	}
	return *f.Stream, true
}
