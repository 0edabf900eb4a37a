package sparkplug

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/crocoedge/crocoedge/internal/row"
)

type datatype uint8

const (
	typeUnknown datatype = iota
	typeInt8
	typeInt16
	typeInt32
	typeInt64
	typeUInt8
	typeUInt16
	typeUInt32
	typeUInt64
	typeFloat
	typeDouble
	typeBoolean
	typeString
	typeDateTime
	typeText
	typeUUID
	typeDataSet
	typeBytes
	typeFile
	typeTemplate

	// The array types follow the order of Int8 to DateTime.
	typeInt8Array     datatype = 22
	typeDateTimeArray datatype = 34
)

// carries reports whether a value of type t may travel in a field. The choice of width is left to the sender.
func (t datatype) carries(number protowire.Number) bool {
	switch {
	case t == typeUnknown || number == 0:
		return true
	case t <= typeUInt64 || t == typeDateTime:
		return number == intValue || number == longValue
	case t <= typeDouble:
		return number == floatValue || number == doubleValue
	case t == typeBoolean:
		return number == booleanValue
	case t <= typeUUID:
		return number == stringValue
	}
	return number >= bytesValue
}

// integer restores the sign from the type's own width, since senders differ on whether they extend it.
func (t datatype) integer(bits uint64) (i int64, signed bool) {
	switch t {
	case typeInt8:
		return int64(int8(bits)), true
	case typeInt16:
		return int64(int16(bits)), true
	case typeInt32:
		return int64(int32(bits)), true
	case typeUInt32:
		return int64(uint32(bits)), true
	}
	return int64(bits), t == typeInt64 || t == typeDateTime
}

// realOf widens a Float by its shortest decimal spelling, so that 21.1 stays 21.1.
func realOf(f field) float64 {
	if f.number == doubleValue {
		return math.Float64frombits(f.bits)
	}
	narrow := math.Float32frombits(uint32(f.bits))
	var room [24]byte
	wide, err := strconv.ParseFloat(string(strconv.AppendFloat(room[:0], float64(narrow), 'e', -1, 32)), 64)
	if err != nil || float32(wide) != narrow {
		return float64(narrow)
	}
	return wide
}

func appendDateTime(to []byte, millis uint64) []byte {
	return time.UnixMilli(int64(millis)).UTC().AppendFormat(to, "2006-01-02T15:04:05.000Z")
}

// appendText spells a value for the field text, and reports whether it has such a spelling.
func appendText(to []byte, t datatype, f field) (_ []byte, ok bool, err error) {
	switch {
	case f.number == stringValue:
		to = append(to, f.bytes...)
	case f.number == dataSetValue:
		to, err = appendDataSet(to, f.span)
	case f.number == bytesValue && t >= typeInt8Array && t <= typeDateTimeArray:
		to, err = appendArray(to, t-typeInt8Array+typeInt8, f.span)
	case f.number == bytesValue:
		to = hex.AppendEncode(to, f.bytes)
	case t == typeDateTime && (f.number == intValue || f.number == longValue):
		to = appendDateTime(to, f.bits)
	default:
		return to, false, nil
	}
	return to, true, err
}

// appendElement adds a value to the JSON array that is open.
func appendElement(to []byte, t datatype, f field) []byte {
	switch to = separate(to); f.number {
	case intValue, longValue:
		if t == typeDateTime {
			return append(appendDateTime(append(to, '"'), f.bits), '"')
		}
		if i, signed := t.integer(f.bits); signed {
			return strconv.AppendInt(to, i, 10)
		}
		return strconv.AppendUint(to, f.bits, 10)
	case floatValue, doubleValue:
		if x := realOf(f); math.Abs(x) <= math.MaxFloat64 {
			return row.AppendJSON(to, row.FloatValue(x))
		}
	case booleanValue:
		return strconv.AppendBool(to, f.bits != 0)
	case stringValue:
		return row.AppendJSONString(to, string(f.bytes))
	}
	return append(to, "null"...)
}

func separate(to []byte) []byte {
	if to[len(to)-1] == '[' {
		return to
	}
	return append(to, ',')
}

var elementBytes = [...]int{
	typeInt8: 1, typeInt16: 2, typeInt32: 4, typeInt64: 8, typeUInt8: 1, typeUInt16: 2, typeUInt32: 4, typeUInt64: 8,
	typeFloat: 4, typeDouble: 8, typeDateTime: 8,
}

// appendArray spells packed elements of type t as JSON. It stops early once the text is too long to be accepted.
func appendArray(to []byte, t datatype, s span) ([]byte, error) {
	to = append(to, '[')
	switch data := s.bytes; t {
	case typeString:
		for len(data) > 0 && len(to) <= maxRowsBytes {
			var text []byte
			text, data, _ = bytes.Cut(data, []byte{0})
			to = appendElement(to, t, field{number: stringValue, span: span{bytes: text}})
		}
	case typeBoolean:
		if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > 8*uint64(len(data)-4) {
			return to, fmt.Errorf("the BooleanArray at byte %d is shorter than its count", s.at)
		}
		for i := uint32(0); i < binary.LittleEndian.Uint32(data) && len(to) <= maxRowsBytes; i++ {
			to = appendElement(to, t, field{number: booleanValue, bits: uint64(data[4+i/8] & (0x80 >> (i % 8)))})
		}
	default:
		size, f := elementBytes[t], field{number: longValue}
		if len(data)%size != 0 {
			return to, fmt.Errorf("the array at byte %d has %d bytes, and its elements have %d each", s.at, len(data), size)
		}
		if t == typeFloat || t == typeDouble {
			f.number = floatValue + protowire.Number(t-typeFloat)
		}
		for ; len(data) > 0 && len(to) <= maxRowsBytes; data = data[size:] {
			var padded [8]byte
			copy(padded[:], data[:size])
			f.bits = binary.LittleEndian.Uint64(padded[:])
			to = appendElement(to, t, f)
		}
	}
	return append(to, ']'), nil
}

// Field numbers and shapes of DataSet, its Row and its DataSetValue.
const (
	dataSetColumns = 2
	dataSetTypes   = 3
	dataSetRows    = 4
	dataSetShape   = "vb?b"
	cellsShape     = "b"
	cellShape      = "vv48vb"
)

// appendDataSet spells a table as {"columns":[names],"rows":[[values]]}.
func appendDataSet(to []byte, s span) ([]byte, error) {
	var types []datatype
	to = append(to, `{"columns":[`...)
	err := eachField(s, dataSetShape, func(f field) error {
		switch {
		case f.number == dataSetColumns && len(to) <= maxRowsBytes:
			to = row.AppendJSONString(separate(to), string(f.bytes))
		case f.number == dataSetTypes && f.bytes == nil:
			types = append(types, datatype(f.bits))
		case f.number == dataSetTypes:
			for _, packed := range f.bytes { // Every type's varint is one byte.
				types = append(types, datatype(packed))
			}
		}
		return nil
	})
	if err != nil {
		return to, err
	}
	to = append(to, `],"rows":[`...)
	err = eachField(s, dataSetShape, func(f field) (err error) {
		if f.number == dataSetRows && len(to) <= maxRowsBytes {
			to, err = appendCells(separate(to), types, f.span)
		}
		return err
	})
	return append(to, "]}"...), err
}

func appendCells(to []byte, types []datatype, s span) ([]byte, error) {
	to = append(to, '[')
	err := eachField(s, cellsShape, func(cell field) error {
		if len(types) == 0 {
			return fmt.Errorf("the DataSet's value at byte %d has no column type", cell.at)
		}
		var value field
		err := eachField(cell.span, cellShape, func(f field) error {
			value = f
			value.number += intValue - 1 // A cell has a metric's first six kinds of value.
			return nil
		})
		to, types = appendElement(to, types[0], value), types[1:]
		return err
	})
	return append(to, ']'), err
}
