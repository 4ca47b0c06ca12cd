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

// largestNumber is far above real use, and keeps products of flags from overflowing.
const largestNumber = 1e9

// popNumber reads a decimal number. No flag takes a negative one.
func popNumber(ctx *kong.DecodeContext) (float64, error) {
	var text string
	if err := ctx.Scan.PopValueInto("number", &text); err != nil {
		return 0, err
	}
	if err := refuseList(ctx, text); err != nil {
		return 0, err
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(n >= 0 && n <= largestNumber) {
		return 0, notANumber(ctx.Value, text)
	}
	return n, nil
}

func notANumber(flag *kong.Value, text string) error {
	d, err := time.ParseDuration(text)
	switch {
	case text == "":
		return errors.New("a number must follow")
	case err == nil && d >= 0 && strings.Contains(flag.Help, "milliseconds"):
		return fmt.Errorf("%q has a unit, but this flag takes plain milliseconds; write %s",
			text, strconv.FormatFloat(float64(d)/float64(time.Millisecond), 'f', -1, 64))
	case strings.HasSuffix(text, "%"):
		return fmt.Errorf("%q is a percentage; write a plain number, such as 0.05 for 5%%", text)
	}
	return fmt.Errorf("%q is not a number from 0 to %d", text, int(largestNumber))
}

// thousands needs a group that starts with 0, as in 1,024, since 128,256,512 is more likely a list.
var thousands = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})*,0\d\d(,\d{3})*$`)

// refuseList shows how to run several values of a flag that takes one.
func refuseList(ctx *kong.DecodeContext, text string) error {
	switch {
	case thousands.MatchString(text):
		return fmt.Errorf("write %s without commas", text)
	case strings.Contains(text, ","):
		return fmt.Errorf("%q is a list, and this flag takes one value; to run each, use: parley compare --vary %s=%s",
			text, ctx.Value.Name, text)
	}
	return nil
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
	var text string
	if err := ctx.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	if err := refuseList(ctx, text); err != nil {
		return err
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New(strconv.Quote(text) + " is not a duration; give one with a unit, such as 500ms, 30s or 10m")
	}
	target.SetInt(int64(d))
	return nil
}
