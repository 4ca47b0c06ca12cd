package picture

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg"
	_ "image/png"
	"testing"
)

func decode(t *testing.T, format string, width, height int, key uint64) image.Image {
	t.Helper()
	img, got, err := image.Decode(bytes.NewReader(Make(format, width, height, key)))
	if err != nil || got != format || img.Bounds() != image.Rect(0, 0, width, height) {
		t.Fatalf("a %s of %d by %d: decoded as %q, error %v", format, width, height, got, err)
	}
	return img
}

func TestEverySizeDecodes(t *testing.T) {
	for _, format := range []string{"png", "jpeg"} {
		for width := 1; width <= 300; width++ { // covers every length of a deflate copy that a line can end with
			decode(t, format, width, 1+width%19, uint64(width))
		}
		decode(t, format, MaxSide, 300, 1)
		decode(t, format, 3, MaxSide, 1)
	}
}

// The two encoders share only the grid, so each checks the other's pixels.
func TestFormatsShowTheSamePicture(t *testing.T) {
	const width, height, rounding = 320, 192, 3
	png, jpeg := decode(t, "png", width, height, 7), decode(t, "jpeg", width, height, 7)
	colours := map[color.Color]bool{}
	for y := range height {
		for x := range width {
			a, b := png.At(x, y).(color.RGBA), color.RGBAModel.Convert(jpeg.At(x, y)).(color.RGBA)
			for _, d := range []int{int(a.R) - int(b.R), int(a.G) - int(b.G), int(a.B) - int(b.B)} {
				if max(d, -d) > rounding {
					t.Fatalf("at %d, %d the PNG is %v and the JPEG %v", x, y, a, b)
				}
			}
			colours[a] = true
		}
	}
	if len(colours) != 64 {
		t.Errorf("%d colours, want 64", len(colours))
	}
}

func TestKeysGiveDifferentPixels(t *testing.T) {
	for _, format := range []string{"png", "jpeg"} {
		seen := map[[4]color.Color]bool{}
		for key := range uint64(500) {
			img := decode(t, format, 16, 16, key)
			seen[[4]color.Color{img.At(0, 0), img.At(15, 0), img.At(0, 15), img.At(15, 15)}] = true
		}
		if len(seen) != 500 {
			t.Errorf("%s: 500 keys gave %d pictures", format, len(seen))
		}
	}
}

func BenchmarkMake(b *testing.B) {
	for _, format := range []string{"png", "jpeg"} {
		for _, side := range []int{1024, MaxSide} {
			b.Run(fmt.Sprint(format, side), func(b *testing.B) {
				size := 0
				for b.Loop() {
					size = len(Make(format, side, side, 1))
				}
				b.ReportMetric(float64(size), "file-bytes")
			})
		}
	}
}
