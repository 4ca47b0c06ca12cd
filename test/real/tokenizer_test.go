//go:build real

package real

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"example.com/parley/test/internal/harness"
)

// Each text meets a rule on which tokenizers differ.
var tokenizerTexts = []string{
	"The quick brown fox doesn't jump; WE'LL see, and they've said so.",
	"In 2024, 1234567 people paid $3.50 each, or ½ of ٣٤٥ and Ⅷ.",
	"func main() {\n\tif x := f(); x != nil {\r\n\t\treturn   // twice\n\n\n    }\n}  ",
	"  naïve café, cafe\u0301, Straße,\u00a0Привет, 你好，世界。こんにちは مرحبا",
	"👩‍👩‍👧 🎉🎉 https://example.com/a_b?c=d#e",
	"before<|endoftext|>after <|im_start|> user",
	"a   1  22\n\n333 \t 4",
	strings.Repeat("ab", 600) + strings.Repeat(" ", 100) + strings.Repeat("=", 100),
}

const countWithTokenizers = `import json, sys, tokenizers
tokenizer = tokenizers.Tokenizer.from_pretrained(sys.argv[1], sys.argv[2])
print([len(tokenizer.encode(text, add_special_tokens=False)) for text in json.loads(sys.argv[3])])
`

// llama-cpp-python streams no usage, so Parley counts with the tokenizer.
func TestTokenizerByHubName(t *testing.T) {
	s := queueingLlamaCppPython.start(t, fullVocabulary(t))
	allowHub(s.Sandbox)
	var rows strings.Builder
	for _, text := range tokenizerTexts {
		harness.Must(t, json.NewEncoder(&rows).Encode(map[string]string{"text": text}))
	}
	file := s.Write(t, "texts.jsonl", rows.String())

	for name, revision := range map[string]string{
		"HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
		"openai-community/gpt2":               "607a30d783dfa663caf39e06633721c8d4cfcd7e",
	} {
		t.Run(name, func(t *testing.T) {
			r := s.run(t, len(tokenizerTexts), "--osl 20 --input-file "+file+" --tokenizer "+name+" --tokenizer-revision "+revision)
			var texts []string
			var got []int
			for _, x := range harness.ReadLines[harness.Text](t, "text.jsonl", r.folder) {
				u := r.turns[x.Session]
				texts = append(texts, x.Messages[0].Content, x.Reply)
				got = append(got, u.PromptTokens, u.OutputTokens)
			}
			list, err := json.Marshal(texts)
			harness.Must(t, err)
			// Offline, the library can only read what Parley put in the cache.
			counts := s.Run(t, "env", "HF_HUB_OFFLINE=1", python(t), "-c", countWithTokenizers, name, revision, string(list))
			for i, want := range harness.Decode[[]int](t, counts) {
				if got[i] != want {
					t.Errorf("%.100q: got %d tokens, want %d", texts[i], got[i], want)
				}
			}
		})
	}
}

// allowHub passes on the variables that say how to reach Hugging Face. The cache starts empty, and no token is sent.
func allowHub(s *harness.Sandbox) {
	for _, variable := range os.Environ() {
		for _, prefix := range []string{"HF_HUB_", "HF_ENDPOINT=", "SSL_CERT_", "HTTPS_PROXY=", "NO_PROXY="} {
			if strings.HasPrefix(strings.ToUpper(variable), prefix) {
				s.Env = append(s.Env, variable)
			}
		}
	}
	s.Env = append(s.Env, "HF_HUB_CACHE="+s.Path("hub"), "HF_HUB_DISABLE_TELEMETRY=1")
}
