//go:build real

package real

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"example.com/parley/internal/replaytest"
	"example.com/parley/test/internal/harness"
)

const recordedLog = "calls.jsonl"

// By default llama-server picks a slot by the likeness of prompts, so its cache hits depend on which slots are busy.
// This one saves and searches its prompt cache for every request.
var cachingServer = llamaServer.with("--parallel", "1", "--slot-prompt-similarity", "0")

func TestRoundTrip(t *testing.T) {
	recorder := startRecorder(t, cachingServer.start(t, fullVocabulary(t)))
	original := runApp(t, recorder)
	checkReplay(t, original, recorder.awaitLog(t, recordedLog, len(original)))
}

// The same requests pass the instrumentation, the recorder and LiteLLM, and each writes its own log.
func TestRoundTripOfThreeLogs(t *testing.T) {
	const spans = "spans.jsonl"
	proxy := startLiteLLM(t, cachingServer.start(t, fullVocabulary(t)))
	recorder := startRecorder(t, proxy)
	recorder.Env = append(recorder.Env,
		"OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only")
	original := runApp(t, recorder, spans)
	for _, log := range []string{
		recorder.awaitLog(t, recordedLog, len(original)), proxy.awaitLog(t, liteLLMLog, len(original)), recorder.Path(spans),
	} {
		t.Run(filepath.Base(log), func(t *testing.T) { checkReplay(t, original, log) })
	}
}

// startRecorder returns "parley record" in front of upstream.
func startRecorder(t *testing.T, upstream server) server {
	t.Helper()
	port := harness.FreePorts(t, 1)[0]
	s := server{Sandbox: harness.NewSandbox(t), engine: upstream.engine, url: "http://127.0.0.1:" + port, key: upstream.key}
	s.Daemon(t, harness.Parley, "record", "--upstream", upstream.url, "--port", port, "--output", recordedLog)
	s.await(t, "the recorder", "/v1/models")
	return s
}

// runApp sends the traffic to s through the official clients, and returns the usage that they were told.
func runApp(t *testing.T, s server, args ...string) (usage []replaytest.Usage) {
	t.Helper()
	requests, err := json.Marshal(replaytest.Traffic())
	harness.Must(t, err)
	app := filepath.Join(harness.Root, "test/real/testdata/app.py")
	args = append([]string{app, s.url, cmp.Or(s.key, "none"), modelName, s.Write(t, "requests.json", string(requests))}, args...)
	for line := range strings.Lines(s.Run(t, python(t), args...)) {
		usage = append(usage, harness.Decode[replaytest.Usage](t, line))
	}
	return usage
}

// awaitLog returns the path of a log once it has that many lines, since a proxy logs a call after it has answered.
func (s server) awaitLog(t *testing.T, name string, lines int) string {
	t.Helper()
	s.Await(t, name, func() bool { return strings.Count(harness.Read(t, s.Path(name)), "\n") >= lines })
	return s.Path(name)
}

// checkReplay replays log on a fresh server. Every turn keeps its logged time, and so its place in the order,
// because in llama-server's cache a session can take over the entry of another that opens alike.
func checkReplay(t *testing.T, original []replaytest.Usage, log string) {
	t.Helper()
	r := cachingServer.start(t, fullVocabulary(t)).profile(t, len(original), "--timestamps all --input-file "+log)
	replaytest.Check(t, original, r.folder)
}
