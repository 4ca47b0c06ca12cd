package calls

import (
	"bytes"
	"cmp"
	"strings"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// liteLLMDecoder reads both of LiteLLM's forms: the payload that its callbacks get, and the rows of its spend log.
type liteLLMDecoder struct{}

func newLiteLLMDecoder() Decoder { return liteLLMDecoder{} }

func matchesLiteLLM(r rows.Record) bool {
	return r.Has("call_type") && r.HasAny("starttime", "start_time")
}

func (liteLLMDecoder) Decode(r rows.Record, log *Log) error {
	c := calllog.Call{ID: field(r, "request_id", "id").Plain(), Model: field(r, "model").Plain()}
	if reason := liteLLMSkips(r); reason != "" {
		log.Skip(c, reason)
		return nil
	}
	c.Session = cmp.Or(field(r, "session_id").Plain(), field(r, "trace_id").Plain())
	c.Failed = strings.HasPrefix(field(r, "status").Plain(), "fail")
	if err := log.readTimes(r, &c); err != nil {
		return err
	}
	metadata := embedded(field(r, "metadata"))
	c.SetUsage(metadata.Member("additional_usage_values"))
	c.SetUsage(metadata.Member("usage_object"))
	request := embedded(field(r, "proxy_server_request"))
	if len(request) <= len("{}") {
		request = embedded(metadata.Member("proxy_server_request"))
	}
	if messages := embedded(field(r, "messages")); len(messages) > len("{}") && len(request) <= len("{}") {
		parameters := embedded(field(r, "model_parameters"))
		fields := []rows.Field{rows.NewField([]byte("messages"), messages)}
		if tools := parameters.Member("tools"); tools != nil {
			fields = append(fields, rows.NewField([]byte("tools"), tools))
		}
		request = rows.Value(rows.Object(fields))
	}
	response := embedded(field(r, "response"))
	readBodies(&c, request, response)
	// Messages that are all redacted alike would make one conversation of all. Long ones are cut the same way each time.
	switch {
	case bytes.Contains(request, []byte("redacted-by-litellm")):
		c.Prompt, c.Reply = nil, nil
	case bytes.Contains(request, []byte("litellm_truncated")):
		for i := range c.Prompt {
			c.Prompt[i].JSON = nil
		}
	}
	if bytes.Contains(response, []byte("redacted-by-litellm")) {
		c.Reply = nil
	}
	if err := readCounts(r, &c); err != nil {
		return err
	}
	log.AddTraced(c)
	return nil
}

// liteLLMSkips returns why r is not a call to a model that generates text, or "".
func liteLLMSkips(r rows.Record) string {
	if strings.EqualFold(field(r, "cache_hit").Plain(), "true") {
		return "the gateway answered them from its own cache"
	}
	kind := field(r, "call_type").Plain()
	for _, other := range []string{"embedding", "image", "speech", "transcription", "moderation", "rerank", "batch", "file", "mcp", "search", "ocr"} {
		if strings.Contains(kind, other) {
			return notGeneration
		}
	}
	return ""
}

func (liteLLMDecoder) Finish(*Log) ([]string, error) { return nil, nil }
