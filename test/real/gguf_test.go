//go:build real

package real

import (
	"encoding/binary"
	"math"
	"slices"
)

// GGUF's codes for the types of values.
const (
	typeUint32  = 4
	typeInt32   = 5
	typeFloat32 = 6
	typeBool    = 7
	typeString  = 8
	typeArray   = 9
)

var le = binary.LittleEndian

// gguf builds a model file in version 3 of llama.cpp's format.
type gguf struct {
	keyCount, tensorCount uint64
	keys, tensors, data   []byte
}

func (g *gguf) key(name string, valueType uint32, value []byte) {
	g.keyCount++
	g.keys = append(le.AppendUint32(appendString(g.keys, name), valueType), value...)
}

func (g *gguf) uint32Key(name string, v uint32) { g.key(name, typeUint32, le.AppendUint32(nil, v)) }
func (g *gguf) stringKey(name, v string)        { g.key(name, typeString, appendString(nil, v)) }

func (g *gguf) arrayKey(name string, elementType uint32, count int, elements []byte) {
	header := le.AppendUint64(le.AppendUint32(nil, elementType), uint64(count))
	g.key(name, typeArray, append(header, elements...))
}

// tensor adds float32 weights, row by row. The first dimension is the length of a row.
func (g *gguf) tensor(name string, weights []float32, dimensions ...int) {
	const float32Tensor = 0
	g.tensorCount++
	g.tensors = le.AppendUint32(appendString(g.tensors, name+".weight"), uint32(len(dimensions)))
	for _, d := range dimensions {
		g.tensors = le.AppendUint64(g.tensors, uint64(d))
	}
	g.tensors = le.AppendUint64(le.AppendUint32(g.tensors, float32Tensor), uint64(len(g.data)))
	for _, w := range weights {
		g.data = appendFloat32(g.data, w)
	}
	g.data = align(g.data)
}

func (g *gguf) bytes() []byte {
	const version = 3
	header := le.AppendUint32([]byte("GGUF"), version)
	header = le.AppendUint64(le.AppendUint64(header, g.tensorCount), g.keyCount)
	return append(align(slices.Concat(header, g.keys, g.tensors)), g.data...)
}

func appendString(b []byte, s string) []byte {
	return append(le.AppendUint64(b, uint64(len(s))), s...)
}

func appendFloat32(b []byte, v float32) []byte { return le.AppendUint32(b, math.Float32bits(v)) }

// align pads b with zeros to a multiple of 32 bytes.
func align(b []byte) []byte { return append(b, make([]byte, -len(b)&31)...) }
