package dataset

import (
	"cmp"
	"fmt"
	"math/bits"
	"strconv"

	"example.com/parley/dataset/internal/rows"
)

// blockMask turns a hash id into a Part's key and back. It keeps the id 0 off the key 0,
// whose words are never shared.
const blockMask = 0xb10c_b10c_b10c_b10c

// blockKey reads a hash id: an integer of 64 bits, signed or not.
func blockKey(v rows.Value) (uint64, error) {
	v = v.Unquoted().TrimZeroFraction()
	id, err := strconv.ParseUint(string(v), 10, 64)
	if err != nil {
		var signed int64
		signed, err = strconv.ParseInt(string(v), 10, 64)
		id = uint64(signed)
	}
	if err != nil {
		return 0, fmt.Errorf("hash_ids holds %v; write whole numbers of at most 64 bits", v)
	}
	if id == blockMask {
		return 0, fmt.Errorf("hash_ids holds %v, which is reserved; use another id", v)
	}
	return id ^ blockMask, nil
}

// readBlocks reads hash_ids, which may or may not name a last partial block.
func (r *row) readBlocks(v rows.Value, size int32) (err error) {
	if r.blocks, err = rows.List(v, "hash_ids", blockKey); err != nil {
		return err
	}
	r.blockSize = size
	if n := len(r.blocks); n > 0 && (n < int(r.input/size) || n > int((r.input+size-1)/size)) {
		return fmt.Errorf("hash_ids has %d ids for a prompt of %d tokens; %s", n, r.input, r.blockHint())
	}
	return nil
}

// fitBlocks checks that the input ends in the last block. With no length given, it fills them all.
// A row that has its own parley.block_size may go on past its last block; any other gets userSize, which may be 0.
func (r *row) fitBlocks(userSize int32) error {
	ownSize := r.blockSize != 0
	r.blockSize = cmp.Or(r.blockSize, userSize)
	size := int64(cmp.Or(r.blockSize, blockTokens))
	most := int64(len(r.blocks)) * size
	switch input := int64(r.input); {
	case input == 0 && most > rows.MaxTokens:
		return fmt.Errorf("hash_ids has %d ids; keep a turn within %d tokens", len(r.blocks), rows.MaxTokens)
	case input == 0:
		r.input = int32(most)
	case ownSize && input <= most-size:
		return fmt.Errorf("input_length is %d, which ends before the last of %d hash_ids; give one id for every %d tokens", input, len(r.blocks), size)
	case !ownSize && (input > most || input <= most-size):
		return fmt.Errorf("input_length is %d, but hash_ids covers %d to %d tokens; %s", input, most-size+1, most, r.blockHint())
	}
	return nil
}

// blockSizeGuess finds the block size of a file whose ids do not fit the usual one.
type blockSizeGuess struct {
	ruledOut   uint32 // bit i is set if some row does not fit blocks of 1<<i tokens
	misfit     error  // of the first row that does not fit the usual size
	hasUnsized bool   // some row gives no length, and so relies on the usual size
}

const blockSizeChoices = 21 // up to a million tokens

// fit is fitBlocks for a row whose block size nobody has given. It fails only once no size is left.
func (g *blockSizeGuess) fit(r *row) error {
	if r.input == 0 {
		g.hasUnsized = true
		return r.fitBlocks(0)
	}
	for i := range blockSizeChoices {
		if int(r.input-1)>>i+1 != len(r.blocks) {
			g.ruledOut |= 1 << i
		}
	}
	if g.misfit == nil {
		if err := r.fitBlocks(0); err != nil {
			g.misfit = rows.AtLine(int(r.line), err)
		}
	}
	if g.ruledOut == 1<<blockSizeChoices-1 {
		return g.misfit
	}
	return nil
}

// apply follows the last row. It sets the block size if exactly one power of two fits every row.
func (g *blockSizeGuess) apply(t *table) (notes []string, err error) {
	size := ^g.ruledOut & (1<<blockSizeChoices - 1)
	if g.misfit == nil || bits.OnesCount32(size) != 1 || g.hasUnsized {
		return nil, g.misfit
	}
	for r := range t.rows.all() {
		if len(r.blocks) > 0 && r.blockSize == 0 {
			r.blockSize = 1 << bits.TrailingZeros32(size)
		}
	}
	t.originals = nil // as written, they do not give the size
	return []string{fmt.Sprintf("each of hash_ids is read as %d tokens, the only power of two that fits every row; if it is not, give --block-size",
		1<<bits.TrailingZeros32(size))}, nil
}

// blockHint says what to do about ids that do not fit the row's length, with the usual block size that would.
func (r *row) blockHint() string {
	hint := fmt.Sprintf("give one id for every %d tokens, or the tokens in a block with --block-size", cmp.Or(r.blockSize, blockTokens))
	for size := 1; size < int(r.input); size *= 2 {
		if (int(r.input)+size-1)/size == len(r.blocks) {
			return fmt.Sprintf("%s (%d fits this row)", hint, size)
		}
	}
	return hint
}

// wholePromptBlock is the block size of a row whose one id names a recipe of any length, not a hash of its text.
const wholePromptBlock = rows.MaxTokens

// shareSessionPrefix makes r one of the prompts of session i, which all start with the same words.
func (r *row) shareSessionPrefix(i int) {
	r.blocks, r.blockSize = []uint64{uint64(i) ^ blockMask}, wholePromptBlock
}

const sharedPrefixNote = "the trace does not say what prompts share, so those of one session are taken to start alike"

// countRepeatedPrefixes counts the turns that add to a history, but look like whole prompts.
func countRepeatedPrefixes(t *table) (count int) {
	for r := range t.rows.all() {
		if r.next == 0 || len(r.blocks) == 0 {
			continue
		}
		if next := t.rows.at(r.next); !next.reset && len(next.blocks) > 0 && next.blocks[0] == r.blocks[0] {
			count++
		}
	}
	return count
}
