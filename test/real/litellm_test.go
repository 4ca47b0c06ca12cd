//go:build real

package real

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"testing"

	"example.com/parley/test/internal/harness"
)

// python returns the path of the Python that has the packages of scripts/requirements.txt.
func python(t *testing.T) string {
	t.Helper()
	return toolPath(t, "PYTHON", "python")
}

// liteLLMLog is the file, in the proxy's sandbox, that gets LiteLLM's standard logging payload for each request.
const liteLLMLog = "litellm.jsonl"

const liteLLMConfig = `model_list:
  - model_name: %[1]s
    litellm_params: {model: hosted_vllm/%[1]s, api_base: %[2]s/v1, api_key: none}
litellm_settings:
  callbacks: logger.logger
router_settings:
  num_retries: 0
`

const liteLLMLogger = `import json
from litellm.integrations.custom_logger import CustomLogger

class Logger(CustomLogger):
    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        with open("` + liteLLMLog + `", "a") as file:
            file.write(json.dumps(kwargs["standard_logging_object"], default=str) + "\n")

    async_log_failure_event = async_log_success_event

logger = Logger()
`

// startLiteLLM returns a LiteLLM proxy in front of upstream. Its clients must send its key.
// It has its own sandbox, so it outlives its upstream.
func startLiteLLM(t *testing.T, upstream server) server {
	t.Helper()
	port := harness.FreePorts(t, 1)[0]
	s := server{Sandbox: harness.NewSandbox(t), engine: upstream.engine, url: "http://127.0.0.1:" + port, key: "sk-" + rand.Text()}
	// This version has no telemetry, but without these it fetches files from the internet.
	for _, name := range []string{"MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"} {
		s.Env = append(s.Env, "LITELLM_LOCAL_"+name+"=True")
	}
	s.Env = append(s.Env, "HF_HUB_OFFLINE=1", "LITELLM_MODE=PRODUCTION") // The mode keeps it from loading a .env file.
	s.Env = append(s.Env, "LITELLM_MASTER_KEY="+s.key)
	s.Write(t, liteLLMLog, "")
	s.Write(t, "logger.py", liteLLMLogger)
	config := s.Write(t, "config.yaml", fmt.Sprintf(liteLLMConfig, modelName, upstream.url))
	s.Daemon(t, filepath.Join(filepath.Dir(python(t)), "litellm"), "--config", config, "--host", "127.0.0.1", "--port", port)
	s.await(t, "LiteLLM", "/health/liveliness")
	return s
}
