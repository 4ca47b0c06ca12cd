package genaiperf

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"example.com/parley/report"
)

// savedRun is a run with its flags. Their secrets were hidden before they were saved.
type savedRun struct {
	report.Run
	flags map[string]json.RawMessage
}

func savedRunOf(run report.Run) savedRun {
	saved := savedRun{Run: run}
	_ = json.Unmarshal(run.Settings, &saved.flags) // A run made through the library has none.
	return saved
}

// flag returns nil for a flag that was not saved.
func (r savedRun) flag(name string) json.RawMessage {
	return r.flags[strings.ReplaceAll(name, "-", "_")]
}

// positive reports whether a flag is a number above 0.
func (r savedRun) positive(name string) bool {
	var n float64
	return json.Unmarshal(r.flag(name), &n) == nil && n > 0
}

func (r savedRun) text(name string) (text string) {
	_ = json.Unmarshal(r.flag(name), &text)
	return text
}

func (r savedRun) list(name string) []string {
	list := []string{}
	_ = json.Unmarshal(r.flag(name), &list)
	return list
}

// ExportName returns how the names of GenAI-Perf's two result files begin: x_genai_perf for --profile-export-file x.json.
func ExportName(run report.Run) string {
	name := savedRunOf(run).text("profile-export-file")
	name = name[strings.LastIndexAny(name, `/\`)+1:] // run.json may come from anyone, so the name may hold no path.
	return cmp.Or(strings.TrimSuffix(name, path.Ext(name)), name, "profile_export") + "_genai_perf"
}

// asksForSessions reports whether a run's flags ask for sessions, and not for single requests.
func asksForSessions(run report.Run) bool {
	return slices.ContainsFunc([]string{"session-concurrency", "session-rate", "num-sessions"}, savedRunOf(run).positive)
}

// inputConfig returns a run's settings as the JSON object that GenAI-Perf calls input_config.
func inputConfig(run report.Run) []byte { return []byte(tree.json(savedRunOf(run))) }

func (k key) json(run savedRun) string {
	switch {
	case k.keys != nil:
		members := make([]string, len(k.keys))
		for i, child := range k.keys {
			members[i] = encode(child.name) + ":" + child.json(run)
		}
		return "{" + strings.Join(members, ",") + "}"
	case k.write != nil:
		return encode(k.write(run))
	}
	return cmp.Or(string(run.flag(k.flag)), k.byDefault, `""`)
}

// encode is for values that cannot fail to encode.
func encode(value any) string {
	data, _ := json.Marshal(value) //nolint:errchkjson // see above
	return string(data)
}

func (r savedRun) models() any { return append([]string{}, r.Models...) }

func (r savedRun) url() any {
	urls := r.list("url")
	if len(urls) == 0 {
		for _, url := range r.URLs {
			host, _, _ := strings.Cut(strings.TrimPrefix(url, "http://"), "/")
			urls = append(urls, host)
		}
	}
	return strings.Join(urls, ",")
}

func (r savedRun) endpointType() string { return cmp.Or(r.text("endpoint-type"), "chat") }

// API returns the API that an endpoint type speaks. GenAI-Perf has two more names for chat with pictures.
func API(endpointType string) string {
	if endpointType == "multimodal" || endpointType == "vision" {
		return "chat"
	}
	return endpointType
}

func (r savedRun) path() any {
	usual := "v1/" + strings.Replace(API(r.endpointType()), "chat", "chat/completions", 1)
	return cmp.Or(strings.TrimLeft(r.text("endpoint"), " /"), usual)
}

func (r savedRun) outputFormat() any {
	return "openai_" + strings.Replace(r.endpointType(), "chat", "chat_completions", 1)
}

func (r savedRun) stimulus() any {
	given := map[string]any{}
	for _, k := range stimuli.keys {
		if r.positive(k.flag) {
			given[k.name] = r.flag(k.flag)
		}
	}
	switch {
	case r.positive("session-concurrency"): // It overrides these two.
		delete(given, "concurrency")
		delete(given, "request_rate")
	case len(given) > 0:
	case r.Load.Speedup > 0:
		given["fixed_schedule"] = ""
	default:
		given["concurrency"] = r.Load.Concurrency
	}
	return given
}

func (r savedRun) measurement() any {
	switch {
	case r.positive("measurement-interval"):
		return map[string]any{"mode": "interval", "num": r.flag("measurement-interval")}
	case r.positive("request-count"):
		return map[string]any{"mode": "request_count", "num": r.flag("request-count")}
	case r.promptSource() == "synthetic" && !asksForSessions(r.Run) && r.Load.DurationMS == 0:
		return map[string]any{"mode": "request_count", "num": max(10, 2*r.Load.Concurrency)}
	}
	return map[string]any{"mode": "request_count", "num": ""}
}

func (r savedRun) goodput() any {
	if len(r.Goodput) == 0 {
		return ""
	}
	limits := map[string]float64{}
	for _, limit := range r.Goodput {
		limits[limit.Metric] = limit.Value
	}
	return limits
}

func (r savedRun) payloadFile() any {
	if name, ok := strings.CutPrefix(r.text("input-file"), "payload:"); ok {
		return name
	}
	return ""
}

func (r savedRun) promptSource() any {
	switch file := r.text("input-file"); {
	case file == "" || strings.HasPrefix(file, "synthetic:"):
		return "synthetic"
	case strings.HasPrefix(file, "payload:"):
		return "payload"
	}
	return "file"
}
