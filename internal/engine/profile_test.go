package engine

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const format1 = "testdata/format1.json" // Never edit it: every later version must read it.

func TestFormat1LoadsWholeAndSurvivesSaving(t *testing.T) {
	want := Profile{
		Format: 1, Source: "light, heavy", Model: "tiny", Notes: []string{"A note."},
		Params:  Params{20, 0.5, 8, 0.05, 100, 0.25, 4e-5, 1e-6, true, 16, 2048, 28000, 30000},
		AtLeast: AtLeast{StepTokens: true, KVTokens: true},
		Seen:    Seen{237, 2400, 120, 40, 52000},
		Error:   &FitError{HeldOut: 56, TTFT: Deviation{new(0.02), new(0.08)}, Latency: Deviation{new(-0.01), new(0.06)}},
	}
	saved := filepath.Join(t.TempDir(), "server.json")
	if err := want.Save(saved); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{format1, saved} {
		if got, err := Load(path); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", path, got, err)
		}
	}
}

func TestADamagedProfileGetsAClearError(t *testing.T) {
	good, err := os.ReadFile(format1)
	if err != nil {
		t.Fatal(err)
	}
	edit := func(from, to string) string { return strings.Replace(string(good), from, to, 1) }
	for text, want := range map[string]string{
		string(good[:60]):                 "line 4: unexpected end",
		"":                                "line 1",
		"[]":                              "not a JSON object",
		"{}":                              "no format number",
		`{"format": 2, "params": "new"}`:  "format 2, and this Parley reads up to format 1",
		edit(`"token_ms"`, `"tokens_ms"`): "params.token_ms is missing",
		edit("28000", "null"):             "params.kv_tokens is missing",
		edit("28000", `"28k"`):            "params.kv_tokens cannot be the string",
		edit("28000", "-1"):               "kv_tokens is -1",
		edit(`_ms": 8`, `_ms": 0`):        "step_ms is 0",
	} {
		path := filepath.Join(t.TempDir(), "server.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, want)
		}
	}
}
