package llmapi

import (
	"fmt"
	"net/http"
	"strings"

	"example.com/parley/dataset"
	"example.com/parley/internal/words"
)

// API is one kind of endpoint: its route, its body fields and its wire format.
type API struct {
	format
	Name        string   // as in --endpoint-type
	Path        string   // after /v1
	KeyVariable string   // the environment variable that by custom holds the key
	Separator   string   // before each message but the first
	LimitFields []string // the fields that limit a reply, the usual one first
	MinOutput   int      // the lowest limit that every server takes
	SystemApart bool     // the system messages that open a session have a field of their own
	HidesLength bool     // some servers give a reply that met its limit an ordinary finish reason

	historyField string
	dialect      Dialect // see DefaultDialect
}

// These are the APIs that Parley speaks. Each has its format in the file of the same name.
var (
	Chat = &API{
		format: chat{}, Name: "chat", Path: "/chat/completions", KeyVariable: "OPENAI_API_KEY", historyField: "messages", Separator: ",",
		LimitFields: []string{"max_tokens", "max_completion_tokens"}, dialect: Dialect{StreamOptions: true},
	}
	Completions = &API{
		format: completions{}, Name: "completions", Path: "/completions", KeyVariable: "OPENAI_API_KEY", historyField: "prompt", Separator: promptSeparator,
		LimitFields: []string{"max_tokens"}, dialect: Dialect{StreamOptions: true, ListPrompt: true},
	}
	Responses = &API{
		format: responses{}, Name: "responses", Path: "/responses", KeyVariable: "OPENAI_API_KEY", historyField: "input", Separator: ",",
		LimitFields: []string{"max_output_tokens"}, MinOutput: 16, HidesLength: true,
	}
	Messages = &API{
		format: messages{}, Name: "messages", Path: "/messages", KeyVariable: "ANTHROPIC_API_KEY", historyField: "messages", Separator: ",",
		LimitFields: []string{"max_tokens"}, dialect: Dialect{CacheControl: true, DefaultLimit: 4096}, SystemApart: true,
	}

	apis = []*API{Chat, Completions, Responses, Messages} // Chat is first, as its path ends like that of Completions.
)

// Names returns the names of the APIs.
func Names() (names []string) {
	for _, a := range apis {
		names = append(names, a.Name)
	}
	return names
}

// Choices lists the names for a message, as in "a, b or c".
func Choices() string {
	names := Names()
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// Find returns the API of that name, or Chat for an empty one.
func Find(name string) (*API, error) {
	for _, a := range apis {
		if a.Name == name || name == "" {
			return a, nil
		}
	}
	return nil, fmt.Errorf("the endpoint type %q is unknown: choose %s", name, Choices())
}

// ForPath returns the API whose route ends a URL's path, or nil, and what comes before that route.
func ForPath(path string) (a *API, before string) {
	for _, a := range apis {
		if before, found := strings.CutSuffix(path, a.Path); found {
			return a, before
		}
	}
	return nil, path
}

// format encodes an API's requests and decodes its replies. A body is built by OpenBody, AppendMessage for
// each message, and CloseBody, which writes all other fields. So a history only ever grows at its end.
type format interface {
	SetHeaders(header http.Header, apiKey string)
	OpenBody(dst []byte, d Dialect) []byte
	// AppendMessage may append nothing, for an empty message that the API does not accept.
	AppendMessage(dst []byte, m dataset.Message, at Place, maker words.Maker) ([]byte, error)
	// CloseBody takes in system the messages that were encoded apart.
	CloseBody(dst, system []byte, f Fields, d Dialect) []byte

	// translateFields rewrites body fields that were written for chat completions, or rejects them.
	translateFields(f *Fields) error
	// newDecoder returns a decoder for the frames of one stream, or for one whole reply.
	newDecoder() decoder
}

// Place says where a message goes.
type Place struct {
	First bool // nothing is encoded before it
	Apart bool // see API.SystemApart
	Live  bool // it is the server's own reply
}

// bearer sends the key as OpenAI's APIs take it.
type bearer struct{}

func (bearer) SetHeaders(header http.Header, apiKey string) {
	if apiKey != "" {
		header.Set("Authorization", "Bearer "+apiKey)
	}
}
