package rows

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"example.com/parley/internal/millis"
)

// In these methods, the argument what names the value in an error.

// bytes decodes a string. The result may share memory with v.
func (v Value) bytes(what string) ([]byte, error) {
	if !v.IsString() {
		return nil, v.Errorf("%s is %v; write a string, in double quotes", what, v)
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1], nil
	}
	if half := v.loneSurrogate(); half != nil {
		return nil, v.Errorf("%s holds %s, which is half of a character; complete or remove it", what, half)
	}
	var s string
	err := json.Unmarshal(v, &s)
	return []byte(s), err
}

// loneSurrogate returns the first \u escape of the string v that is half of a pair, or nil.
func (v Value) loneSurrogate() []byte {
	const width = len(`\u0000`)
	escape := func(i int) rune {
		if v[i] != '\\' || v[i+1] != 'u' {
			return 0
		}
		r, _ := strconv.ParseUint(string(v[i+2:i+width]), 16, 16) // valid JSON has four hex digits here
		return rune(r)
	}
	for i := 0; i < len(v); i++ {
		switch r := escape(i); {
		case utf16.IsSurrogate(r):
			if utf16.DecodeRune(r, escape(i+width)) == utf8.RuneError {
				return v[i : i+width]
			}
			i += 2*width - 1
		case v[i] == '\\':
			i++
		}
	}
	return nil
}

// Text reads a string.
func (v Value) Text(what string) (string, error) {
	b, err := v.bytes(what)
	return string(b), err
}

// ID reads a string, or a number with all its digits. The result may share memory with v.
func (v Value) ID(what string) ([]byte, error) {
	if v.IsNumber() {
		if bytes.Contains(v, []byte("E+")) || bytes.Contains(v, []byte("e+")) {
			return nil, v.Errorf("%s is %v, which seems to have lost digits in a spreadsheet; save ids as text", what, v)
		}
		return v.TrimZeroFraction(), nil
	}
	if string(v) == `""` {
		return nil, v.Errorf("%s is empty; give a name or leave the key out", what)
	}
	return v.bytes(what)
}

// TrimZeroFraction returns the number v without a fraction of zeros, as in 1000.0.
func (v Value) TrimZeroFraction() Value {
	if digits, fraction, ok := bytes.Cut(v, []byte(".")); ok && len(bytes.TrimLeft(fraction, "0")) == 0 {
		return digits
	}
	return v
}

// Bool reads true or false, with or without quotes.
func (v Value) Bool(what string) (bool, error) {
	if s := strings.ToLower(string(v[:min(len(v), 7)])); s == `"true"` || s == `"false"` {
		return s == `"true"`, nil
	}
	if v[0] != 't' && v[0] != 'f' {
		return false, v.Errorf("%s is %v; write true or false", what, v)
	}
	return v[0] == 't', nil
}

// Unquoted returns the number that the string v holds, or else v.
func (v Value) Unquoted() Value {
	if !v.IsString() {
		return v
	}
	if inner := Value(bytes.TrimSpace(v[1 : len(v)-1])); isJSONNumber(string(inner)) {
		return inner
	}
	return v
}

// Number reads a number of units from 0 to most.
func (v Value) Number(what, units string, most float64) (float64, error) {
	if v = v.Unquoted(); !v.IsNumber() {
		if text := v.Plain(); ambiguousNumber.MatchString(text) {
			return 0, v.Errorf("%s is %s, whose mark may set off thousands or decimals; write it with no mark, or with more decimals", what, text)
		}
		return 0, v.Errorf("%s is %v; write a plain number of %s", what, v, units)
	}
	x := v.float()
	switch {
	case x < 0:
		return 0, v.Errorf("%s is negative (%v); write 0 or more %s", what, v, units)
	case x > most:
		return 0, v.Errorf("%s is too large (%v); write at most %.0f %s", what, v, most, units)
	}
	return x, nil
}

// float returns the number v, which is infinite if it is out of range.
func (v Value) float() float64 {
	const exactDigits = 15
	n := 0.0
	for i, c := range v {
		if c < '0' || c > '9' || i == exactDigits {
			x, _ := strconv.ParseFloat(string(v), 64) // only the range can fail
			return x
		}
		n = n*10 + float64(c-'0')
	}
	return n
}

// Tokens reads a whole number from 0 to MaxTokens.
func (v Value) Tokens(what string) (int32, error) {
	x, err := v.Number(what, "tokens", MaxTokens)
	if x != math.Trunc(x) {
		return 0, v.Errorf("%s has a fraction (%v); write a whole number of tokens", what, v)
	}
	return int32(x), err
}

// Duration reads milliseconds.
func (v Value) Duration(what string) (time.Duration, error) {
	v = v.Unquoted()
	ms, err := v.Number(what, "milliseconds", MaxMillis)
	if err != nil {
		return 0, err
	}
	if bytes.IndexByte(v, '.') < 0 && ms == math.Trunc(ms) {
		return time.Duration(ms) * time.Millisecond, nil
	}
	// A float64 has too few digits for a Unix time with a fraction, so read the digits themselves.
	if d, err := time.ParseDuration(string(v) + "ms"); err == nil {
		return d, nil
	}
	return millis.Duration(ms), nil // written with an exponent
}

// FormatMillis writes d as milliseconds, to the nanosecond, so that Value.Duration reads it back exactly.
func FormatMillis(d *time.Duration) json.Number {
	if d == nil {
		return ""
	}
	s := fmt.Sprintf("%d.%06d", *d/time.Millisecond, *d%time.Millisecond)
	return json.Number(strings.TrimSuffix(strings.TrimRight(s, "0"), "."))
}

// Seconds reads a time in seconds, to the microsecond.
func (v Value) Seconds(what string) (time.Duration, error) {
	s, err := v.Number(what, "seconds", MaxMillis/1000)
	return time.Duration(math.Round(s*1e6)) * time.Microsecond, err
}
