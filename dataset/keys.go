package dataset

import (
	"fmt"
	"slices"
	"strings"
)

// A native row's other keys go into the request body. This file keeps out those that were not meant for it.

var (
	nativeKeys = []string{
		"session_id", "delay", "timestamp", "input_length", "output_length", "text", "text_input", "texts", "hash_ids", "role", "extra", "parley",
	}
	mediaKeys = []string{"image", "images", "audio", "audios", "video", "videos"}

	// foreignKeys carry a turn's input, time or session in other formats. Without them the row would be half read.
	foreignKeys = []string{
		"prompt", "prompt_0", "instruction", "input", "question", "content", "conversation", "conversations", "turns", "history", "requests", "body",
		"arrival", "arrival_ms", "arrival_s", "arrival_time", "arrived_at", "think_time", "parent_chat_id",
		"input_tokens_total", "request_tokens", "response_tokens", "contexttokens", "generatedtokens",
	}

	// synonyms are near misses that spelling does not find.
	synonyms = map[string]string{
		"session": "session_id", "conversation_id": "session_id",
		"input_len": "input_length", "input_tokens": "input_length", "prompt_tokens": "input_length",
		"prompt_len": "input_length", "prompt_length": "input_length", "isl": "input_length",
		"output_len": "output_length", "output_tokens": "output_length", "completion_tokens": "output_length", "osl": "output_length",
	}
)

// respelt maps keys whose words were joined or parted ("sessionId", "Context Tokens") to those that readers match.
var respelt = map[string]string{
	"sessionid": "session_id", "inputlength": "input_length", "outputlength": "output_length", "textinput": "text_input",
	"hashids": "hash_ids", "chatid": "chat_id", "parentchatid": "parent_chat_id",
	"requesttokens": "request_tokens", "responsetokens": "response_tokens", "elapsedtime": "elapsed_time",
	"context_tokens": "contexttokens", "generated_tokens": "generatedtokens",
}

// nearMiss returns the native key that key seems meant for, or "".
func nearMiss(key string) string {
	if known, ok := synonyms[key]; ok {
		return known
	}
	for _, known := range nativeKeys {
		slips := 1
		if len(known) >= 8 {
			slips = 2
		}
		unit, hasUnit := strings.CutPrefix(key, known+"_")
		hasUnit = hasUnit && slices.Contains([]string{"ms", "s", "sec", "seconds", "tokens"}, strings.Trim(unit, "()[]"))
		if hasUnit || withinEdits(key, known, slips) {
			return known
		}
	}
	return ""
}

// withinEdits reports whether n insertions, deletions, changes or swaps of neighbours can turn a into b.
func withinEdits(a, b string, n int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || n == 0 {
		return len(a)+len(b) <= n
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return withinEdits(a[1:], b, n-1) || withinEdits(a, b[1:], n-1) || withinEdits(a[1:], b[1:], n-1) ||
		swapped && withinEdits(a[2:], b[2:], n-1)
}

// checkBodyKey refuses a key that should not go into the request body unasked.
func checkBodyKey(f field) error {
	const orExtra = `put it under "extra" to send it in the request body`
	switch key := f.key(); {
	case slices.Contains(mediaKeys, key):
		return fmt.Errorf("%q is media, and Parley sends only text; remove it", f.name)
	case key == "forks" || key == "spawns":
		return fmt.Errorf("%q starts other sessions from this turn, which Parley does not do; "+
			"to play each session by itself, remove it and give each turn its new message as text", f.name)
	case key == "prompt_tokens" || key == "input_tokens":
		return fmt.Errorf("the key %q is unknown; write input_length if it counts only the turn's new text, or else %s", f.name, countsCure)
	case slices.Contains(foreignKeys, key):
		return fmt.Errorf("the key %q belongs to another format; use text, input_length, timestamp or delay, or %s", f.name, orExtra)
	case nearMiss(key) != "":
		return fmt.Errorf("the key %q is unknown, but close to %s; write that, or %s", f.name, nearMiss(key), orExtra)
	}
	return nil
}

// matchesNative accepts a row that has a native key, or a misspelt one, and nothing of another format.
// A session_id is enough only if no unknown key might hold the input.
func matchesNative(r record) bool {
	found, inSession, unknown := false, false, false
	for i := range r.fields {
		switch f := &r.fields[i]; string(f.folded) {
		case "session_id": // logs have one too
			inSession = true
		case "delay", "input_length", "output_length", "text", "text_input", "texts", "hash_ids", "parley", "extra":
			found = true
		case "timestamp": // too common to go by, unless it is all there is
			found = found || len(r.fields) == 1
		default:
			if isForeign(*f) {
				return false
			}
			unknown = unknown || !f.isNull() && !isRequestKey(f.key()) && !isTypeTag(*f) && nearMiss(f.key()) == ""
		}
	}
	return found || inSession && !unknown || slices.ContainsFunc(r.fields, func(f field) bool { return isNearLongKey(f.key()) || slices.Contains(mediaKeys, f.key()) })
}

func isForeign(f field) bool {
	return !f.isNull() && (f.key() == "messages" || slices.Contains(foreignKeys, f.key()))
}

// isNearLongKey leaves out short keys such as text, which are close to many ordinary words.
func isNearLongKey(key string) bool {
	return key != "session_id" && synonyms[key] == "" && strings.Contains(nearMiss(key), "_")
}
