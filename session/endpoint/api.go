package endpoint

import (
	"cmp"
	"fmt"
	"net/http"

	"example.com/parley/dataset"
	"example.com/parley/internal/words"
)

// api is the wire format of one kind of endpoint. A body is the opening of the history, the
// encoded messages, and a close that holds all other fields, so a history only ever grows at its end.
type api interface {
	traits() *traits
	setHeaders(header http.Header, apiKey string)

	// adapt rewrites body fields that were written for chat completions, or refuses them.
	adapt(f *fields) error
	openBody(dst []byte, d dialect) []byte
	// appendMessage may append nothing, for a message that the API cannot hold empty.
	appendMessage(dst []byte, m dataset.Message, at place, maker words.Maker) ([]byte, error)
	// system is the messages that were encoded apart.
	closeBody(dst, system []byte, f fields, d dialect) []byte

	// newDecoder returns a decoder for the frames of one stream, or for one whole reply.
	newDecoder() decoder
}

// traits is what the rest of the package must know of an api.
type traits struct {
	path         string // after /v1
	historyField string
	separator    string   // before each message but the first
	limitFields  []string // that limit a reply, the usual one first
	dialect      dialect  // for a server that nothing is known about, less the limit field
	leastOutput  int      // the lowest limit that every server takes
	systemApart  bool     // the system messages that open a session have a field of their own
	hidesLength  bool     // some servers give a reply that met its limit an ordinary finish
}

// place says where a message goes.
type place struct {
	first bool // nothing is encoded before it
	apart bool // see traits.systemApart
	live  bool // it is the server's own reply
}

var apis = map[string]api{"chat": chat{}, "completions": completions{}, "responses": responses{}, "messages": messages{}}

func findAPI(name string) (api, error) {
	if a := apis[cmp.Or(name, "chat")]; a != nil {
		return a, nil
	}
	return nil, fmt.Errorf("the endpoint type %q is unknown: choose chat, completions, responses or messages", name)
}

// KeyVariable names the environment variable that by custom holds the key for an API.
func KeyVariable(api string) string {
	if api == "messages" {
		return "ANTHROPIC_API_KEY"
	}
	return "OPENAI_API_KEY"
}

// bearer sends the key as OpenAI's APIs take it.
type bearer struct{}

func (bearer) setHeaders(header http.Header, apiKey string) {
	if apiKey != "" {
		header.Set("Authorization", "Bearer "+apiKey)
	}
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
	last                         bool   // the stream has no more to say
}

func (d *delta) hasText() bool { return d.content != "" || d.reasoning != "" || d.toolCall != "" }

// usage is the server's own counts. A prompt or output of 0 is unknown.
type usage struct {
	prompt, output    int
	cached, reasoning *int
	thought           bool // the model reasoned, whether or not that is shown or counted
	reasoningApart    bool // output leaves out the reasoning
}

// withTotal returns u with what the server's total of all tokens shows: whether output includes the reasoning.
func (u usage) withTotal(total number) usage {
	u.reasoningApart = u.reasoning != nil && *u.reasoning > 0 && int(total) == u.prompt+u.output+*u.reasoning
	return u
}

// generated returns all the tokens that the model made, or 0 if that is unknown.
func (u *usage) generated() int {
	if u.reasoningApart {
		return u.output + *u.reasoning
	}
	return u.output
}

// update takes what a later frame knows.
func (u *usage) update(later usage) {
	u.thought = u.thought || later.thought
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
		u.reasoning, u.reasoningApart = later.reasoning, later.reasoningApart
	}
}
