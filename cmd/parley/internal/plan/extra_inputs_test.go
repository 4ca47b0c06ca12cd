package plan

import (
	"slices"
	"strings"
	"testing"
)

func TestExtraInputs(t *testing.T) {
	for items, want := range map[string]string{
		"a:TRUE b:False c:-1 d:0.50 e:007 f:.5 g:1e-5": `{"a":true,"b":false,"c":-1,"d":0.50,"e":7,"f":0.5,"g":1e-5}`,
		"a b:1.2.3 c:nan d:18446744073709551615":       `{"a":null,"b":"1.2.3","c":"nan","d":18446744073709551615}`,
		`a:1 {"a":"-1","b":{"c":[1]}}`:                 `{"a":"-1","b":{"c":[1]}}`,

		"a:b:c": "", "a:": "", ":b": "", "a:1 a:2": "", `{"a":1} a:2`: "", `{a:1}`: "",
	} {
		if got, err := extraInputs(strings.Fields(items)); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %s and %v, want %s", items, got, err, want)
		}
	}
}

func TestRedactField(t *testing.T) {
	for text, want := range map[string]string{
		"max_tokens:5":                        "max_tokens:5",
		"prompt_cache_key:a":                  "prompt_cache_key:a",
		"token:a":                             "token:REDACTED",
		`{"eos_token":"a","x":{"token":"b"}}`: `{"eos_token":"a","x":{"token":"REDACTED"}}`,
		"aws_secret_access_key:a":             "aws_secret_access_key:REDACTED",
		"aws_access_key_id:a":                 "aws_access_key_id:REDACTED",
		"azure_ad_token:a":                    "azure_ad_token:REDACTED",
		"secret_key:a":                        "secret_key:REDACTED",
		"developer_token:a":                   "developer_token:REDACTED",
		"sessionToken:a":                      "sessionToken:REDACTED",
		"return_token:true":                   "return_token:true",
		`{"stop_token_ids":[1],"min_tokens":2,"top_k":3,"bypass":"a","keywords":["b"]}`: `{"stop_token_ids":[1],"min_tokens":2,"top_k":3,"bypass":"a","keywords":["b"]}`,
		`{"a":[{"vertex_credentials":{"b":["c", 12]}}],"d":"e"}`:                        `{"a":[{"vertex_credentials":{"b":["REDACTED", "REDACTED"]}}],"d":"e"}`,
		`{"extra_headers":{"X-Mine":"a"},"api\u005fkey" : 7}`:                           `{"extra_headers":{"X-Mine":"REDACTED"},"api\u005fkey" : "REDACTED"}`,
		`{"api_base":"https://u:p@h/v1?k=v","b":"https://h/v1"}`:                        `{"api_base":"https://REDACTED@h/v1?REDACTED","b":"https://h/v1"}`,
		`{"api_key":"a`:                      "REDACTED",
		"API_KEY:a":                          "API_KEY:REDACTED",
		`{"x": {"password": "a\"b"}, "n":1}`: `{"x": {"password": "REDACTED"}, "n":1}`,
	} {
		if got := redactField(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestSecretValues(t *testing.T) {
	got := secretValues([]byte(`{"api_key":"a\"b","stop":"c","x":{"token":"d"}}`))
	if want := []string{`a"b`, "d"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
