package calllog

import (
	"reflect"
	"strings"
	"testing"
)

// exchanges holds one conversation in three APIs: a reply, and the next request, which has a copy of it.
var exchanges = map[string]struct{ reply, next string }{
	"chat": {
		`{"id":"r","choices":[{"message":{"role":"assistant","content":"Wait.\n","reasoning_content":"hm","tool_calls":[
			{"id":"a","function":{"name":"look","arguments":"{\"q\": \"\\u00e9\", \"n\": 1.0}"}},{"id":"b","function":{"name":"now","arguments":""}}]}}],
			"usage":{"prompt_tokens":30,"completion_tokens":7.0,"prompt_tokens_details":{"cached_tokens":16}}}`,
		`{"model":"m","tools":[{"type":"function","function":{"name":"look","parameters":{"type":"object"}}}],"messages":[
			{"role":"system","content":"Be brief."},{"role":"user","content":[{"type":"text","text":"Hi"}]},
			{"role":"assistant","content":"Wait.","tool_calls":[
				{"id":"a","function":{"name":"look","arguments":"{\"n\":1,\"q\":\"é\"}"}},{"id":"b","function":{"name":"now","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"a","content":"one"},{"role":"tool","tool_call_id":"b","content":"two"},{"role":"user","content":"Go on"}]}`,
	},
	"messages": {
		`{"id":"r","type":"message","role":"assistant","content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"Wait."},
			{"type":"tool_use","id":"a","name":"look","input":{"q":"é","n":1}},{"type":"tool_use","id":"b","name":"now","input":{}}],
			"usage":{"input_tokens":10,"cache_read_input_tokens":16,"cache_creation_input_tokens":4,"output_tokens":7}}`,
		`{"model":"m","tools":[{"name":"look","input_schema":{"type": "object"},"cache_control":{"type":"ephemeral"}}],
			"system":[{"type":"text","text":"x-anthropic-billing-header: cch=1;"},{"type":"text","text":"Be brief.","cache_control":{}}],"messages":[
			{"role":"user","content":"Hi"},
			{"role":"assistant","content":[{"type":"text","text":"Wait."},
				{"type":"tool_use","id":"a","name":"look","input":{"q":"é","n":1}},{"type":"tool_use","id":"b","name":"now","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"one"},
				{"type":"tool_result","tool_use_id":"b","content":[{"type":"text","text":"two"}]},{"type":"text","text":"Go on"}]}]}`,
	},
	"responses": {
		`{"id":"r","error":null,"output":[{"type":"reasoning","content":[{"type":"reasoning_text","text":"hm"}]},
			{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Wait."}]},
			{"type":"function_call","call_id":"a","name":"look","arguments":"{\"q\":\"é\",\"n\":1}"},{"type":"function_call","call_id":"b","name":"now","arguments":"{}"}],
			"usage":{"input_tokens":30,"output_tokens":7,"input_tokens_details":{"cached_tokens":16}}}`,
		`{"model":"m","tools":[{"type":"function","name":"look","parameters":{"type":"object"}}],"instructions":"Be brief.","input":[
			{"role":"user","content":[{"type":"input_text","text":"Hi"}]},{"type":"reasoning","summary":[]},{"type":"message","role":"assistant","content":"Wait."},
			{"type":"function_call","call_id":"a","name":"look","arguments":"{\"q\":\"é\",\"n\":1}"},{"type":"function_call","call_id":"b","name":"now","arguments":"{}"},
			{"type":"function_call_output","call_id":"a","output":"one"},{"type":"function_call_output","call_id":"b","output":"two"},{"role":"user","content":"Go on"}]}`,
	},
}

func TestEveryAPIHashesAlike(t *testing.T) {
	var p Parser
	var want Call
	if err := p.Request(&want, []byte(exchanges["chat"].next)); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, m := range want.Prompt {
		got = append(got, m.Role)
	}
	if strings.Join(got, " ") != "tools system user assistant tool tool user" || want.Prompt[1].Bytes != len("Be brief.") {
		t.Fatalf("prompt %+v", want.Prompt)
	}
	copied := want.Prompt[3].Hash
	for name, e := range exchanges {
		var c Call
		if err := p.Request(&c, []byte(e.next)); err != nil || !reflect.DeepEqual(c, want) {
			t.Errorf("%s: request %+v, %v; want %+v", name, c, err, want)
		}
		if err := p.Reply(&c, []byte(e.reply)); err != nil || c.Reply.Hash != copied {
			t.Errorf("%s: reply %+v, %v; want hash %s", name, c.Reply, err, copied)
		}
		if c.ID != "r" || c.PromptTokens != 30 || c.OutputTokens != 7 || *c.CachedTokens != 16 {
			t.Errorf("%s: usage %+v", name, c)
		}
	}
	if m := p.Streamed("Wait.", `look{"q": "é", "n": 1}now`); m.Hash != copied {
		t.Errorf("streamed %+v, want hash %s", m, copied)
	}
	if m := p.Streamed("Wait.", `look{"q": "é", "n": 2}now`); m.Hash == copied {
		t.Error("other arguments hash alike")
	}
	if m := (Parser{Key: []byte("k")}).Streamed("Wait.", `look{"q": "é", "n": 1}now`); m.Hash == copied {
		t.Error("the key changes nothing")
	}
}

func TestKeptTextIsChatCompletions(t *testing.T) {
	for list, want := range map[string]string{
		`"a<b"`: `{"role":"user","content":"a<b"}`,
		`{"role":"user","parts":[{"type":"text","content":"Hi"}]}`:                                       `{"role":"user","content":"Hi"}`,
		`[{"role":"tool","parts":[{"type":"tool_call_response","id":"a","response":{"n":1}}]}]`:          `{"role":"tool","content":"{\"n\":1}","tool_call_id":"a"}`,
		`[{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}]`:          `{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]}`,
		`[{"role":"user","content":[{"type":"image","source":{"media_type":"image/png","data":"AA"}}]}]`: `{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AA"}}]}`,
	} {
		got, err := Parser{KeepText: true}.Messages([]byte(list))
		if err != nil || len(got) != 1 || string(got[0].JSON) != want {
			t.Errorf("%s: got %s, %v; want %s", list, encode(got), err, want)
		}
	}
}

func TestRequestIDs(t *testing.T) {
	for body, want := range map[string]Call{
		`{"prompt":["a"],"metadata":{"user_id":"user_1_account_2_session_s"}}`: {Session: "s"},
		`{"input":"a","metadata":{"user_id":"{\"session_id\":\"s\"}"}}`:        {Session: "s"},
		`{"input":"a","metadata":{"user_id":"someone"}}`:                       {},
		`{"input":"a","conversation":{"id":"s"}}`:                              {Session: "s"},
		`{"input":"a","previous_response_id":"r"}`:                             {Previous: "r"},
	} {
		var c Call
		if err := (Parser{}).Request(&c, []byte(body)); err != nil || c.Session != want.Session || c.Previous != want.Previous {
			t.Errorf("%s: got %+v, %v", body, c, err)
		}
	}
	for _, body := range []string{``, `{"messages":[`, `{}`, `[1]`, `{"messages":7}`} {
		if (Parser{}).Request(new(Call), []byte(body)) == nil || (Parser{}).Reply(new(Call), []byte(body)) == nil {
			t.Errorf("%q was read", body)
		}
	}
}
