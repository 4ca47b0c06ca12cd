//go:build real

package real

import (
	"os"
	"strconv"
	"testing"
)

// modelName is the model of GenAI-Perf's tutorial. The tiny model is served under its name.
const modelName = "TinyLlama/TinyLlama-1.1B-Chat-v1.0"

// window is the context, in tokens, that llama-cpp-python and Ollama are given.
const window = 2048

// An engine is a kind of inference server.
type engine struct {
	name      string
	variable  string                                // of the environment; holds the program's path
	args      func(modelFile, port string) []string // that start the server
	load      func(t *testing.T, s server)          // if set, gives the running server its model
	readyPath string                                // answers 200 once the server is up
	model     shape                                 // tiny, unless it is set

	streamsUsage, reportsCache bool
}

var (
	llamaServer = engine{
		name: "llama-server", variable: "LLAMA_SERVER", args: llamaServerArgs, readyPath: "/health",
		streamsUsage: true, reportsCache: true,
	}
	llamaCppPython = engine{
		name: "llama-cpp-python", variable: "LLAMA_CPP_PYTHON", args: llamaCppPythonArgs, readyPath: "/v1/models",
	}
	ollama = engine{
		name: "ollama", variable: "OLLAMA", args: ollamaArgs, load: ollamaCreate, readyPath: "/api/version",
		streamsUsage: true,
	}

	// By default, llama-cpp-python cuts a stream when another request arrives.
	queueingLlamaCppPython = llamaCppPython.with("--interrupt_requests", "False")

	engines = []engine{llamaServer, queueingLlamaCppPython, ollama}
)

// with returns e with further arguments.
func (e engine) with(more ...string) engine {
	args := e.args
	e.args = func(modelFile, port string) []string { return append(args(modelFile, port), more...) }
	return e
}

func llamaServerArgs(modelFile, port string) []string {
	const slots = 4
	return []string{
		"--model", modelFile, "--alias", modelName,
		"--host", "127.0.0.1", "--port", port, "--threads", "1", "--threads-batch", "1",
		"--parallel", strconv.Itoa(slots), "--ctx-size", strconv.Itoa(slots * contextLength),
		"--offline", "--no-webui",
	}
}

func llamaCppPythonArgs(modelFile, port string) []string {
	return []string{
		"-m", "llama_cpp.server", "--model", modelFile, "--model_alias", modelName,
		"--host", "127.0.0.1", "--port", port, "--n_threads", "1", "--n_threads_batch", "1",
		"--n_ctx", strconv.Itoa(window),
	}
}

func ollamaArgs(_, _ string) []string { return []string{"serve"} }

// ollamaModelfile repeats chatTemplate, since Ollama reads only Go's template language.
const ollamaModelfile = `FROM ./` + modelFileName + `
PARAMETER num_thread 1
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
`

func ollamaCreate(t *testing.T, s server) {
	t.Helper()
	s.Write(t, "Modelfile", ollamaModelfile)
	s.Run(t, os.Getenv(s.variable), "create", modelName)
}
