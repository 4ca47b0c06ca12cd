package sim

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	json "github.com/goccy/go-json"
)

const maxBodyBytes = 64 << 20

// A request is the body of one route, and writes that route's answers. It holds only the fields that
// the simulator obeys: like vLLM, that ignores the others. Answers are built by appending,
// since reply words need no escaping and chunks are many.
type request interface {
	common() commonFields
	check() error
	prompt(blockSize int) sequence
	limit() *int

	whole(r *reply) string
	// frames returns what opens a stream, and what stands around the text of each chunk.
	frames(r *reply) (opening, before, after string)
	closing(r *reply) string
}

type commonFields struct {
	Model  string `json:"model"`
	Stream bool   `json:"stream"`
}

func (c commonFields) common() commonFields { return c }

// A reply is one job's answer.
type reply struct {
	job
	model     []byte // as JSON
	limited   bool   // it ends because of a limit
	continues bool   // it goes on from the prompt, so it starts with a space

	text   []byte // so far
	cached int    // known at the end
}

func (a *api) serve(w http.ResponseWriter, r *http.Request, req request) {
	arrived := time.Now() // before parsing, whose cost then hides in the base latency
	if err := read(w, r, req); err != nil {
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
	if m, ok := req.(*messagesRequest); ok && !m.IgnoreEOS && output > e.ReplyTokens {
		output, limited = e.ReplyTokens, false // this route always has a limit, so that alone asks for no length
	}
	rep := &reply{job: job{number: a.requests.Add(1), arrived: arrived, tokens: prompt, output: output}, limited: limited}
	_, rep.continues = req.(*completionRequest)
	rep.model, _ = json.Marshal(cmp.Or(req.common().Model, e.Model)) // a string always encodes
	// An error from here on means that the client has gone, so there is no one to tell.
	if req.common().Stream {
		_ = rep.stream(r.Context(), e, w, req)
	} else {
		_ = rep.whole(r.Context(), e, w, req)
	}
}

func read(w http.ResponseWriter, r *http.Request, req request) error {
	// Only once the body is read to its end does net/http notice a client that hangs up.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		return fmt.Errorf("cannot read the body: %w", err)
	}
	if err := json.Unmarshal(body, req); err != nil {
		return fmt.Errorf("the body is not a valid request: %w", err)
	}
	if limit := req.limit(); limit != nil && *limit < 1 {
		return fmt.Errorf("max_tokens must be at least 1, got %d", *limit)
	}
	return req.check()
}

func (r *reply) add(word string) {
	if len(r.text) > 0 || r.continues {
		r.text = append(r.text, ' ')
	}
	r.text = append(r.text, word...)
}

func (r *reply) whole(ctx context.Context, e *engine, w http.ResponseWriter, req request) (err error) {
	r.cached, err = e.generate(ctx, r.job, func(word string) error {
		r.add(word)
		return nil
	})
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_, err = fmt.Fprintln(w, req.whole(r))
	return err
}

func (r *reply) stream(ctx context.Context, e *engine, w http.ResponseWriter, req request) (err error) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	if err := send(w, nil); err != nil { // headers go out at once, as vLLM's do
		return err
	}
	opening, before, after := req.frames(r)
	frames := []byte(opening) // it waits in the buffer for the first chunk
	words, sent := 0, 0
	r.cached, err = e.generate(ctx, r.job, func(word string) error {
		r.add(word)
		if words++; words%e.TokensPerChunk != 0 && words < r.output {
			return nil
		}
		frames = append(append(append(frames, before...), r.text[sent:]...), after...)
		if words == r.output {
			return nil // the last chunk leaves with the closing frames, once the slot is free
		}
		err := send(w, frames)
		frames, sent = frames[:0], len(r.text)
		return err
	})
	if err != nil {
		return err
	}
	return send(w, append(frames, req.closing(r)...))
}

func send(w http.ResponseWriter, frames []byte) error {
	if _, err := w.Write(frames); err != nil {
		return err
	}
	if f, ok := w.(http.Flusher); ok {
		f.Flush()
	}
	return nil
}

// ending chooses the word for how the reply ended.
func (r *reply) ending(natural, limited string) string {
	if r.limited {
		return limited
	}
	return natural
}

// event returns a named event whose object has these further members, each after a comma.
func event(name, members string) string { return openEvent(name) + members + "}\n\n" }

func openEvent(name string) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q", name)
}
