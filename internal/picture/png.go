package picture

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
)

// png encodes g in 8-bit RGB. Its filters leave zeros everywhere but at the top left corner of each tile.
func (g *grid) png(width, height int) []byte {
	const filterSub, filterUp = 1, 2 // each byte less the one to its left, or the one above
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(width)), uint32(height))
	header = append(header, 8, 2, 0, 0, 0)
	file := append(make([]byte, 0, 1024+height*(width/300+6)), "\x89PNG\r\n\x1a\n"...)
	file = closeChunk(append(openChunk(file, "IHDR"), header...), len(file))

	z := openZlib(openChunk(file, "IDAT"))
	for row := range g {
		lines := tileStart(row+1, height) - tileStart(row, height)
		if lines == 0 {
			continue
		}
		z.literal(filterSub)
		var left [3]byte
		for column, colour := range g[row] {
			if pixels := tileStart(column+1, width) - tileStart(column, width); pixels > 0 {
				for i := range colour {
					z.literal(colour[i] - left[i])
				}
				z.zeros(3 * (pixels - 1))
				left = colour
			}
		}
		for range lines - 1 {
			z.literal(filterUp)
			z.zeros(3 * width)
		}
	}
	file = closeChunk(z.close(), len(file))
	return closeChunk(openChunk(file, "IEND"), len(file))
}

func openChunk(file []byte, name string) []byte { return append(append(file, 0, 0, 0, 0), name...) }

// closeChunk gives the chunk that begins at start its length and its checksum.
func closeChunk(file []byte, start int) []byte {
	binary.BigEndian.PutUint32(file[start:], uint32(len(file)-start-8))
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(file[start+4:]))
}

// zlibWriter writes a zlib stream of one block (RFC 1951), with Huffman codes in which the longest copy is two zero bits.
type zlibWriter struct {
	out       []byte
	pending   uint64 // bits that are not yet in out
	count     uint
	sum, sum2 uint64 // of Adler-32, reduced only at the end: a picture of MaxSide cannot overflow them
}

func openZlib(out []byte) *zlibWriter {
	z := &zlibWriter{out: append(out, 0x78, 0x01), sum: 1}
	z.write(0b101, 3)                          // the last block, with codes of its own
	z.write((286-257)|(2-1)<<5|(18-4)<<10, 14) // how many symbols, distances and code lengths follow
	// Codes are 1, 6, 7 or 10 bits long. Those four lengths are written as 0 to 3, in two bits each.
	for _, n := range [18]uint32{5: 2, 7: 2, 8: 2, 17: 2} {
		z.write(n, 3)
	}
	// These are the literals, the symbols from 256 and from 259, and last the longest copy with the two distances.
	for i, symbols := range []int{256, 3, 26, 1 + 2} {
		for range symbols {
			z.code([]uint32{3, 1, 2, 0}[i], 2)
		}
	}
	return z
}

// symbol writes a literal, the end of the block (256), or the length of any copy but the longest.
func (z *zlibWriter) symbol(s uint32) {
	switch {
	case s < 256:
		z.code(0b11_0000_0000+s, 10)
	case s < 259:
		z.code(0b10_0000+s-256, 6)
	default:
		z.code(0b100_0110+s-259, 7)
	}
}

// code writes the low n bits of code, the highest first.
func (z *zlibWriter) code(code uint32, n uint) { z.write(bits.Reverse32(code)>>(32-n), n) }

// write writes the low n bits of value, the lowest first.
func (z *zlibWriter) write(value uint32, n uint) {
	z.pending |= uint64(value) << z.count
	if z.count += n; z.count >= 32 {
		z.out = binary.LittleEndian.AppendUint32(z.out, uint32(z.pending))
		z.pending, z.count = z.pending>>32, z.count-32
	}
}

func (z *zlibWriter) literal(b byte) {
	z.symbol(uint32(b))
	z.sum += uint64(b)
	z.sum2 += z.sum
}

// zeros writes n zeros: the first as a literal, and the rest as copies from a distance of 1, whose code is one zero bit.
func (z *zlibWriter) zeros(n int) {
	const shortest, longest = 3, 258
	if n == 0 {
		return
	}
	z.sum2 += z.sum * uint64(n)
	z.symbol(0)
	for copies := (n - 1) / longest; copies > 0; copies -= 16 {
		z.write(0, uint(2*min(copies, 16)))
	}
	if n = (n - 1) % longest; n < shortest {
		for range n {
			z.symbol(0)
		}
		return
	}
	length := uint32(n - shortest)
	extra := uint(max(bits.Len32(length)-3, 0))
	z.symbol(257 + 4*uint32(extra) + length>>extra)
	z.write(length&(1<<extra-1), extra+1)
}

func (z *zlibWriter) close() []byte {
	const modulus = 65521
	z.symbol(256)
	z.out = append(z.out, binary.LittleEndian.AppendUint64(nil, z.pending)[:(z.count+7)/8]...)
	return binary.BigEndian.AppendUint32(z.out, uint32(z.sum2%modulus<<16|z.sum%modulus))
}
