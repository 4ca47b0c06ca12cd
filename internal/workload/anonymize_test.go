package workload

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	"example.com/parley/dataset"
	"example.com/parley/internal/tokens"
)

// secretChats has the word "secret" wherever a chat can hold a user's data. The two chats share their tools and first message.
const secretChats = `{"id": "secret1", "model": "secret", "max_tokens": 9, "tools": ` + secretTools + `, "messages": [
 {"role": "system", "content": "a secret system prompt"}, {"role": "user", "name": "secret", "content": "my secret"},
 {"role": "assistant", "reasoning_content": "secret", "tool_calls": [{"id": "secret2", "type": "function", "function": {"name": "secret", "arguments": "{\"path\": \"/secret\"}"}}]},
 {"role": "tool", "tool_call_id": "secret2", "content": "secret result"}, {"role": "assistant", "content": "secret answer"}]}
{"id": "secret3", "tools": ` + secretTools + `, "messages": [{"role": "system", "content": "a secret system prompt"}, {"role": "user", "content": "another secret"}]}`

const secretTools = `[{"type": "function", "function": {"name": "secret", "description": "Reads the secret file at a path, and returns all of its lines.",
 "parameters": {"type": "object", "properties": {"secret": {"type": "string"}}}}}]`

const secretPicture = `{"text": "secret", "image": "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="}`

func TestAnonymousFilesInspectTheSame(t *testing.T) {
	inputs := map[string][]byte{"chats": []byte(secretChats), "picture": []byte(secretPicture)}
	for _, name := range []string{"mooncake.jsonl", "bailian.jsonl", "weka.json", "azure.csv", "burstgpt.csv"} {
		var err error
		if inputs[name], err = os.ReadFile(filepath.Join("../../examples", name)); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range inputs {
		t.Run(name, func(t *testing.T) {
			file := openText(t, text)
			var out bytes.Buffer
			if err := dataset.WriteAnonymous(&out, file, tokens.Count); err != nil {
				t.Fatal(err)
			}
			if leak := regexp.MustCompile(`secret|base64|\d{10}`).Find(out.Bytes()); leak != nil {
				t.Errorf("%q is in\n%s", leak, &out)
			}
			want, got := Inspect(file, tokens.Count), Inspect(openText(t, out.Bytes()), tokens.Count)
			got.Format, got.Estimated, got.SkippedRows = want.Format, want.Estimated, want.SkippedRows
			got.Input, got.Output = got.Input+file.Skipped.Input, got.Output+file.Skipped.Output
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v, from\n%s", got, want, &out)
			}
		})
	}
}
