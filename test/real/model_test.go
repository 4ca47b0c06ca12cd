//go:build real

package real

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/parley/test/internal/harness"
)

const (
	contextLength = 8192
	space         = "▁" // as the vocabulary spells it

	chatTemplate = `{% for m in messages %}{{ '<|im_start|>' + m['role'] + '\n' + m['content'] + '<|im_end|>\n' }}{% endfor %}` +
		`{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}`
)

// spokenWords are all that a model ever says. A reply made of them is valid UTF-8,
// runs to its limit, and is read back as the tokens that were generated.
var spokenWords = strings.Fields(`the of and to in is that it was for on are as with his they at be this
	from have or by one had not but what all were when we there can an your which their said if do will
	each about how up out them then she many some so these would other into has more her two like him
	see time could no make than first`)

// llama.cpp's codes for the kinds of token.
const (
	normalToken  = 1
	unknownToken = 2
	controlToken = 3
	byteToken    = 6
)

// A vocabulary lists a model's tokens in the order of their ids.
type vocabulary struct {
	tokens []string
	kinds  map[string]uint32
}

// smallVocabulary makes several tokens of most words, so Parley must correct its lengths.
func smallVocabulary() *vocabulary {
	v := &vocabulary{kinds: map[string]uint32{}}
	v.add(unknownToken, "<unk>")
	v.add(controlToken, "<s>", "<|im_end|>", "<|im_start|>")
	for b := range 256 {
		v.add(byteToken, fmt.Sprintf("<0x%02X>", b))
	}
	for c := '!'; c <= '~'; c++ {
		v.add(normalToken, string(c))
	}
	for _, word := range spokenWords {
		v.addWord(space + word)
	}
	return v
}

// fullVocabulary makes one token of each word of synthetic text, as the vocabularies
// of real models do, so lengths must be exact.
func fullVocabulary(t *testing.T) *vocabulary {
	t.Helper()
	list, err := os.ReadFile("../../internal/words/words.txt")
	harness.Must(t, err)
	v := smallVocabulary()
	for word := range strings.FieldsSeq(string(list)) {
		v.addWord(word)
		v.addWord(space + word)
	}
	return v
}

func (v *vocabulary) add(kind uint32, tokens ...string) {
	for _, token := range tokens {
		if _, known := v.kinds[token]; !known {
			v.kinds[token] = kind
			v.tokens = append(v.tokens, token)
		}
	}
}

// addWord adds each prefix of word too, since the tokenizer builds a token by merging pairs.
func (v *vocabulary) addWord(word string) {
	letters := []rune(word)
	for i := range letters {
		v.add(normalToken, string(letters[:i+1]))
	}
}

// A shape is the size of a model.
type shape struct {
	layers, heads      int
	width, hiddenWidth int // of an embedding, and of the feed-forward layer
}

// tiny is as quick as a model gets.
var tiny = shape{layers: 1, heads: 2, width: 64, hiddenWidth: 128}

// randomModel returns a Llama with seeded random weights, as a GGUF file.
func randomModel(v *vocabulary, s shape) []byte {
	var g gguf
	g.stringKey("general.architecture", "llama")
	g.uint32Key("llama.context_length", contextLength)
	g.uint32Key("llama.embedding_length", uint32(s.width))
	g.uint32Key("llama.block_count", uint32(s.layers))
	g.uint32Key("llama.feed_forward_length", uint32(s.hiddenWidth))
	g.uint32Key("llama.attention.head_count", uint32(s.heads))
	g.uint32Key("llama.attention.head_count_kv", uint32(s.heads))
	g.key("llama.attention.layer_norm_rms_epsilon", typeFloat32, appendFloat32(nil, 1e-5))
	addTokenizer(&g, v)
	addWeights(&g, v, s)
	return g.bytes()
}

func addTokenizer(g *gguf, v *vocabulary) {
	var texts, kinds, scores []byte
	for _, token := range v.tokens {
		texts = appendString(texts, token)
		kinds = le.AppendUint32(kinds, v.kinds[token])
		scores = appendFloat32(scores, 0)
	}
	g.stringKey("tokenizer.ggml.model", "llama")
	g.arrayKey("tokenizer.ggml.tokens", typeString, len(v.tokens), texts)
	g.arrayKey("tokenizer.ggml.token_type", typeInt32, len(v.tokens), kinds)
	g.arrayKey("tokenizer.ggml.scores", typeFloat32, len(v.tokens), scores)
	g.uint32Key("tokenizer.ggml.bos_token_id", 1)
	g.uint32Key("tokenizer.ggml.eos_token_id", 2)
	g.key("tokenizer.ggml.add_space_prefix", typeBool, []byte{0})
	g.stringKey("tokenizer.chat_template", chatTemplate)
}

func addWeights(g *gguf, v *vocabulary, s shape) {
	width, hiddenWidth := s.width, s.hiddenWidth
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(n int) []float32 {
		weights := make([]float32, n)
		for i := range weights {
			weights[i] = float32(0.02 * float64(tiny.width) / float64(width) * random.NormFloat64()) // A wide model's layers must not drown the bias below.
		}
		return weights
	}

	// Element 0 of every embedding is a constant, which the output layer uses as a bias
	// against all tokens but the spoken words.
	size := len(v.tokens)
	embeddings, output := noise(width*size), noise(width*size)
	for id, token := range v.tokens {
		embeddings[id*width] = 1
		output[id*width] = -10
		if word, ok := strings.CutPrefix(token, space); ok && slices.Contains(spokenWords, word) {
			output[id*width] = 0
		}
	}
	g.tensor("token_embd", embeddings, width, size)
	g.tensor("output", output, width, size)

	ones := slices.Repeat([]float32{1}, width)
	g.tensor("output_norm", ones, width)
	for layer := range s.layers {
		block := fmt.Sprintf("blk.%d.", layer)
		g.tensor(block+"attn_norm", ones, width)
		g.tensor(block+"ffn_norm", ones, width)
		for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output"} {
			g.tensor(block+name, noise(width*width), width, width)
		}
		g.tensor(block+"ffn_gate", noise(width*hiddenWidth), width, hiddenWidth)
		g.tensor(block+"ffn_up", noise(width*hiddenWidth), width, hiddenWidth)
		g.tensor(block+"ffn_down", noise(width*hiddenWidth), hiddenWidth, width)
	}
}
