package llmapi

import (
	"encoding/base64"
	"errors"
	"fmt"

	"example.com/parley/dataset"
	"example.com/parley/internal/picture"
	"example.com/parley/internal/words"
)

// partForm is how an API writes content as a list of parts. Each field is the JSON before the value that it names.
type partForm struct{ text, format, data, end string }

var (
	chatParts      = partForm{`{"type":"text","text":`, `{"type":"image_url","image_url":{"url":"data:image/`, `;base64,`, `"}}`}
	responsesParts = partForm{`{"type":"input_text","text":`, `{"type":"input_image","detail":"auto","image_url":"data:image/`, `;base64,`, `"}`}
	messagesParts  = partForm{`{"type":"text","text":`, `{"type":"image","source":{"type":"base64","media_type":"image/`, `","data":"`, `"}}`}
)

var errNoPictures = errors.New("the completions API takes only text, so it cannot carry pictures: " +
	"remove them, or use --endpoint-type chat, responses or messages")

// checkPictures refuses pictures that no API can carry, given the message's further fields.
func checkPictures(m dataset.Message, extra Fields) error {
	if len(m.Pictures) > 0 && (m.Role != "user" && m.Role != "" || extra.HasAny("content", "tool_calls")) {
		return errors.New("only a user's message of plain text can have pictures: move them to one")
	}
	if len(m.Pictures) > picture.MaxCount {
		return fmt.Errorf("a message has %d pictures: give at most %d", len(m.Pictures), picture.MaxCount)
	}
	for _, p := range m.Pictures {
		if p.Data != "" {
			p.Width, p.Height = 1, 1 // It may have any size.
		}
		if err := picture.Check(p.Format, p.Width, p.Height); err != nil {
			return err
		}
	}
	return nil
}

// appendContent appends a message's content: a string or, if it has pictures, a list of its text and then those.
func (f partForm) appendContent(dst []byte, p plainMessage, maker words.Maker) []byte {
	if len(p.pictures) == 0 {
		return appendContent(dst, p.parts, maker)
	}
	dst = append(dst, '[')
	if !p.blank() {
		dst = append(appendContent(append(dst, f.text...), p.parts, maker), "},"...)
	}
	for i, pic := range p.pictures {
		dst = append(append(append(comma(dst, i == 0), f.format...), pic.Format...), f.data...)
		if pic.Data != "" {
			dst = append(dst, pic.Data...)
		} else {
			dst = base64.StdEncoding.AppendEncode(dst, picture.Make(pic.Format, pic.Width, pic.Height, words.Key(maker.Salt, pic.Key)))
		}
		dst = append(dst, f.end...)
	}
	return append(dst, ']')
}
