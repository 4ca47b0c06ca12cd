package dataset

import (
	"fmt"
	"slices"
	"strings"

	"example.com/parley/dataset/internal/rows"
)

// A native row's other keys go into the request body. This file keeps out those that were not meant for it.

var (
	nativeKeys = []string{
		"session_id", "delay", "timestamp", "input_length", "output_length", "text", "text_input", "texts", "hash_ids", "role", "extra", "parley",
	}
	mediaKeys = []string{"image", "images", "audio", "audios", "video", "videos"}

	// otherFormatKeys carry a turn's input, time or session in other formats. Without them the row would be half read.
	otherFormatKeys = []string{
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

// intendedKey returns the native key that key seems meant for, or "".
func intendedKey(key string) string {
	if known, ok := synonyms[key]; ok {
		return known
	}
	for _, known := range nativeKeys {
		edits := 1
		if len(known) >= 8 {
			edits = 2
		}
		unit, hasUnit := strings.CutPrefix(key, known+"_")
		hasUnit = hasUnit && slices.Contains([]string{"ms", "s", "sec", "seconds", "tokens"}, strings.Trim(unit, "()[]"))
		if hasUnit || withinEdits(key, known, edits) {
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
func checkBodyKey(f rows.Field) error {
	const orExtra = `put it under "extra" to send it in the request body`
	switch key := f.Key(); {
	case slices.Contains(mediaKeys, key):
		return fmt.Errorf("%q is media that Parley cannot send, as it sends only text and pictures; remove it", f.Name)
	case key == "forks" || key == "spawns":
		return fmt.Errorf("%q is a key of AIPerf's dag_jsonl; give --input-format dag_jsonl, or in a native row write parley.spawn", f.Name)
	case key == "prompt_tokens" || key == "input_tokens":
		return fmt.Errorf("the key %q is unknown; write input_length if it counts only the turn's new text, or else give --columns prompt_tokens=%[1]s", f.Name)
	case slices.Contains(otherFormatKeys, key):
		return fmt.Errorf("the key %q belongs to another format; use text, input_length, timestamp or delay, or %s", f.Name, orExtra)
	case intendedKey(key) != "":
		return fmt.Errorf("the key %q is unknown, but close to %s; write that, or %s", f.Name, intendedKey(key), orExtra)
	}
	return nil
}

func isOtherFormatKey(f rows.Field) bool {
	return !f.IsNull() && (f.Key() == "messages" || slices.Contains(otherFormatKeys, f.Key()))
}

// isMisspeltLongKey leaves out short keys such as text, which are close to many ordinary words.
func isMisspeltLongKey(key string) bool {
	return key != "session_id" && synonyms[key] == "" && strings.Contains(intendedKey(key), "_")
}

func isNativeKey(f rows.Field) bool { return slices.Contains(nativeKeys, f.Key()) }

// isTypeTag reports whether f is the key with which an AIPerf row may name its own format.
func isTypeTag(f rows.Field) bool {
	return f.Key() == "type" && slices.Contains([]string{"single_turn", "multi_turn", "mooncake_trace"}, f.Plain())
}
