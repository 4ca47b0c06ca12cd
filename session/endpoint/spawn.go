package endpoint

import (
	"slices"

	"example.com/parley/session"
)

// parentHeader carries the value that the parent's requests have in Config.SessionHeader.
const parentHeader = "X-Parent-Session-ID"

// Spawn opens a child's conversation. A task keeps one server and one model.
func (c *conversation) Spawn(id string, fork bool) session.Conversation {
	child := &conversation{
		client: c.client, target: c.target, model: c.model, sessionToken: c.sessionToken,
		id: id, uuid: newUUID(), parentUUID: c.uuid,
	}
	if fork {
		child.history, child.added, child.lastModel, child.tools = c.history.clone(), c.added, c.lastModel, c.tools
	}
	return child
}

// clone returns a history that shares nothing that either side changes.
func (h history) clone() history {
	h.encoded, h.system = slices.Clone(h.encoded), slices.Clone(h.system)
	h.uncounted, h.spans = slices.Clone(h.uncounted), slices.Clone(h.spans)
	return h
}
