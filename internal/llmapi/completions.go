package llmapi

import (
	"example.com/parley/dataset"
	"example.com/parley/internal/words"
)

// completions is OpenAI's text completions API. The prompt is the messages' texts, one to a line.
type completions struct{ bearer }

const promptSeparator = `\n`

func (completions) newDecoder() decoder {
	return &patternDecoder{decoder: &chatFrame{textOnly: true}, key: `"text":"`}
}

func (completions) translateFields(f *Fields) error {
	f.rename("max_completion_tokens", "max_tokens")
	return f.reject("tools", "functions")
}

func (completions) OpenBody(dst []byte, d Dialect) []byte {
	if d.ListPrompt {
		return append(dst, `{"prompt":["`...)
	}
	return append(dst, `{"prompt":"`...)
}

func (completions) CloseBody(dst, _ []byte, f Fields, d Dialect) []byte {
	dst = append(dst, '"')
	if d.ListPrompt {
		dst = append(dst, ']')
	}
	return append(f.appendTo(dst), '}')
}

func (completions) AppendMessage(dst []byte, m dataset.Message, at Place, maker words.Maker) ([]byte, error) {
	p, err := readMessage(m)
	if err != nil {
		return dst, err
	}
	if len(p.pictures) > 0 {
		return dst, errNoPictures
	}
	if len(p.calls) > 0 || p.role == "tool" {
		return dst, unsupported("a tool call or its result")
	}
	if !at.First && !at.Live { // a live reply goes on from its prompt, as it does in the server's cache
		dst = append(dst, promptSeparator...)
	}
	return appendParts(dst, p.parts, maker), nil
}
