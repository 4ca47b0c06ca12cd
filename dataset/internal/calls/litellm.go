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
	c := calllog.Call{ID: r.First("request_id", "id").Plain(), Model: r.First("model").Plain(), Traced: true}
	if reason := liteLLMSkips(r); reason != "" {
		log.Skip(c, reason)
		return nil
	}
	c.Session = cmp.Or(r.First("session_id").Plain(), r.First("trace_id").Plain())
	c.Failed = strings.HasPrefix(r.First("status").Plain(), "fail")
	var err error
	if c.Start, err = optionalTime(r, "starttime", "start_time"); err != nil {
		return err
	}
	if c.End, err = optionalTime(r, "endtime", "end_time"); err != nil {
		return err
	}
	metadata := rows.Embedded(r.First("metadata").Value)
	c.SetUsage(metadata.Member("additional_usage_values"))
	c.SetUsage(metadata.Member("usage_object"))
	request := rows.Embedded(r.First("proxy_server_request").Value)
	if len(request) <= len("{}") {
		request = rows.Embedded(metadata.Member("proxy_server_request"))
	}
	if messages := rows.Embedded(r.First("messages").Value); len(messages) > len("{}") && len(request) <= len("{}") {
		parameters := rows.Embedded(r.First("model_parameters").Value)
		fields := []rows.Field{rows.NewField([]byte("messages"), messages)}
		if tools := parameters.Member("tools"); tools != nil {
			fields = append(fields, rows.NewField([]byte("tools"), tools))
		}
		request = rows.Value(rows.Object(fields))
	}
	response := rows.Embedded(r.First("response").Value)
	ReadBodies(&c, request, response)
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
	for key, count := range map[string]*int{"prompt_tokens": &c.PromptTokens, "completion_tokens": &c.OutputTokens} {
		if v, ok := r.Get(key); ok {
			tokens, err := v.Tokens(key)
			if err != nil {
				return err
			}
			*count = cmp.Or(int(tokens), *count)
		}
	}
	log.Add(c)
	return nil
}

// liteLLMSkips returns why r is not a call to a model that generates text, or "".
func liteLLMSkips(r rows.Record) string {
	if strings.EqualFold(r.First("cache_hit").Plain(), "true") {
		return "the gateway answered them from its own cache"
	}
	kind := r.First("call_type").Plain()
	for _, other := range []string{"embedding", "image", "speech", "transcription", "moderation", "rerank", "batch", "file", "mcp", "search", "ocr"} {
		if strings.Contains(kind, other) {
			return NotGeneration
		}
	}
	return ""
}

func (liteLLMDecoder) Finish(*Log) ([]string, error) { return nil, nil }
