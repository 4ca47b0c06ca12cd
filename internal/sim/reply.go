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

// A request is the body of one route, and formats that route's responses. It holds only the fields that
// the simulator uses; others are ignored, as in vLLM. Responses are built from strings,
// because reply words need no escaping and chunks are many.
type request interface {
	common() commonFields
	check() error
	prompt(blockSize int) sequence
	limit() *int // of output tokens, or nil

	// body returns a response that is not streamed.
	body(r *reply) string
	// streamStart returns the first events of a stream, and the JSON before and after the text of each chunk.
	streamStart(r *reply) (opening, before, after string)
	// streamEnd returns the events after the last chunk.
	streamEnd(r *reply) string
}

type commonFields struct {
	Model  string `json:"model"`
	Stream bool   `json:"stream"`
}

func (c commonFields) common() commonFields { return c }

// A reply is the response to one job.
type reply struct {
	job
	model     string // as JSON
	limited   bool   // it ends because of a limit
	continues bool   // it goes on from the prompt, so it starts with a space

	text   []byte // so far
	cached int    // known at the end
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request, req request) {
	arrived := time.Now() // Parsing then counts towards the base latency.
	if err := readRequest(w, r, req); err != nil {
		badRequest(w, err)
		return
	}
	e := h.engine
	prompt := req.prompt(e.BlockSize)
	output, limited, err := e.replyLength(prompt.length, req.limit())
	if err != nil {
		badRequest(w, err)
		return
	}
	// The Messages API requires max_tokens, so only ignore_eos forces a reply to reach it.
	if m, ok := req.(*messagesRequest); ok && !m.IgnoreEOS && output > e.ReplyTokens {
		output, limited = e.ReplyTokens, false
	}
	rep := &reply{job: job{number: h.requests.Add(1), arrived: arrived, tokens: prompt, output: output}, limited: limited}
	_, rep.continues = req.(*completionRequest)
	rep.model = quote(cmp.Or(req.common().Model, e.Model))
	// An error from here on means that the client has gone, so there is no one to tell.
	if req.common().Stream {
		_ = rep.stream(r.Context(), e, w, req)
	} else {
		_ = rep.respond(r.Context(), e, w, req)
	}
}

func readRequest(w http.ResponseWriter, r *http.Request, req request) error {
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

// unmarshalList decodes a JSON array, or a string that stands for the one element that fromText makes of it.
func unmarshalList[T any](data []byte, list *[]T, fromText func(string) T) error {
	if len(data) == 0 || data[0] != '"' {
		return json.Unmarshal(data, list)
	}
	var text string
	err := json.Unmarshal(data, &text)
	*list = []T{fromText(text)}
	return err
}

func (r *reply) add(word string) {
	if len(r.text) > 0 || r.continues {
		r.text = append(r.text, ' ')
	}
	r.text = append(r.text, word...)
}

func (r *reply) respond(ctx context.Context, e *engine, w http.ResponseWriter, req request) (err error) {
	r.cached, err = e.generate(ctx, r.job, func(word string) error {
		r.add(word)
		return nil
	})
	if err == nil {
		writeJSON(w, http.StatusOK, req.body(r))
	}
	return err
}

func (r *reply) stream(ctx context.Context, e *engine, w http.ResponseWriter, req request) (err error) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	if err := send(w, nil); err != nil { // The headers go out at once, as vLLM's do.
		return err
	}
	opening, before, after := req.streamStart(r)
	frames := []byte(opening) // These are sent with the first chunk.
	words, sent := 0, 0
	r.cached, err = e.generate(ctx, r.job, func(word string) error {
		r.add(word)
		if words++; words%e.TokensPerChunk != 0 && words < r.output {
			return nil
		}
		frames = append(append(append(frames, before...), r.text[sent:]...), after...)
		if words == r.output {
			return nil // The last chunk is sent with the closing events, once the batch slot is free.
		}
		err := send(w, frames)
		frames, sent = frames[:0], len(r.text)
		return err
	})
	if err != nil {
		return err
	}
	return send(w, append(frames, req.streamEnd(r)...))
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

// ending returns limited if the reply reached a limit, and natural otherwise.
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
