package dataset

import (
	"errors"
	"fmt"
	"strings"

	"example.com/parley/dataset/internal/rows"
)

// batchReader reads OpenAI's Batch API input: one whole request in each record.
type batchReader struct{ *chatBuilder }

func newBatchReader(t *table, o Options) reader { return batchReader{newChatBuilder(t, o)} }

func matchesBatch(first rows.Record) bool {
	body, ok := first.Get("body")
	return ok && body[0] == '{' && (first.HasValue("custom_id") || first.HasValue("url"))
}

func (r batchReader) read(rec rows.Record) error {
	if url, ok := rec.Get("url"); ok && !strings.HasSuffix(strings.TrimRight(url.Plain(), "/"), "/chat/completions") {
		return fmt.Errorf("url is %v, but only chat requests can be replayed; keep the lines for /v1/chat/completions", url)
	}
	if method, ok := rec.Get("method"); ok && !strings.EqualFold(method.Plain(), "POST") {
		return fmt.Errorf(`method is %v; write "POST"`, method)
	}
	c := chat{line: rec.Line}
	idKey := c.setID(rec)
	err := rec.EachField(func(f rows.Field) error {
		switch f.Key() {
		case idKey, "url", "method":
		case "body":
			return r.readBody(&c, f.Value)
		default:
			r.ignored[string(f.Name)] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(c.messages) == 0 {
		return errors.New("body.messages is missing or empty; give each request its messages")
	}
	r.table.add(r.uniqueID(c.id), c.row(c.messages, nil))
	return nil
}

func (r batchReader) readBody(c *chat, body rows.Value) error {
	err := body.EachField("body", func(f rows.Field) (err error) {
		if f.Key() != "messages" {
			return r.body.add(f)
		}
		c.messages, err = r.messages(f.Value, "body.messages")
		return err
	})
	if err == nil {
		c.extra, c.limit, err = r.body.flush()
	}
	return err
}
