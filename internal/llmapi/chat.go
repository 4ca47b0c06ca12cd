package llmapi

import (
	"cmp"

	"github.com/goccy/go-json"

	"example.com/parley/dataset"
	"example.com/parley/internal/words"
)

// chat is OpenAI's chat completions API.
type chat struct{ bearer }

func (chat) translateFields(*Fields) error { return nil }
func (chat) newDecoder() decoder           { return &patternDecoder{decoder: new(chatFrame), key: `"content":"`} }

func (chat) OpenBody(dst []byte, _ Dialect) []byte { return append(dst, `{"messages":[`...) }

func (chat) CloseBody(dst, _ []byte, f Fields, _ Dialect) []byte {
	return append(f.appendTo(append(dst, ']')), '}')
}

func (chat) AppendMessage(dst []byte, m dataset.Message, at Place, maker words.Maker) ([]byte, error) {
	extra, err := parseFields(m.Extra)
	if err != nil {
		return dst, err
	}
	if err := checkPictures(m, extra); err != nil {
		return dst, err
	}
	dst = comma(dst, at.First)
	role := extra.Get("role")
	if role == nil {
		role = quote(cmp.Or(m.Role, "user"))
	}
	extra.Remove("role")
	dst = append(append(dst, `{"role":`...), role...)
	if extra.Get("content") == nil && (len(m.Parts)+len(m.Pictures) > 0 || len(extra) == 0) {
		dst = chatParts.appendContent(append(dst, `,"content":`...), plainMessage{parts: m.Parts, pictures: m.Pictures}, maker)
	}
	return append(extra.appendTo(dst), '}'), nil
}

// chatFrame is a frame of a stream or a whole reply, of chat completions or of text completions.
type chatFrame struct {
	textOnly bool // it is of text completions, whose choices have Text in place of a message

	ID      looseText `json:"id"`
	Object  string    `json:"object"`
	Choices []struct {
		Index        int         `json:"index"`
		Text         string      `json:"text"`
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
	Prompt        tokenCount  `json:"prompt_tokens"`
	Completion    tokenCount  `json:"completion_tokens"`
	Total         tokenCount  `json:"total_tokens"`
	Reasoning     *tokenCount `json:"reasoning_tokens"`
	Cached        *tokenCount `json:"cached_tokens"`           // Moonshot
	CacheHits     *tokenCount `json:"prompt_cache_hit_tokens"` // DeepSeek
	PromptDetails struct {
		Cached *tokenCount `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning *tokenCount `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

// addTo does nothing if u is nil.
func (u *chatUsage) addTo(d *delta) {
	if u == nil {
		return
	}
	d.usage.update(Usage{
		Prompt: int(u.Prompt), Output: int(u.Completion),
		Cached:    cmp.Or(u.PromptDetails.Cached, u.Cached, u.CacheHits).known(),
		Reasoning: cmp.Or(u.CompletionDetails.Reasoning, u.Reasoning).known(),
	}.withTotal(u.Total))
}

func (f *chatFrame) decode(data []byte) (delta, error) {
	clear(f.Choices[:cap(f.Choices)])
	*f = chatFrame{Choices: f.Choices[:0], textOnly: f.textOnly}
	if err := json.Unmarshal(data, f); err != nil {
		return delta{}, err
	}
	d := delta{id: string(f.ID)}
	switch {
	case Present(f.Error) || f.Object == "error":
		d.failure = data
	case Present(f.Groq.Error):
		d.failure = f.Groq.Error
	}
	for i := range f.Choices {
		if choice := &f.Choices[i]; choice.Index == 0 {
			if f.textOnly {
				d.content += choice.Text
			} else if !choice.Delta.addTo(&d) {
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
		d.toolCall += call.Function.Name + Unquote(call.Function.Arguments)
	}
	return d.hasText()
}
