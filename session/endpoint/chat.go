package endpoint

import (
	"cmp"

	"github.com/goccy/go-json"

	"example.com/parley/dataset"
	"example.com/parley/internal/words"
)

// chat is OpenAI's chat completions API.
type chat struct{ bearer }

var chatTraits = traits{
	path: "/chat/completions", historyField: "messages", separator: ",",
	limitFields: []string{"max_tokens", "max_completion_tokens"}, dialect: dialect{streamOptions: true},
}

func (chat) traits() *traits     { return &chatTraits }
func (chat) adapt(*fields) error { return nil }
func (chat) newDecoder() decoder { return &patterned{decoder: new(chatFrame), key: `"content":"`} }

func (chat) openBody(dst []byte, _ dialect) []byte { return append(dst, `{"messages":[`...) }

func (chat) closeBody(dst, _ []byte, f fields, _ dialect) []byte {
	return append(f.appendTo(append(dst, ']')), '}')
}

func (chat) appendMessage(dst []byte, m dataset.Message, at place, maker words.Maker) ([]byte, error) {
	extra, err := parseFields(m.Extra)
	if err != nil {
		return dst, err
	}
	dst = comma(dst, at.first)
	role := extra.get("role")
	if role == nil {
		role = quote(cmp.Or(m.Role, "user"))
	}
	extra.remove("role")
	dst = append(append(dst, `{"role":`...), role...)
	if extra.get("content") == nil && (len(m.Parts) > 0 || len(extra) == 0) {
		dst = appendContent(append(dst, `,"content":`...), m.Parts, maker)
	}
	return append(extra.appendTo(dst), '}'), nil
}

// chatFrame is a frame of a stream or a whole reply.
type chatFrame struct {
	ID      text   `json:"id"`
	Object  string `json:"object"`
	Choices []struct {
		Index        int         `json:"index"`
		Delta        chatMessage `json:"delta"`
		Message      chatMessage `json:"message"`
		FinishReason string      `json:"finish_reason"`
		Usage        *chatUsage  `json:"usage"` // Moonshot
	} `json:"choices"`
	Usage *chatUsage      `json:"usage"`
	Error json.RawMessage `json:"error"`
	Groq  struct {
		Usage *chatUsage      `json:"usage"`
		Error json.RawMessage `json:"error"`
	} `json:"x_groq"`
}

type chatMessage struct {
	Content          mixedText `json:"content"`
	Refusal          string    `json:"refusal"`
	Reasoning        string    `json:"reasoning"`
	ReasoningContent string    `json:"reasoning_content"`
	ToolCalls        []struct {
		Function struct {
			Name      string          `json:"name"`
			Arguments json.RawMessage `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

type chatUsage struct {
	Prompt        number  `json:"prompt_tokens"`
	Completion    number  `json:"completion_tokens"`
	Total         number  `json:"total_tokens"`
	Reasoning     *number `json:"reasoning_tokens"`
	Cached        *number `json:"cached_tokens"`           // Moonshot
	CacheHits     *number `json:"prompt_cache_hit_tokens"` // DeepSeek
	PromptDetails struct {
		Cached *number `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning *number `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

// addTo does nothing if u is nil.
func (u *chatUsage) addTo(d *delta) {
	if u == nil {
		return
	}
	d.usage.update(usage{
		prompt: int(u.Prompt), output: int(u.Completion),
		cached:    cmp.Or(u.PromptDetails.Cached, u.Cached, u.CacheHits).known(),
		reasoning: cmp.Or(u.CompletionDetails.Reasoning, u.Reasoning).known(),
	}.withTotal(u.Total))
}

func (f *chatFrame) decode(data []byte) (delta, error) {
	clear(f.Choices[:cap(f.Choices)])
	*f = chatFrame{Choices: f.Choices[:0]}
	if err := json.Unmarshal(data, f); err != nil {
		return delta{}, err
	}
	d := delta{id: string(f.ID)}
	switch {
	case present(f.Error) || f.Object == "error":
		d.failure = data
	case present(f.Groq.Error):
		d.failure = f.Groq.Error
	}
	for i := range f.Choices {
		if choice := &f.Choices[i]; choice.Index == 0 {
			if !choice.Delta.addTo(&d) {
				choice.Message.addTo(&d)
			}
			d.finish = cmp.Or(choice.FinishReason, d.finish)
			choice.Usage.addTo(&d)
		}
	}
	f.Groq.Usage.addTo(&d)
	f.Usage.addTo(&d)
	return d, nil
}

// addTo reports whether d now has any text.
func (m *chatMessage) addTo(d *delta) bool {
	d.content += cmp.Or(m.Content.text, m.Refusal)
	d.reasoning += cmp.Or(m.Reasoning, m.ReasoningContent, m.Content.thinking) // some servers send the same text twice
	for _, call := range m.ToolCalls {
		d.toolCall += call.Function.Name + unquote(call.Function.Arguments)
	}
	return d.hasText()
}
