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
	session = cmp.Or(h.Get("Session-Id"), h.Get("Session_id")) // These are Codex's.
	thread := cmp.Or(h.Get("Thread-Id"), h.Get("Thread_id"), session)
	switch parent = h.Get("X-Codex-Parent-Thread-Id"); {
	case thread == "":
	case session != "" && session != thread && session != parent:
		return session, thread, parent
	case parent != "":
		return parent, thread, ""
	default:
		return thread, "", ""
	}
	for _, name := range slices.Sorted(maps.Keys(h)) {
		if strings.HasSuffix(name, "-Session-Id") && name != "Mcp-Session-Id" {
			return h.Get(name), "", ""
		}
	}
	return "", "", ""
}
