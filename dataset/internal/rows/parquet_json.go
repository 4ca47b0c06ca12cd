package rows

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// parquetField is a node of a Parquet schema.
type parquetField struct {
	*parquet.Column
	logical  format.LogicalTypeValue
	children []*parquetField
	columns  []*parquetColumn // the leaves at or below it

	// The repeated group inside a list or a map is no object of its own.
	isItem, isEntry bool
}

func newParquetField(column *parquet.Column) *parquetField {
	f := &parquetField{Column: column}
	if t := column.Type().LogicalType(); t != nil {
		f.logical = t.Value
	}
	if column.Leaf() {
		f.columns = []*parquetColumn{{}}
	}
	for _, c := range column.Columns() {
		child := newParquetField(c)
		f.children, f.columns = append(f.children, child), append(f.columns, child.columns...)
		switch f.logical.(type) {
		case *format.ListType: // Older writers repeat the item itself, under one of these names.
			child.isItem = len(child.children) == 1 && c.Name() != "array" && c.Name() != column.Name()+"_tuple"
		case *format.MapType:
			child.isEntry = len(child.children) == 2
		}
	}
	return f
}

// parquetRow assembles a row as JSON from the repetition and definition levels of its columns.
type parquetRow struct{ json []byte }

// appendObject writes the fields of a group. Every struct in a column has the fields of all the others,
// so a null in one means that the field is absent.
func (r *parquetRow) appendObject(group *parquetField, keepNulls bool) error {
	r.json = append(r.json, '{')
	open := len(r.json)
	for _, f := range group.children {
		start := len(r.json)
		if start > open {
			r.json = append(r.json, ',')
		}
		r.json = append(appendString(r.json, []byte(strings.ToValidUTF8(f.Name(), "?"))), ':')
		value := len(r.json)
		if err := r.appendField(f); err != nil {
			return err
		}
		if isPandasIndex := strings.HasPrefix(f.Name(), "__index_level_"); isPandasIndex || !keepNulls && r.json[value] == 'n' {
			r.json = r.json[:start]
		}
	}
	r.json = append(r.json, '}')
	return nil
}

// appendField writes null, one value, or all the values of a repeated field.
func (r *parquetRow) appendField(f *parquetField) error {
	if len(f.columns) == 0 {
		r.json = append(r.json, "null"...)
		return nil
	}
	first, err := f.columns[0].peek()
	if err != nil {
		return err
	}
	more := first.DefinitionLevel() >= f.MaxDefinitionLevel()
	for i := 0; !more && i < len(f.columns); i++ { // Each column has one placeholder for what is absent.
		if _, err := f.columns[i].next(); err != nil {
			return err
		}
	}
	switch {
	case !f.Repeated() && more:
		return r.appendValue(f)
	case !f.Repeated():
		r.json = append(r.json, "null"...)
		return nil
	}
	brackets := "[]"
	if f.isEntry {
		brackets = "{}"
	}
	r.json = append(r.json, brackets[0])
	for more {
		if err := r.appendValue(f); err != nil {
			return err
		}
		if len(r.json) > maxRecordBytes {
			return fmt.Errorf("the row is longer than %d MiB; split it", maxRecordBytes>>20)
		}
		next, err := f.columns[0].peek()
		if err != nil && !errors.Is(err, errRowCount) {
			return err
		}
		if more = err == nil && next.RepetitionLevel() == f.MaxRepetitionLevel(); more {
			r.json = append(r.json, ',')
		}
	}
	r.json = append(r.json, brackets[1])
	return nil
}

func (r *parquetRow) appendValue(f *parquetField) error {
	switch f.logical.(type) {
	case *format.ListType, *format.MapType:
		return r.appendField(f.children[0])
	}
	switch {
	case f.Leaf():
		v, err := f.columns[0].next()
		if err == nil {
			r.json, err = f.appendScalar(r.json, v)
		}
		return err
	case f.isItem:
		return r.appendField(f.children[0])
	case f.isEntry:
		start := len(r.json)
		if err := r.appendField(f.children[0]); err != nil {
			return err
		}
		if key := string(r.json[start:]); key[0] != '"' {
			r.json = appendString(r.json[:start], []byte(key))
		}
		r.json = append(r.json, ':')
		return r.appendField(f.children[1])
	}
	return r.appendObject(f, false)
}

// appendScalar writes v as a JSON file would have it: a time as an ISO date in UTC, and other bytes than text in base64.
func (f *parquetField) appendScalar(out []byte, v parquet.Value) ([]byte, error) {
	if v.IsNull() {
		return append(out, "null"...), nil
	}
	whole := v.Int64()
	if v.Kind() == parquet.Int32 {
		whole = int64(v.Int32())
	}
	switch t := f.logical.(type) {
	case *format.TimestampType:
		return appendTime(out, unixTime(whole, t.Unit), time.RFC3339Nano), nil
	case *format.TimeType:
		return appendTime(out, unixTime(whole, t.Unit), "15:04:05.999999999"), nil
	case *format.DateType:
		return appendTime(out, time.Unix(whole*secondsPerDay, 0), time.DateOnly), nil
	case *format.DecimalType:
		return appendDecimal(out, v, whole, t.Scale)
	case *format.IntType:
		if !t.IsSigned && v.Kind() == parquet.Int32 {
			whole = int64(v.Uint32())
		} else if !t.IsSigned {
			return strconv.AppendUint(out, v.Uint64(), 10), nil
		}
	case *format.UUIDType:
		b := v.ByteArray()
		return fmt.Appendf(out, `"%x-%x-%x-%x-%x"`, b[:4], b[4:6], b[6:8], b[8:10], b[10:]), nil
	case *format.JsonType:
		if b := v.ByteArray(); utf8.Valid(b) && json.Valid(b) {
			return append(out, strings.TrimSpace(string(b))...), nil
		}
	case *format.StringType:
		if !utf8.Valid(v.ByteArray()) {
			return nil, fmt.Errorf("the column %q is not valid UTF-8; save the file again with UTF-8 text", f.Path()[0])
		}
	}
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(out, v.Boolean()), nil
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(out, whole, 10), nil
	case parquet.Int96: // It holds the nanoseconds of a day, and then that day's Julian number.
		const unixEpochDay = 2_440_588
		n := v.Int96()
		return appendTime(out, time.Unix((int64(n[2])-unixEpochDay)*secondsPerDay, int64(n[1])<<32|int64(n[0])), time.RFC3339Nano), nil
	case parquet.Float:
		return appendFloat(out, float64(v.Float()), 32), nil
	case parquet.Double:
		return appendFloat(out, v.Double(), 64), nil
	}
	if b := v.ByteArray(); !utf8.Valid(b) {
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), b), '"'), nil
	}
	return appendString(out, v.ByteArray()), nil
}

const secondsPerDay = 24 * 60 * 60

func unixTime(n int64, unit format.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli(n)
	case *format.MicroSeconds:
		return time.UnixMicro(n)
	}
	return time.Unix(0, n)
}

func appendTime(out []byte, t time.Time, layout string) []byte {
	return append(t.UTC().AppendFormat(append(out, '"'), layout), '"')
}

// appendDecimal writes all the digits of v, which is either whole or big-endian bytes in two's complement.
func appendDecimal(out []byte, v parquet.Value, whole int64, scale int32) ([]byte, error) {
	const maxScale = 1000
	if scale < 0 || scale > maxScale {
		return nil, damagedParquet(fmt.Errorf("a decimal has %d places", scale))
	}
	n := big.NewInt(whole)
	if v.Kind() == parquet.ByteArray || v.Kind() == parquet.FixedLenByteArray {
		b := v.ByteArray()
		if n.SetBytes(b); len(b) > 0 && b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	text := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(int(scale))
	if scale > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return append(out, text...), nil
}

// appendFloat writes NaN, with which pandas marks an absent number, as null. Infinity becomes a string, which no reader takes for a number.
func appendFloat(out []byte, x float64, bits int) []byte {
	switch {
	case math.IsNaN(x):
		return append(out, "null"...)
	case math.IsInf(x, 0):
		return fmt.Appendf(out, `"%v"`, x)
	}
	return strconv.AppendFloat(out, x, 'f', -1, bits)
}

// appendString writes valid UTF-8 as a JSON string. It escapes no more than it must, since tool definitions are counted as written.
func appendString(out, text []byte) []byte {
	out = append(out, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c >= ' ':
			out = append(out, c)
		case c == '\n':
			out = append(out, `\n`...)
		case c == '\r':
			out = append(out, `\r`...)
		case c == '\t':
			out = append(out, `\t`...)
		default:
			out = fmt.Appendf(out, `\u%04x`, c)
		}
	}
	return append(out, '"')
}
