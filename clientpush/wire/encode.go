package wire

import (
	"encoding/binary"
	"math"
)

// Raw is an item that is already encoded. nil stands for null.
type Raw []byte

// Tagged is an item under a tag.
type Tagged struct {
	Tag  uint64
	Item any
}

// Pairs is a map, as keys and values in turn.
type Pairs []any

// Unshortened is a float in eight bytes, even if fewer would hold it.
func Unshortened(f float64) Raw {
	return binary.BigEndian.AppendUint64([]byte{0xfb}, math.Float64bits(f))
}

// Encode gives the shortest form of an item, and panics on a type that it does not know.
// It stands in for a general encoder, which would add 0.3 MB to the gateway.
func Encode(item any) []byte { return appendItem(nil, item) }

func appendItem(b []byte, item any) []byte {
	const unsigned, negative, bytes, text, array, pairs, tag, falsehood, null = 0, 1, 2, 3, 4, 5, 6, 0xf4, 0xf6
	switch v := item.(type) {
	case nil:
		return append(b, null)
	case bool:
		if v {
			return append(b, falsehood+1)
		}
		return append(b, falsehood)
	case uint8:
		return appendHead(b, unsigned, uint64(v))
	case uint64:
		return appendHead(b, unsigned, v)
	case int:
		return appendItem(b, int64(v))
	case int64:
		if v < 0 {
			return appendHead(b, negative, uint64(^v))
		}
		return appendHead(b, unsigned, uint64(v))
	case float64:
		return appendFloat(b, v)
	case string:
		return append(appendHead(b, text, uint64(len(v))), v...)
	case []byte:
		if v == nil {
			return append(b, null)
		}
		return append(appendHead(b, bytes, uint64(len(v))), v...)
	case Raw:
		if v == nil {
			return append(b, null)
		}
		return append(b, v...)
	case Tagged:
		return appendItem(appendHead(b, tag, v.Tag), v.Item)
	case Pairs:
		return appendAll(appendHead(b, pairs, uint64(len(v)/2)), v)
	default:
		items := item.([]any)
		return appendAll(appendHead(b, array, uint64(len(items))), items)
	}
}

func appendAll(b []byte, items []any) []byte {
	for _, item := range items {
		b = appendItem(b, item)
	}
	return b
}

func appendHead(b []byte, major byte, n uint64) []byte {
	switch major <<= 5; {
	case n < 24:
		return append(b, major|byte(n))
	case n <= math.MaxUint8:
		return append(b, major|24, byte(n))
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(b, major|25), uint16(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(b, major|26), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(b, major|27), n)
}

func appendFloat(b []byte, f float64) []byte {
	if half := towardHalf(f); halfFloat(half) == f || f != f {
		return binary.BigEndian.AppendUint16(append(b, 0xf9), half)
	} else if float64(float32(f)) == f {
		return binary.BigEndian.AppendUint32(append(b, 0xfa), math.Float32bits(float32(f)))
	}
	return append(b, Unshortened(f)...)
}

// towardHalf returns the half-precision form of a float that has one, and some other value if it has none.
func towardHalf(f float64) uint16 {
	const infinity, notANumber = 0x7c00, 0x7e00
	sign, size := uint16(math.Float64bits(f)>>48)&0x8000, math.Abs(f)
	switch fraction, exponent := math.Frexp(size); {
	case f != f:
		return notANumber
	case size >= 0x1p16:
		return sign | infinity
	case size < 0x1p-14:
		return sign | uint16(size*0x1p24)
	default:
		return sign | uint16(exponent+14)<<10 | uint16(fraction*0x1p11)&0x3ff
	}
}
