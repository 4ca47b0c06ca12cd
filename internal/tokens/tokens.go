package tokens

import (
	"iter"
	"strings"
	"sync"
	"unicode"

	"github.com/tiktoken-go/tokenizer/codec"
)

// maxRun is in bytes. The embedded tokenizer takes quadratic time on one unbroken run.
const maxRun = 512

// vocabulary is loaded on first use: that takes tens of milliseconds and megabytes,
// and most runs never need it.
var vocabulary = sync.OnceValue(codec.NewO200kBase)

// Count returns the number of tokens in text by the embedded vocabulary.
// It is safe for concurrent use.
func Count(text string) int {
	if text == "" {
		return 0
	}
	total := 0
	for part := range cutLongRuns(validUTF8(text)) {
		n, err := vocabulary().Count(part)
		if err != nil {
			const bytesPerToken = 4 // typical of English
			n = (len(part) + bytesPerToken - 1) / bytesPerToken
		}
		total += n
	}
	return total
}

func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// cutLongRuns cuts text wherever maxRun bytes in a row are all letters, or all spaces and
// punctuation. Ordinary text stays whole.
func cutLongRuns(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		partStart, runStart, inLetters := 0, 0, false
		for i, r := range text {
			// Digits go in threes, and a mark continues either kind of run.
			if letter := unicode.IsLetter(r); unicode.IsNumber(r) || letter != inLetters && !unicode.IsMark(r) {
				runStart, inLetters = i, letter
			}
			if i-runStart >= maxRun {
				if !yield(text[partStart:i]) {
					return
				}
				partStart, runStart = i, i
			}
		}
		yield(text[partStart:])
	}
}
