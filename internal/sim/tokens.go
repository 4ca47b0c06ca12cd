package sim

import "strings"

const (
	wordBytes  = 16 // a word up to this long is one token
	pieceBytes = 4  // the rest of a longer one costs a token for this many bytes
)

// A sequence is a run of tokens, kept only as the hashes that the cache needs.
type sequence struct {
	blockSize int
	length    int
	hash      uint64   // of every token so far
	blocks    []uint64 // hash at the end of each full block, so equal hashes mean equal prefixes
}

func (s *sequence) addToken(token string) {
	const fnvPrime, golden = 0x100000001b3, 0x9e3779b97f4a7c15
	h := s.hash + golden
	for i := range len(token) {
		h = (h ^ uint64(token[i])) * fnvPrime
	}
	s.hash = h ^ h>>32
	s.length++
	if s.length%s.blockSize == 0 {
		s.blocks = append(s.blocks, s.hash)
	}
}

func (s *sequence) addText(text string) {
	for word := range strings.FieldsSeq(text) {
		for size := wordBytes; word != ""; size = pieceBytes {
			n := min(size, len(word))
			s.addToken(word[:n])
			word = word[n:]
		}
	}
}

// openMessage and closeMessage are the chat template. Its special tokens contain a space, so no text equals them.
func (s *sequence) openMessage(role string) {
	s.addToken("<start of message>")
	s.addToken(role)
}

func (s *sequence) closeMessage() { s.addToken("<end of message>") }

// replyWords are what replies are made of. Each is one token in the common vocabularies too.
var replyWords = strings.Fields(`
	time year people way day thing world life hand part child eye place work week case
	point number group problem fact water room area money story month book word business side kind
	head house service friend power hour game line end member law car city name team note
	plan body back face level office door health person art history party result change field reason`)
