// Package tokens estimates token counts with an embedded vocabulary, o200k.
package tokens

import (
	"strings"
	"sync"

	"github.com/tiktoken-go/tokenizer/codec"
)

// vocabulary is loaded on first use: that takes tens of milliseconds and megabytes,
// and most runs never need it.
var vocabulary = sync.OnceValue(codec.NewO200kBase)

// Count returns the number of tokens in text. It is safe for concurrent use.
func Count(text string) int {
	if text == "" {
		return 0
	}
	n, err := vocabulary().Count(strings.ToValidUTF8(text, "\uFFFD"))
	if err != nil {
		const bytesPerToken = 4 // typical of English
		return (len(text) + bytesPerToken - 1) / bytesPerToken
	}
	return n
}
