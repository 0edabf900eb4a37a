package packed

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

// numbers is a column on its way in or out of a chunk: integers, a float's bits, or a text's place in the dictionary.
type numbers struct {
	values []int64
	nulls  []bool
}

// column holds value i as base + step × the little-endian number of width bytes at i × width.
type column struct {
	base, step int64
	width      int
	data       []byte
	nulls      []bool
	// scale, unless it is 0, divides a value to give a DOUBLE. Readings mostly have few decimals.
	scale float64
}

func pack(n numbers, t row.Type) column {
	c, values := column{step: 1}, n.values
	if slices.Contains(n.nulls, true) {
		c.nulls = slices.Clone(n.nulls)
		some := values[max(0, slices.Index(n.nulls, false))]
		for i, null := range n.nulls {
			if null {
				values[i] = some // It then widens nothing.
			}
		}
	}
	if t == row.Float {
		c.scale = toDecimals(values)
	}
	c.base = slices.Min(values)
	span := uint64(slices.Max(values) - c.base)
	if t == row.Timestamp && span > 0 && span <= math.MaxInt64 {
		c.step = int64(span)
		for i, v := range values {
			if i == 0 || v != values[i-1] {
				c.step = gcd(v-c.base, c.step)
			}
		}
		span /= uint64(c.step)
	}
	for c.width < 8 && span>>(8*c.width) != 0 {
		c.width++
	}
	// The spare bytes let every value be read and written as eight.
	c.data = make([]byte, c.width*len(values)+8)
	for i, v := range values {
		offset := uint64(v - c.base)
		if c.step != 1 {
			offset /= uint64(c.step)
		}
		binary.LittleEndian.PutUint64(c.data[i*c.width:], offset)
	}
	return c
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// toDecimals turns floats' bits into whole numbers of a fraction and returns its inverse, if that loses no bit.
func toDecimals(values []int64) (scale float64) {
	scaled := func(bits int64) int64 { return int64(math.RoundToEven(math.Float64frombits(uint64(bits)) * scale)) }
	loses := func(bits int64) bool { return math.Float64bits(float64(scaled(bits))/scale) != uint64(bits) }
	for scale = 1; scale <= 1e4; scale *= 100 {
		if !slices.ContainsFunc(values, loses) {
			for i, bits := range values {
				values[i] = scaled(bits)
			}
			return scale
		}
	}
	return 0
}

// read appends the picked values, as pack was given them.
func (c *column) read(to []int64, picks []int32) []int64 {
	first, mask := len(to), ^uint64(0)>>(64-8*c.width)
	to = slices.Grow(to, len(picks))[:first+len(picks)]
	out := to[first:]
	for k, i := range picks {
		out[k] = c.base + c.step*int64(binary.LittleEndian.Uint64(c.data[int(i)*c.width:])&mask)
	}
	if c.scale != 0 {
		for k, v := range out {
			out[k] = int64(math.Float64bits(float64(v) / c.scale))
		}
	}
	return to
}

// readNulls appends to the marks of a column that had some rows, and leaves them empty while none is NULL.
func (c *column) readNulls(to []bool, rows int, picks []int32) []bool {
	if c.nulls == nil && len(to) == 0 {
		return to
	}
	to = append(to, make([]bool, rows-len(to))...)
	for _, i := range picks {
		to = append(to, c.nulls != nil && c.nulls[i])
	}
	return to
}
