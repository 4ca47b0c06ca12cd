//go:build real

package real

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/parley/test/internal/harness"
)

// startTransformers returns "transformers serve" with the trained model that scripts/tool put beside it.
func startTransformers(t *testing.T) server {
	t.Helper()
	program := toolPath(t, "TRANSFORMERS", "transformers")
	port := harness.FreePorts(t, 1)[0]
	s := server{Sandbox: harness.NewSandbox(t), engine: engine{streamsUsage: true}, url: "http://127.0.0.1:" + port}
	s.Env = append(s.Env, "OMP_NUM_THREADS=1", "HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1", "HF_HUB_DISABLE_UPDATE_CHECK=1")
	// The server names a model by its folder.
	harness.Must(t, os.MkdirAll(filepath.Dir(s.Path(modelName)), 0o700))
	harness.Must(t, os.Symlink(filepath.Join(program, "../../model"), s.Path(modelName)))
	s.Daemon(t, program, "serve", modelName, "--host", "127.0.0.1", "--port", port, "--device", "cpu", "--dtype", "float32")
	s.await(t, "transformers serve", "/health")
	return s
}

// The second questions can only be answered from the history.
const questions = `{"session_id": "a", "text": "What is the capital of France?", "output_length": 30}
{"session_id": "a", "text": "Repeat the name of that city.", "output_length": 10}
{"session_id": "b", "text": "What is the capital of Japan?", "output_length": 30}
{"session_id": "b", "text": "Repeat the name of that city.", "output_length": 10}
`

func TestTrainedModel(t *testing.T) {
	s := startTransformers(t)
	const greedy = " --extra-inputs temperature:0"

	t.Run("each session keeps its own history", func(t *testing.T) {
		r := s.profile(t, 4, "--session-concurrency 2 --input-file "+s.Write(t, "questions.jsonl", questions)+greedy)
		histories := map[int][]harness.Message{}
		for _, x := range harness.ReadLines[harness.Text](t, "text.jsonl", r.folder) {
			u := r.turns[2*x.Session+x.Turn-1]
			t.Logf("%v: %q, %d tokens, %s", u, x.Reply, u.OutputTokens, u.FinishReason)
			if city := map[string]string{"a": "Paris", "b": "Tokyo"}[u.SessionID]; !strings.Contains(x.Reply, city) {
				t.Errorf("%v: got the reply %q, want one with %s", u, x.Reply, city)
			}
			prompt := append(histories[x.Session], x.Messages...)
			if want := s.promptTokens(t, prompt); u.PromptTokens != want {
				t.Errorf("%v: got a prompt of %d tokens, want %d", u, u.PromptTokens, want)
			}
			histories[x.Session] = append(prompt, harness.Message{Role: "assistant", Content: x.Reply})
		}
		// The model stops by itself, and this server cannot force it on.
		r.checkFinding(t, "short_outputs", true)
	})

	t.Run("synthetic text has its length in a trained vocabulary", func(t *testing.T) {
		const input, output = 40, 4
		r := s.profile(t, 2, sessions(1, 2, input, output)+greedy)
		if got, want := r.turns[0].PromptTokens, input+s.templateTokens(t, 1); got != want {
			t.Errorf("got a first prompt of %d tokens, want %d", got, want)
		}
		for _, u := range r.turns {
			if u.OutputTokens < 1 || u.OutputTokens > output {
				t.Errorf("%v: got %d tokens, want 1 to %d", u, u.OutputTokens, output)
			}
		}
	})
}
