package cli

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

// maxNumber is far above real use, and keeps products of flags from overflowing.
const maxNumber = 1e9

// thousands needs a group that starts with 0, as in 1,024, since 128,256,512 is more likely a list.
var thousands = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})*,0\d\d(,\d{3})*$`)

// popSingle reads the value of a flag that takes one, and refuses a list.
func popSingle(ctx *kong.DecodeContext, kind string) (text string, err error) {
	err = ctx.Scan.PopValueInto(kind, &text)
	switch {
	case thousands.MatchString(text):
		err = fmt.Errorf("write %s without commas", text)
	case strings.Contains(text, ","):
		err = fmt.Errorf("%q is a list, and this flag takes one value; to run each, use: parley compare --vary %s=%[1]s", text, ctx.Value.Name)
	}
	return text, err
}

// popNumber reads a decimal number. No flag takes a negative one.
// A flag with the tag unit:"ms" also takes a duration, such as 20s.
func popNumber(ctx *kong.DecodeContext) (float64, error) {
	text, err := popSingle(ctx, "number")
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseFloat(text, 64)
	if d, notDuration := time.ParseDuration(text); notDuration == nil && ctx.Value.Tag.Get("unit") == "ms" {
		n, err = float64(d)/float64(time.Millisecond), nil
	}
	switch {
	case err == nil && n >= 0 && n <= maxNumber:
		return n, nil
	case text == "":
		return 0, errors.New("a number must follow")
	case strings.HasSuffix(text, "%"):
		return 0, fmt.Errorf("%q is a percentage; write a plain number, such as 0.05 for 5%%", text)
	}
	return 0, fmt.Errorf("%q is not a number from 0 to %d", text, int(maxNumber))
}

func decodeFloat(ctx *kong.DecodeContext, target reflect.Value) error {
	n, err := popNumber(ctx)
	target.SetFloat(n)
	return err
}

func decodeInt(ctx *kong.DecodeContext, target reflect.Value) error {
	n, err := popNumber(ctx)
	if err == nil && n != math.Trunc(n) {
		err = fmt.Errorf("%v is not a whole number", n)
	}
	target.SetInt(int64(n))
	return err
}

func decodeDuration(ctx *kong.DecodeContext, target reflect.Value) error {
	text, err := popSingle(ctx, "duration")
	if err != nil {
		return err
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return fmt.Errorf("%q is not a duration; give one with a unit, such as 500ms, 30s or 10m", text)
	}
	target.SetInt(int64(d))
	return nil
}
