package calls

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// langfuseDecoder reads Langfuse's downloads of a trace, the pages of its API, and the tables of a bulk export.
type langfuseDecoder struct{ spanTrees }

func newLangfuseDecoder() Decoder { return &langfuseDecoder{} }

func matchesLangfuse(r rows.Record) bool {
	isScore := r.Has("id", "trace_id", "observation_id", "data_type")
	return isObservation(r) || isLangfuseTrace(r) || isScore || isLangfuseTrace(nested(r, "trace")) ||
		isObservation(firstItem(r, "observations")) || isObservation(firstItem(r, "data")) ||
		isLangfuseTrace(firstItem(r, "data")) || isLangfuseTrace(firstItem(r, "traces"))
}

func isObservation(r rows.Record) bool {
	return r.Has("id", "type") && r.HasAny("traceid", "trace_id") && r.HasAny("starttime", "start_time")
}

func isLangfuseTrace(r rows.Record) bool {
	return r.Has("id", "timestamp", "session_id") && r.HasAny("bookmarked", "htmlpath", "release")
}

var langfuseKinds = map[string]spanKind{"GENERATION": modelSpan, "EMBEDDING": embeddingSpan, "AGENT": agentSpan, "TOOL": toolSpan}

func (d *langfuseDecoder) Decode(r rows.Record, log *Log) error {
	text := func(keys ...string) string { return r.First(keys...).Plain() }
	if !isObservation(r) {
		if strings.EqualFold(text("type"), "GENERATION") {
			return fmt.Errorf("the generation lacks its id, trace id or start time (keys found: %s); export those too", r.KeyList())
		}
		if session := text("session_id"); session != "" && !r.HasAny("traceid", "trace_id") {
			d.trace(text("id")).session = session
		}
		return eachNested(r, []string{"trace", "traces", "observations", "data"}, func(r rows.Record) error { return d.Decode(r, log) })
	}
	s := &span{id: text("id"), parentID: text("parentobservationid", "parent_observation_id"), kind: langfuseKinds[strings.ToUpper(text("type"))]}
	if s.id == "" {
		return errors.New("the observation's id is empty; export the observations with their ids")
	}
	c := &s.call
	c.Session, c.Model, c.Failed = text("session_id"), text("model", "provided_model_name", "providedmodelname"), text("level") == "ERROR"
	var errs [4]error
	c.Start, errs[0] = optionalTime(r, "starttime", "start_time")
	c.End, errs[1] = optionalTime(r, "endtime", "end_time")
	c.FirstToken, errs[2] = optionalTime(r, "completionstarttime", "completion_start_time")
	if s.kind == modelSpan && strings.Contains(c.Model, "embed") { // Older clients log an embedding as a generation.
		s.kind = embeddingSpan
	}
	if s.kind == modelSpan {
		errs[3] = readLangfuseUsage(r, c)
		readLangfuseMessages(r, c)
	}
	d.add(text("traceid", "trace_id"), s)
	return cmp.Or(errs[:]...)
}

// readLangfuseUsage adds up the kinds of input and of output, since Langfuse counts each token under one kind.
func readLangfuseUsage(r rows.Record, c *calllog.Call) error {
	usage := nested(r, "usagedetails", "usage_details")
	if len(usage.Fields) == 0 {
		usage = nested(r, "usage")
	}
	if len(usage.Fields) == 0 {
		usage.Fields = []rows.Field{r.First("inputusage", "prompttokens"), r.First("outputusage", "completiontokens")}
	}
	var input, output, moreInput, moreOutput, total int
	for _, f := range usage.Fields {
		key := f.Key()
		if f.Value == nil || f.IsNull() || f.Value[0] == '{' || key == "unit" || strings.Contains(key, "cost") {
			continue
		}
		count, err := f.Tokens(string(f.Name))
		if err != nil {
			return err
		}
		n := int(count)
		switch key {
		case "input", "input_tokens", "inputusage", "prompt_tokens", "prompttokens":
			input = n
		case "output", "output_tokens", "outputusage", "completion_tokens", "completiontokens":
			output = n
		case "total", "total_tokens":
			total = n
		case "input_cached_tokens", "input_cache_read", "cache_read_input_tokens", "prompt_details.cache_read":
			c.CachedTokens = &n
			fallthrough
		default:
			if strings.Contains(key, "input") {
				moreInput += n
			} else if strings.Contains(key, "output") {
				moreOutput += n
			}
		}
	}
	c.PromptTokens, c.OutputTokens = input+moreInput, output+moreOutput
	// Older clients count cached and reasoning tokens twice, which the total shows.
	if input+output == total && input >= moreInput && output >= moreOutput {
		c.PromptTokens, c.OutputTokens = input, output
	}
	return nil
}

// readLangfuseMessages reads an input that is a list of messages or a request. Any other input is a program's own summary.
func readLangfuseMessages(r rows.Record, c *calllog.Call) {
	request, reply := rows.Embedded(r.First("input").Value), rows.Embedded(r.First("output").Value)
	if isMessageList(request) {
		var messages, tools [][]byte
		for m := range request.Children() {
			// The integration with LangChain lists the tools' definitions after the messages.
			if content := m.Member("content"); m.Member("role").Plain() == "tool" && content.Member("function") != nil {
				tools = append(tools, content)
			} else {
				messages = append(messages, m)
			}
		}
		request = fmt.Appendf(nil, `{"messages":%s,"tools":%s}`, []byte(rows.Array(messages)), []byte(rows.Array(tools)))
	} else if !isMessageList(request.Member("messages")) && request.Member("input") == nil {
		return
	}
	if reply != nil && reply.IsString() {
		reply = fmt.Appendf(nil, `{"role":"assistant","content":%s}`, []byte(reply))
	}
	setMessages(c, request, reply)
}
