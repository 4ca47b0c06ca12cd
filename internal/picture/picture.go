// Package picture makes PNG and JPEG images of a given size, fast enough to do so just before a send.
//
// A picture is a grid of flat tiles, whose colours come from a key. Nearly all of it encodes as "the same again",
// so the encoders write the compressed form directly and never visit the pixels. The standard library's would take
// tens of milliseconds for each megapixel.
package picture

import (
	"fmt"
	"math/rand/v2"
)

// These are the limits on pictures. docs/reference/limits.md states them.
const (
	MaxSide      = 4096     // pixels, of a made-up picture
	MaxCount     = 64       // in one message
	MaxFileBytes = 20 << 20 // of a picture that the user gives
)

// tiles is the number of tiles along each side. They are large, so pictures still differ once a server has shrunk them.
const tiles = 8

// grid holds the red, green and blue of each tile, by row and column.
type grid [tiles][tiles][3]byte

// tileStart returns the first of n pixels or blocks that belongs to a tile. If n is small, some tiles have none.
func tileStart(tile, n int) int { return tile * n / tiles }

// Check refuses a format or a size that Make cannot take.
func Check(format string, width, height int) error {
	if format != "png" && format != "jpeg" {
		return fmt.Errorf("the picture's format is %q; give png or jpeg", format)
	}
	if min(width, height) < 1 || max(width, height) > MaxSide {
		return fmt.Errorf("the picture is %d by %d pixels; give a width and a height from 1 to %d", width, height, MaxSide)
	}
	return nil
}

// Make returns the image file that key picks. Its other arguments must have passed Check.
func Make(format string, width, height int, key uint64) []byte {
	var g grid
	r := rand.NewPCG(key, key)
	for row := range g {
		for column := range g[row] {
			n := r.Uint64()
			g[row][column] = [3]byte{byte(n), byte(n >> 8), byte(n >> 16)}
		}
	}
	if format == "jpeg" {
		return g.jpeg(width, height)
	}
	return g.png(width, height)
}
