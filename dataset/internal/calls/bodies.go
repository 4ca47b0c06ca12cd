package calls

import (
	"example.com/parley/dataset/internal/rows"
	"example.com/parley/internal/calllog"
)

// NotGeneration is the reason to skip calls such as embeddings.
const NotGeneration = "they do not ask a model for text"

// ReadBodies takes what it can from the two bodies. Logs often leave one empty, and then the counts must do.
func ReadBodies(c *calllog.Call, request, response rows.Value) {
	parser := calllog.Parser{KeepText: true}
	_ = parser.Request(c, request)
	if _ = parser.Reply(c, response); c.Reply != nil {
		if c.Reply.Role = "assistant"; response.IsString() { // A bare text was hashed as a user's.
			c.Reply = new(parser.Streamed(response.Plain(), ""))
		}
	}
}
