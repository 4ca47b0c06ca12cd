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
	file := append(make([]byte, 0, 1024+height*(width/50+16)), "\x89PNG\r\n\x1a\n"...)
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

// zlibWriter writes a zlib stream of one block in the fixed Huffman codes of RFC 1951, section 3.2.6.
type zlibWriter struct {
	out       []byte
	pending   uint64 // bits that are not yet in out
	count     uint
	sum, sum2 uint64 // of Adler-32, reduced only at the end: a picture of MaxSide cannot overflow them
}

func openZlib(out []byte) *zlibWriter {
	return &zlibWriter{out: append(out, 0x78, 0x01), pending: 0b011, count: 3, sum: 1}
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
	if b < 144 {
		z.code(0x30+uint32(b), 8)
	} else {
		z.code(0x100+uint32(b), 9)
	}
	z.sum += uint64(b)
	z.sum2 += z.sum
}

// zeros writes n zeros: the first as a literal, and the rest as copies from a distance of 1, whose code is five zero bits.
func (z *zlibWriter) zeros(n int) {
	const shortest, longest, longestCopy = 3, 258, 0b10100011 // the code of that length, reversed
	if n == 0 {
		return
	}
	z.sum2 += z.sum * uint64(n)
	z.code(0x30, 8)
	for n--; n >= longest; n -= longest {
		z.write(longestCopy, 8+5)
	}
	if n < shortest {
		for range n {
			z.code(0x30, 8)
		}
		return
	}
	length := uint32(n - shortest)
	extra := uint(max(bits.Len32(length)-3, 0))
	if symbol := 257 + 4*uint32(extra) + length>>extra; symbol < 280 {
		z.code(symbol-256, 7)
	} else {
		z.code(0xc0+symbol-280, 8)
	}
	z.write(length&(1<<extra-1), extra+5)
}

func (z *zlibWriter) close() []byte {
	const modulus = 65521
	z.write(0, 7) // the end of the block
	z.out = append(z.out, binary.LittleEndian.AppendUint64(nil, z.pending)[:(z.count+7)/8]...)
	return binary.BigEndian.AppendUint32(z.out, uint32(z.sum2%modulus<<16|z.sum%modulus))
}
