package picture

import (
	"image/color"
	"math/bits"
	"strings"
)

// jpegTables are the segments that every picture has. Each block is flat, so it has only its mean: the DC coefficient.
var jpegTables = "\xff\xd8" +
	"\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00" +
	// With a quantizer of 8, the coefficient is the sample less 128.
	"\xff\xdb\x00\x43\x00" + strings.Repeat("\x08", 64) +
	// The DC codes are 0 for no change, and 10000 to 10111 for a change of 1 to 8 bits.
	"\xff\xc4\x00\x1c\x00\x01\x00\x00\x00\x08" + strings.Repeat("\x00", 11) + "\x00\x01\x02\x03\x04\x05\x06\x07\x08" +
	// The only AC code is 0, for the end of a block.
	"\xff\xc4\x00\x14\x10\x01" + strings.Repeat("\x00", 16)

// jpeg encodes g as a baseline JPEG in YCbCr without subsampling. Its tiles are whole blocks of 8 by 8 pixels.
func (g *grid) jpeg(width, height int) []byte {
	across, down := (width+7)/8, (height+7)/8
	file := append(make([]byte, 0, 256+down*(across+8*tiles)), jpegTables...)
	file = append(file, 0xff, 0xc0, 0, 17, 8, byte(height>>8), byte(height), byte(width>>8), byte(width), 3, 1, 0x11, 0, 2, 0x11, 0, 3, 0x11, 0)
	scan := scanWriter{out: append(file, 0xff, 0xda, 0, 12, 3, 1, 0, 2, 0, 3, 0, 0, 63, 0)}
	last := [3]byte{128, 128, 128}
	for row := range g {
		for range tileStart(row+1, down) - tileStart(row, down) {
			for column, colour := range g[row] {
				blocks := tileStart(column+1, across) - tileStart(column, across)
				if blocks == 0 {
					continue
				}
				y, cb, cr := color.RGBToYCbCr(colour[0], colour[1], colour[2])
				for i, sample := range [3]byte{y, cb, cr} {
					scan.block(int(sample) - int(last[i]))
					last[i] = sample
				}
				scan.zeros(uint(2 * 3 * (blocks - 1))) // two bits for each unchanged block of each component
			}
		}
	}
	scan.write(0x7f, 7) // Ones fill the last byte.
	return append(scan.out, 0xff, 0xd9)
}

// scanWriter writes a JPEG's entropy-coded data.
type scanWriter struct {
	out     []byte
	pending uint // its low count bits are not yet in out
	count   uint
}

// block writes a flat block, given how much it differs from the one before.
func (s *scanWriter) block(change int) {
	if change == 0 {
		s.zeros(2)
		return
	}
	size := uint(bits.Len(uint(max(change, -change))))
	if change < 0 {
		change += 1<<size - 1
	}
	s.write(0b10000+size-1, 5)
	s.write(uint(change)<<1, size+1)
}

func (s *scanWriter) zeros(n uint) {
	if n >= 16 { // After a byte of them, only zeros are pending.
		s.write(0, 8)
		s.out = append(s.out, make([]byte, n/8-1)...)
		n %= 8
	}
	s.write(0, n)
}

func (s *scanWriter) write(value, n uint) {
	s.pending = s.pending<<n | value
	for s.count += n; s.count >= 8; s.count -= 8 {
		b := byte(s.pending >> (s.count - 8))
		if s.out = append(s.out, b); b == 0xff {
			s.out = append(s.out, 0) // or it would be read as a marker
		}
	}
}
