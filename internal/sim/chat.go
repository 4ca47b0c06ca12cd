package sim

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	json "github.com/goccy/go-json"
)

// A chatReply writes one job's answer in the wire format of chat completions.
// It builds JSON by appending, since reply words need no escaping and chunks are many.
type chatReply struct {
	engine *engine
	job    job
	w      http.ResponseWriter
	model  string
	finish string
}

func (a *api) chat(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now() // before parsing, whose cost then hides in the base latency
	req, err := readChatRequest(w, r)
	if err != nil {
		refuse(w, err)
		return
	}
	e := a.engine
	prompt := req.prompt(e.BlockSize)
	output, limited, err := e.replyLength(prompt.length, req.limit())
	if err != nil {
		refuse(w, err)
		return
	}
	reply := chatReply{
		engine: e,
		job:    job{number: a.requests.Add(1), arrived: arrived, tokens: prompt, output: output},
		w:      w,
		model:  cmp.Or(req.Model, e.Model),
		finish: "stop",
	}
	if limited {
		reply.finish = "length"
	}
	// An error from here on means that the client has gone, so there is no one to tell.
	if req.Stream {
		_ = reply.stream(r.Context(), req.StreamOptions.IncludeUsage)
	} else {
		_ = reply.whole(r.Context())
	}
}

func (c *chatReply) whole(ctx context.Context) error {
	var text []byte
	cached, err := c.engine.generate(ctx, c.job, func(word string) error {
		text = append(append(text, ' '), word...)
		return nil
	})
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "application/json")
	_, err = fmt.Fprintf(c.w,
		`%s[{"index":0,"message":{"role":"assistant","content":"%s"},"finish_reason":%q}],"usage":%s}`+"\n",
		c.head("chat.completion"), text[1:], c.finish, c.usage(cached))
	return err
}

func (c *chatReply) stream(ctx context.Context, includeUsage bool) error {
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("Cache-Control", "no-cache")
	if err := c.send(nil); err != nil { // headers go out at once, as vLLM's do
		return err
	}
	head := "data: " + c.head("chat.completion.chunk")
	openText := head + `[{"index":0,"delta":{"content":"`
	const closeText = `"},"finish_reason":null}]}` + "\n\n"

	// The role frame waits in the buffer for the first chunk.
	frames := []byte(head + `[{"index":0,"delta":{"role":"assistant","content":"` + closeText + openText)
	words := 0
	cached, err := c.engine.generate(ctx, c.job, func(word string) error {
		if words++; words > 1 {
			frames = append(frames, ' ')
		}
		frames = append(frames, word...)
		if words%c.engine.TokensPerChunk != 0 || words == c.job.output {
			return nil // the last chunk leaves with the closing frames, once the slot is free
		}
		frames = append(frames, closeText...)
		err := c.send(frames)
		frames = append(frames[:0], openText...)
		return err
	})
	if err != nil {
		return err
	}
	frames = append(frames, closeText...)
	frames = fmt.Appendf(frames, `%s[{"index":0,"delta":{},"finish_reason":%q}]}`+"\n\n", head, c.finish)
	if includeUsage {
		frames = fmt.Appendf(frames, `%s[],"usage":%s}`+"\n\n", head, c.usage(cached))
	}
	return c.send(append(frames, "data: [DONE]\n\n"...))
}

func (c *chatReply) send(frames []byte) error {
	if _, err := c.w.Write(frames); err != nil {
		return err
	}
	if f, ok := c.w.(http.Flusher); ok {
		f.Flush()
	}
	return nil
}

// head opens a response object, up to the value of its choices.
func (c *chatReply) head(object string) string {
	model, _ := json.Marshal(c.model) // a string always encodes
	return fmt.Sprintf(`{"id":"chatcmpl-parley-sim-%d","object":%q,"created":%d,"model":%s,"choices":`,
		c.job.number, object, c.job.arrived.Unix(), model)
}

func (c *chatReply) usage(cached int) string {
	prompt, output := c.job.tokens.length, c.job.output
	return fmt.Sprintf(
		`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		prompt, output, prompt+output, cached)
}
