// Package wire reads and writes CBOR items, and reads the frame of a block. It is shared by
// clientpush and the gateway, and is not offered as an API.
//
// It accepts any well-formed CBOR, never trusts a declared length, and allocates
// only for errors and for strings sent in chunks. What it returns points into
// the input.
package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
)

// MaxDepth is how many arrays and maps may enclose a value.
const MaxDepth = 64

// Kind is the type of an Item.
type Kind uint8

// Big is an integer outside int64. Null includes CBOR's undefined, and Simple is
// any other simple value that is not a Bool.
const (
	Null Kind = iota
	Bool
	Int
	Big
	Float
	Text
	Bytes
	Array
	Map
	Simple
)

const (
	indefinite = 31
	stop       = 0xff
)

// Item is a scalar, or the head of an array or map. Only its kind's fields are set.
type Item struct {
	Kind Kind
	// Time is set under tag 0 or 1. Other tags are passed over.
	Time bool
	// Width is the size of a Float in bytes.
	Width uint8
	// Int is an Int, 0 or 1 for a Bool, or the bits of a Big's argument.
	Int int64
	// Float is a Float, or the nearest float to a Big.
	Float float64
	// Len counts an Array's elements or a Map's pairs. It is -1 if not declared.
	Len  int
	Data []byte
}

// IsNumber reports whether the item is an integer or a float.
func (it *Item) IsNumber() bool { return it.Kind == Int || it.Kind == Big || it.Kind == Float }

// Number returns the nearest float to a number.
func (it *Item) Number() float64 {
	if it.Kind == Int {
		return float64(it.Int)
	}
	return it.Float
}

// Equal reports whether two scalars have the same kind and value and, if floats, width.
func (it *Item) Equal(other *Item) bool {
	if it.Kind != other.Kind || it.Time != other.Time {
		return false
	}
	switch it.Kind {
	case Bool, Int, Big:
		return it.Int == other.Int
	case Float:
		return it.Width == other.Width && (it.Float == other.Float || math.IsNaN(it.Float) && math.IsNaN(other.Float))
	}
	return bytes.Equal(it.Data, other.Data)
}

// Read reads the item at pos and returns the position after it, which for an
// array or map is that of its first element.
func (it *Item) Read(data []byte, pos int) (int, error) {
	it.Time, it.Data = false, nil
	for {
		major, info, arg, next, err := head(data, pos)
		if err != nil {
			return 0, err
		}
		switch major {
		case 0:
			it.Kind, it.Int = Int, int64(arg)
			if arg > math.MaxInt64 {
				it.Kind, it.Float = Big, float64(arg)
			}
		case 1:
			it.Kind, it.Int = Int, ^int64(arg)
			if arg > math.MaxInt64 {
				it.Kind, it.Int, it.Float = Big, int64(arg), -1-float64(arg)
			}
		case 6:
			it.Time, pos = it.Time || arg <= 1, next
			continue
		case 7:
			return next, it.setSimple(info, arg, pos)
		default:
			if arg > uint64(len(data)-next) {
				return 0, errorAt(pos, "a declared length of %d runs past the end", arg)
			}
			return it.readSized(data, next, major, info, int(arg))
		}
		return next, nil
	}
}

func head(data []byte, pos int) (major, info byte, arg uint64, next int, err error) {
	if pos >= len(data) {
		return 0, 0, 0, 0, errorAt(len(data), "the data is cut short")
	}
	major, info = data[pos]>>5, data[pos]&31
	rest := data[pos+1:]
	switch {
	case info < 24:
		return major, info, uint64(info), pos + 1, nil
	case info == 24 && len(rest) >= 1:
		return major, info, uint64(rest[0]), pos + 2, nil
	case info == 25 && len(rest) >= 2:
		return major, info, uint64(binary.BigEndian.Uint16(rest)), pos + 3, nil
	case info == 26 && len(rest) >= 4:
		return major, info, uint64(binary.BigEndian.Uint32(rest)), pos + 5, nil
	case info == 27 && len(rest) >= 8:
		return major, info, binary.BigEndian.Uint64(rest), pos + 9, nil
	case info <= 27:
		return 0, 0, 0, 0, errorAt(len(data), "the data is cut short")
	case info == indefinite && major >= 2 && major <= 5:
		return major, info, 0, pos + 1, nil
	}
	return 0, 0, 0, 0, errorAt(pos, "0x%02x cannot start a value", data[pos])
}

func (it *Item) setSimple(info byte, arg uint64, pos int) error {
	switch info {
	case 20, 21:
		it.Kind, it.Int = Bool, int64(info-20)
	case 22, 23:
		it.Kind = Null
	case 25:
		it.Kind, it.Width, it.Float = Float, 2, halfFloat(uint16(arg))
	case 26:
		it.Kind, it.Width, it.Float = Float, 4, float64(math.Float32frombits(uint32(arg)))
	case 27:
		it.Kind, it.Width, it.Float = Float, 8, math.Float64frombits(arg)
	default:
		if info == 24 && arg < 32 {
			return errorAt(pos, "simple value %d must take one byte", arg)
		}
		it.Kind = Simple
	}
	return nil
}

func halfFloat(bits uint16) float64 {
	sign, exponent, fraction := uint64(bits>>15)<<63, uint64(bits>>10&31), uint64(bits&1023)
	switch exponent {
	case 0:
		return math.Float64frombits(sign | math.Float64bits(float64(fraction)*0x1p-24))
	case 31:
		return math.Float64frombits(sign | 2047<<52 | fraction<<42)
	}
	return math.Float64frombits(sign | (exponent+1023-15)<<52 | fraction<<42)
}

// readSized finishes a string, array or map whose head ends at pos.
func (it *Item) readSized(data []byte, pos int, major, info byte, size int) (int, error) {
	it.Kind = [...]Kind{2: Bytes, 3: Text, 4: Array, 5: Map}[major]
	if info == indefinite {
		size = -1
	}
	it.Len = size
	switch {
	case major >= 4:
		return pos, nil
	case size >= 0:
		it.Data = data[pos : pos+size]
		return pos + size, nil
	}
	for pos >= len(data) || data[pos] != stop {
		chunkMajor, info, arg, next, err := head(data, pos)
		if err != nil {
			return 0, err
		}
		if chunkMajor != major || info == indefinite || arg > uint64(len(data)-next) {
			return 0, errorAt(pos, "a string has a bad chunk")
		}
		pos = next + int(arg)
		it.Data = append(it.Data, data[next:pos]...)
	}
	return pos + 1, nil
}

// List steps through an array's elements or a map's pairs. Its user moves Pos
// past each. Left starts as the Item's Len.
type List struct{ Pos, Left int }

// More reports whether an element starts at Pos. If not, Pos is past the list.
func (l *List) More(data []byte) bool {
	if l.Left > 0 {
		l.Left--
		return true
	}
	if l.Left < 0 && l.Pos < len(data) && data[l.Pos] == stop {
		l.Pos, l.Left = l.Pos+1, 0
	}
	return l.Left < 0
}

// ReadWhole is Read, except that it checks and passes over what an array or map
// holds. depth counts the arrays and maps around the item.
func (it *Item) ReadWhole(data []byte, pos, depth int) (int, error) {
	next, err := it.Read(data, pos)
	if err != nil || it.Kind != Array && it.Kind != Map {
		return next, err
	}
	if depth >= MaxDepth {
		return 0, TooDeep(pos)
	}
	var inner Item
	list := List{next, it.Len}
	for err == nil && list.More(data) {
		list.Pos, err = inner.ReadWhole(data, list.Pos, depth+1)
		if err == nil && it.Kind == Map {
			list.Pos, err = inner.ReadWhole(data, list.Pos, depth+1)
		}
	}
	return list.Pos, err
}

// TooDeep is the error for an array or map at pos that passes MaxDepth.
func TooDeep(pos int) error { return errorAt(pos, "nesting is deeper than %d levels", MaxDepth) }

func errorAt(pos int, format string, args ...any) error {
	return fmt.Errorf("%s at byte %d", fmt.Sprintf(format, args...), pos)
}
