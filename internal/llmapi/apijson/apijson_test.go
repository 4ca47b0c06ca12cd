package apijson

import "testing"

func TestMessageText(t *testing.T) {
	for fields, want := range map[string][2]string{
		``:                              {},
		`{"content":null,"name":"ann"}`: {},
		`{"content":[{"text":"a"},{"image_url":{"url":"data:x"}},{"refusal":"b"}]}`:        {"ab"},
		`{"content":"a","refusal":"b","reasoning":"r","reasoning_content":"r"}`:            {"ab", "r"},
		`{"reasoning_content":null,"reasoning":"r"}`:                                       {"", "r"},
		`{"function_call":{"name":"f","arguments":"{\"x\":1}"}}`:                           {`f{"x":1}`},
		`{"tool_calls":[{"id":"1","function":{"name":"f","arguments":[1]}},{"name":"g"}]}`: {"f[1]g"},
		`{"tool_calls":7,"content":"a"}`:                                                   {"a"},
	} {
		if text, reasoning := MessageText([]byte(fields)); [2]string{text, reasoning} != want {
			t.Errorf("%s gave %q and %q, want %q", fields, text, reasoning, want)
		}
	}
}

func TestOutputLimit(t *testing.T) {
	for body, want := range map[string]int{
		``: 0, `[]`: 0, `{"max_tokens":-1}`: 0, `{"max_tokens":24.0}`: 24, `{"max_tokens":1e30}`: 1<<31 - 1,
		`{"max_tokens":5,"max_completion_tokens":9}`:    9,
		`{"max_tokens":5,"max_completion_tokens":null}`: 5,
		`{"max_tokens":"x","max_output_tokens":7}`:      7,
	} {
		if got := OutputLimit([]byte(body)); got != want {
			t.Errorf("%s gave %d, want %d", body, got, want)
		}
	}
}
