package prefix

import (
	"example.com/parley/dataset"
	"example.com/parley/internal/llmapi/apijson"
	"example.com/parley/internal/words"
)

// Piece is a part of a message, or its further fields. Its Tokens is set for text too.
type Piece struct {
	Role string
	dataset.Part
}

// Private reports whether no other prompt can have these words.
func (p Piece) Private() bool { return p.Text == "" && p.Key == 0 }

// Pieces is a run of messages, measured.
type Pieces []Piece

// Append adds the pieces of messages, counting the tokens of their text with count.
func (p Pieces) Append(count func(string) int, messages ...dataset.Message) Pieces {
	for _, m := range messages {
		for _, part := range m.Parts {
			if part.Text != "" {
				part = dataset.Part{Text: part.Text, Tokens: count(part.Text)}
			}
			p = append(p, Piece{m.Role, part})
		}
		for _, picture := range m.Pictures {
			p = append(p, picturePiece(picture))
		}
		if len(m.Extra) > 0 {
			text, _ := apijson.MessageText(m.Extra) // Chat templates drop the reasoning.
			p = append(p, Piece{m.Role, dataset.Part{Text: string(m.Extra), Tokens: count(text)}})
		}
	}
	return p
}

// picturePiece has no tokens, since only the server can count them. It is there to end what two prompts share.
func picturePiece(p dataset.Picture) Piece {
	part := dataset.Part{Text: p.Data}
	if p.Data == "" && p.Key != 0 {
		part.Key = words.Key(p.Format, p.Key, uint64(p.Width), uint64(p.Height))
	}
	return Piece{PictureRole, part}
}

// PictureRole is the Role of a picture's Piece.
const PictureRole = "picture"

// Tokens returns the length of p.
func (p Pieces) Tokens() (total int) {
	for _, piece := range p {
		total += piece.Tokens
	}
	return total
}

// NewTokens counts what each turn of one session adds. The plan, the records and `parley inspect` all use it.
type NewTokens struct {
	last Pieces // the latest whole prompt
}

// Count returns the tokens of a turn's input. If that is a whole prompt, as a session's first is,
// the opening that it shares with the whole prompt before it is left out. Count may keep input.
func (n *NewTokens) Count(input Pieces, whole bool) int {
	tokens := input.Tokens()
	if !whole {
		return tokens
	}
	for i := range min(len(input), len(n.last)) {
		a, b := input[i], n.last[i]
		if a.Private() || a.Role != b.Role || a.Text != b.Text || a.Key != b.Key {
			break
		}
		tokens -= min(a.Tokens, b.Tokens)
		if a.Tokens != b.Tokens {
			break
		}
	}
	n.last = input
	return tokens
}
