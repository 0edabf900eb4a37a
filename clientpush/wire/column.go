package wire

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

// Shape is the set of kinds of value, besides null, that a column holds.
type Shape uint16

// Halves, Singles and Doubles are finite floats, Texts are valid UTF-8, and Times
// marks tags 0 and 1 on any of them. Others is all the rest.
const (
	Bools Shape = 1 << iota
	Ints
	Halves
	Singles
	Doubles
	Texts
	Times
	Others

	Floats = Halves | Singles | Doubles
)

// Within reports whether s has nothing that allowed lacks.
func (s Shape) Within(allowed Shape) bool { return s&^allowed == 0 }

// Shape returns the item's place in a Shape, which is 0 for null.
func (it *Item) Shape() Shape {
	shape := Others
	switch {
	case it.Kind == Null:
		return 0
	case it.Kind == Bool:
		shape = Bools
	case it.Kind == Int:
		shape = Ints
	case it.Kind == Float && math.Abs(it.Float) <= math.MaxFloat64:
		shape = Halves * Shape(it.Width/2)
	case it.Kind == Text && utf8.Valid(it.Data):
		shape = Texts
	}
	if it.Time {
		shape |= Times
	}
	return shape
}

// Contents is what checking a column's data finds out along the way.
type Contents struct {
	Shape Shape
	Nulls int
	// First is, with Plain, the position in Data of the first value. The rest follow it.
	First int
}

// Check confirms that every column's data is Count well-formed values, and appends
// what it finds of each. Without data, it goes by the encodings and the summaries.
// It finds nothing of a Passed column.
func (b *Block) Check(to []Contents) ([]Contents, error) {
	first, textBytes := len(to), b.passedText
	to = slices.Grow(to, len(b.Columns))[:first+len(b.Columns)]
	clear(to[first:])
	for i := range b.Columns {
		if c := &b.Columns[i]; !c.Passed {
			var err error
			if to[first+i], err = b.check(c, &textBytes); err != nil {
				return to[:first+i], c.wrap(err)
			}
		}
	}
	return to, nil
}

func (b *Block) check(c *Column, textBytes *int) (Contents, error) {
	switch {
	case c.Encoding > Dictionary:
		return Contents{}, unknownEncoding(c.Encoding)
	case b.SummaryOnly:
		return c.Announced(), nil
	case c.Encoding == Plain:
		return checkArray(c.Data, c.Start, b.Count)
	}
	var p Packed
	if err := p.Open(c, b.Count); err != nil {
		return Contents{}, err
	}
	if *textBytes += TextBytes(b.Count, p.Entries); *textBytes > MaxTextBytes {
		return Contents{}, fmt.Errorf("the block's text could expand to more than %d MiB; send fewer rows", MaxTextBytes>>20)
	}
	return Contents{Shape: encodingShapes[c.Encoding], Nulls: p.nulls()}, nil
}

// Announced is what a checked column says of its data. Plain announces no Shape.
func (c *Column) Announced() Contents {
	return Contents{Shape: encodingShapes[c.Encoding], Nulls: c.Nulls}
}

// HoldsBounds reports whether Min and Max are both among the checked Plain values that start at pos.
func (c *Column) HoldsBounds(pos, count int) bool {
	var it Item
	least, greatest := false, false
	floats := c.Min.Kind == Float && c.Max.Kind == Float
	for ; count > 0 && (!least || !greatest); count-- {
		if floats && c.Data[pos] == doubleByte {
			x := math.Float64frombits(binary.BigEndian.Uint64(c.Data[pos+1:]))
			least, greatest, pos = least || x == c.Min.Float, greatest || x == c.Max.Float, pos+9
			continue
		}
		pos, _ = it.ReadWhole(c.Data, pos, 0)
		least, greatest = least || sameValue(&it, &c.Min), greatest || sameValue(&it, &c.Max)
	}
	return least && greatest
}

// sameValue is Equal, but for how numbers are spelled.
func sameValue(a, b *Item) bool {
	switch {
	case a.Kind == Float && b.Kind == Float:
		return a.Float == b.Float
	case a.Kind == Int && b.Kind == Int:
		return a.Int == b.Int
	case a.IsNumber() && b.IsNumber():
		return a.Number() == b.Number() && math.Abs(a.Number()) < 0x1p53
	}
	return a.Equal(b)
}

func checkArray(data []byte, start, count int) (found Contents, err error) {
	var it Item
	if found.First, err = it.Read(data, start); err != nil {
		return found, err
	}
	if it.Kind != Array {
		return found, errorAt(start, "data must hold an array")
	}
	if it.Len >= 0 && it.Len != count {
		return found, errorAt(start, "count is %d but the data has %d values", count, it.Len)
	}
	end, pos := List{Left: min(it.Len, 0)}, found.First
	for i := range count {
		if size, shape := plainScalar(data, pos); size > 0 {
			found.Shape |= shape
			pos += size
			continue
		}
		if size := shortText(data, pos); size > 0 {
			found.Shape |= Texts
			pos += size
			continue
		}
		if pos < len(data) && data[pos] == stop {
			return found, errorAt(start, "count is %d but the data has %d values", count, i)
		}
		if pos, err = it.ReadWhole(data, pos, 1); err != nil {
			return found, err
		}
		if it.Kind == Null {
			found.Nulls++
		}
		found.Shape |= it.Shape()
	}
	if end.Pos = pos; end.More(data) || end.Pos < len(data) {
		return found, errorAt(end.Pos, "count is %d but the data does not end there", count)
	}
	return found, nil
}

// plainScalar sizes the commonest values from their first two bytes. It returns 0
// for the rest, and near the end of the data.
func plainScalar(data []byte, pos int) (int, Shape) {
	if pos+9 > len(data) {
		return 0, 0
	}
	p := &plainScalars[data[pos]]
	if p.doubt != 0 && data[pos+1]&p.doubt == p.doubt {
		return 0, 0
	}
	return int(p.size), p.shape
}

// shortText sizes a valid string whose length is in its first byte, or returns 0.
func shortText(data []byte, pos int) int {
	if pos+24 > len(data) || data[pos]-0x60 >= 24 {
		return 0
	}
	size := 1 + int(data[pos]-0x60)
	if !utf8.Valid(data[pos+1 : pos+size]) {
		return 0
	}
	return size
}

// plainScalars is indexed by an item's first byte. If the second has every bit of
// doubt, the item may be a NaN, an infinity or an integer outside int64.
var plainScalars = func() (table [256]plain) {
	for _, major := range []int{0x00, 0x20} {
		for info := range 24 {
			table[major+info] = plain{1, 0, Ints}
		}
		copy(table[major+24:], []plain{{2, 0, Ints}, {3, 0, Ints}, {5, 0, Ints}, {9, 0x80, Ints}})
	}
	table[0xf4], table[0xf5] = plain{1, 0, Bools}, plain{1, 0, Bools}
	copy(table[0xf9:], []plain{{3, 0x7c, Halves}, {5, 0x7f, Singles}, {9, 0x7f, Doubles}})
	return table
}()

type plain struct {
	size, doubt byte
	shape       Shape
}
