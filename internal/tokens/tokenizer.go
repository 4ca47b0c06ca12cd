package tokens

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ollama/ollama/mlxrunner/tokenizer"
)

// maxID is far above any real vocabulary. The library allocates a table up to the largest id.
const maxID = 1 << 22

// Tokenizer counts tokens as one model does.
type Tokenizer struct {
	// Notes are one-line warnings for the user.
	Notes []string

	bpe    *tokenizer.Tokenizer
	prefix string // what the file's normalizer puts before a text
}

// Count returns the number of tokens in text, with no special tokens added.
// It is safe for concurrent use.
func (t *Tokenizer) Count(text string) (n int) {
	defer func() {
		if recover() != nil { // An estimate is better than a lost run.
			n = Count(text)
		}
	}()
	return len(t.encode(text))
}

func (t *Tokenizer) encode(text string) []int32 {
	if text == "" {
		return nil
	}
	return t.bpe.Encode(t.prefix+validUTF8(text), false)
}

// tokenizerFile is the part of a tokenizer.json that the library ignores or does not check.
type tokenizerFile struct {
	Normalizer   normalizer
	PreTokenizer json.RawMessage    `json:"pre_tokenizer"`
	AddedTokens  []struct{ ID int } `json:"added_tokens"`
	Model        struct {
		Type          string
		Vocab, Merges json.RawMessage
		WordSuffix    string `json:"end_of_word_suffix"`
		SubwordPrefix string `json:"continuing_subword_prefix"`
	}
}

type normalizer struct {
	Type, Prepend, Content string
	Pattern                struct{ String string }
	Normalizers            []normalizer
}

func parse(data []byte) (t *Tokenizer, err error) {
	defer func() {
		if p := recover(); p != nil {
			t, err = nil, fmt.Errorf("malformed file: %v", p)
		}
	}()
	var file tokenizerFile
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, fmt.Errorf("not a tokenizer in JSON: %w", err)
	}
	if err := file.check(); err != nil {
		return nil, err
	}
	if file.Model.Type == "" { // Older files, such as GPT-2's, have no type.
		data = override(data, `"model":{"type":"BPE"}`)
	}
	if file.PreTokenizer != nil {
		data = override(data, `"pre_tokenizer":`+string(digitsAsSplit(file.PreTokenizer)))
	}
	t = &Tokenizer{}
	for _, step := range file.Normalizer.steps() {
		switch {
		case step.Type == "NFC": // The library misses it inside a Sequence.
			data = override(data, `"normalizer":{"type":"NFC"}`)
		case step.Type == "Prepend" && step.Prepend == "▁": // Llama 2
			t.prefix = " "
		case step.Type == "Replace" && step.Pattern.String == " " && step.Content == "▁":
			// The library does this for every SentencePiece vocabulary.
		default:
			t.Notes = append(t.Notes, fmt.Sprintf("the tokenizer's %q normalizer is skipped, so counts may differ from the model's", step.Type))
		}
	}
	if t.bpe, err = tokenizer.LoadFromBytes(data); err != nil {
		return nil, fmt.Errorf("cannot be used: %.200q", err.Error()) // It may quote lines of the file.
	}
	return t, nil
}

func (f tokenizerFile) check() error {
	switch m := f.Model; {
	case m.Type != "" && m.Type != "BPE":
		return fmt.Errorf("%q models are not supported", m.Type)
	case m.Vocab == nil || m.Merges == nil:
		return errors.New("model.vocab or model.merges is missing")
	case m.WordSuffix != "" || m.SubwordPrefix != "":
		return errors.New("BPE with word suffixes or subword prefixes is not supported")
	}
	var vocab map[string]uint32
	if err := json.Unmarshal(f.Model.Vocab, &vocab); err != nil || len(vocab) == 0 {
		return errors.New("model.vocab does not map tokens to ids")
	}
	for token, id := range vocab {
		if id > maxID {
			return fmt.Errorf("token %.40q has the impossible id %d", token, id)
		}
	}
	for _, token := range f.AddedTokens {
		if token.ID < 0 || token.ID > maxID {
			return fmt.Errorf("an added token has the impossible id %d", token.ID)
		}
	}
	return nil
}

// steps flattens sequences.
func (n normalizer) steps() []normalizer {
	if n.Type != "" && n.Type != "Sequence" {
		return []normalizer{n}
	}
	var steps []normalizer
	for _, inner := range n.Normalizers {
		steps = append(steps, inner.steps()...)
	}
	return steps
}

// digitsAsSplit rewrites each Digits pre-tokenizer, which the library lacks, as the Split that does the same.
func digitsAsSplit(preTokenizer []byte) []byte {
	var step struct {
		Type          string
		Individual    bool `json:"individual_digits"`
		Pretokenizers []json.RawMessage
	}
	_ = json.Unmarshal(preTokenizer, &step) // The library reports what is malformed.
	if step.Type == "Digits" {
		pattern := `\p{N}+`
		if step.Individual {
			pattern = `\p{N}`
		}
		return fmt.Appendf(nil, `{"type":"Split","pattern":{"Regex":%q},"behavior":"Isolated"}`, pattern)
	}
	for _, inner := range step.Pretokenizers {
		preTokenizer = bytes.Replace(preTokenizer, inner, digitsAsSplit(inner), 1)
	}
	return preTokenizer
}

// override repeats a member at the end of a JSON object. Decoding merges it over the first.
func override(object []byte, member string) []byte {
	return slices.Concat(object[:bytes.LastIndexByte(object, '}')], []byte(","+member+"}"))
}
