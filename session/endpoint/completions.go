package endpoint

import (
	"cmp"

	"github.com/goccy/go-json"

	"example.com/parley/dataset"
	"example.com/parley/internal/words"
)

// completions is OpenAI's text completions API. The prompt is the messages' texts, one to a line.
type completions struct{ bearer }

var completionsTraits = traits{
	path: "/completions", historyField: "prompt", separator: `\n`,
	limitFields: []string{"max_tokens"}, dialect: dialect{streamOptions: true, listPrompt: true},
}

func (completions) traits() *traits { return &completionsTraits }

func (completions) newDecoder() decoder {
	return &patterned{decoder: new(completionFrame), key: `"text":"`}
}

func (completions) adapt(f *fields) error {
	f.rename("max_completion_tokens", "max_tokens")
	return f.refuse("tools", "functions")
}

func (completions) openBody(dst []byte, d dialect) []byte {
	if d.listPrompt {
		return append(dst, `{"prompt":["`...)
	}
	return append(dst, `{"prompt":"`...)
}

func (completions) closeBody(dst, _ []byte, f fields, d dialect) []byte {
	dst = append(dst, '"')
	if d.listPrompt {
		dst = append(dst, ']')
	}
	return append(f.appendTo(dst), '}')
}

func (completions) appendMessage(dst []byte, m dataset.Message, at place, maker words.Maker) ([]byte, error) {
	p, err := readMessage(m)
	if err != nil {
		return dst, err
	}
	if len(p.calls) > 0 || p.role == "tool" {
		return dst, untranslatable("a tool call or its result")
	}
	if !at.first && !at.live { // a live reply goes on from its prompt, as it does in the server's cache
		dst = append(dst, completionsTraits.separator...)
	}
	return appendParts(dst, p.parts, maker), nil
}

// completionFrame is a frame of a stream or a whole reply.
type completionFrame struct {
	ID      text   `json:"id"`
	Object  string `json:"object"`
	Choices []struct {
		Index        int        `json:"index"`
		Text         string     `json:"text"`
		FinishReason string     `json:"finish_reason"`
		Usage        *chatUsage `json:"usage"`
	} `json:"choices"`
	Usage *chatUsage      `json:"usage"`
	Error json.RawMessage `json:"error"`
}

func (f *completionFrame) decode(data []byte) (delta, error) {
	clear(f.Choices[:cap(f.Choices)])
	*f = completionFrame{Choices: f.Choices[:0]}
	if err := json.Unmarshal(data, f); err != nil {
		return delta{}, err
	}
	d := delta{id: string(f.ID)}
	if present(f.Error) || f.Object == "error" {
		d.failure = data
	}
	for _, choice := range f.Choices {
		if choice.Index == 0 {
			d.content += choice.Text
			d.finish = cmp.Or(choice.FinishReason, d.finish)
			choice.Usage.addTo(&d)
		}
	}
	f.Usage.addTo(&d)
	return d, nil
}
