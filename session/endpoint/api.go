package endpoint

import (
	"net/http"

	"example.com/parley/dataset"
	"example.com/parley/internal/words"
)

// api is the wire format of one kind of endpoint. A body is the opening of the history, the
// encoded messages, and a close that holds all other fields, so a history only ever grows at its end.
type api interface {
	path() string // after /v1
	setHeaders(header http.Header, apiKey string)

	historyField() string
	openBody(dst []byte) []byte
	appendMessage(dst []byte, m dataset.Message, first bool, maker words.Maker) ([]byte, error)
	closeBody(dst []byte, f fields) []byte
	// limitFields names the fields that limit a reply, the usual one first.
	limitFields() []string

	// newDecoder returns a decoder for the frames of one stream, or for one whole reply.
	newDecoder() decoder
}

type decoder interface {
	// The content of the delta may share the memory of data, and is then valid only as long.
	decode(data []byte) (delta, error)
}

// delta is what one frame, or a whole reply, says.
type delta struct {
	id                           string
	content, reasoning, toolCall string
	finish                       string
	usage                        usage
	failure                      []byte // the server's report of an error
}

func (d *delta) hasText() bool { return d.content != "" || d.reasoning != "" || d.toolCall != "" }

// usage is the server's own counts. A prompt or output of 0 is unknown.
type usage struct {
	prompt, output    int
	cached, reasoning *int
}

// update takes what a later frame knows.
func (u *usage) update(later usage) {
	if later.prompt > 0 {
		u.prompt = later.prompt
	}
	if later.output > 0 {
		u.output = later.output
	}
	if later.cached != nil && *later.cached >= 0 {
		u.cached = later.cached
	}
	if later.reasoning != nil && *later.reasoning >= 0 {
		u.reasoning = later.reasoning
	}
}
