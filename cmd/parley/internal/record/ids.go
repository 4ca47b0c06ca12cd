package record

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// sessionIDs returns the ids in a request's headers, as calllog.Call has them.
func sessionIDs(h http.Header) (session, agent, parent string) {
	if session = h.Get("X-Claude-Code-Session-Id"); session != "" {
		return session, h.Get("X-Claude-Code-Agent-Id"), h.Get("X-Claude-Code-Parent-Agent-Id")
	}
	if session = h.Get("X-Parent-Session-Id"); session != "" { // Parley's sub-agents name their parent, and not the root.
		return session, h.Get("X-Session-Id"), ""
	}
	session, thread := cmp.Or(h.Get("Session-Id"), h.Get("Session_id")), cmp.Or(h.Get("Thread-Id"), h.Get("Thread_id"))
	parent = h.Get("X-Codex-Parent-Thread-Id")
	switch own := cmp.Or(thread, session); {
	case own == "":
	case parent == "" && h.Get("X-Openai-Subagent") == "":
		return own, "", ""
	case session == own || session == parent || session == "":
		if parent == "" { // It is a step of its own thread, such as a compaction.
			return own, "", ""
		}
		return parent, own, ""
	default:
		return session, own, parent
	}
	for _, name := range slices.Sorted(maps.Keys(h)) {
		if strings.HasSuffix(name, "-Session-Id") && name != "Mcp-Session-Id" {
			return h.Get(name), "", ""
		}
	}
	return h.Get("X-Litellm-Trace-Id"), "", ""
}
