package payload

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/internal/row"
)

// unpackRows is how many rows are unpacked at a time, so that they stay in the cache.
const unpackRows = 256

// decodePacked converts a checked column in a compact encoding.
func (d *Decoder) decodePacked(c *column, sent *wire.Column, to *row.Vector) {
	var p wire.Packed
	_ = p.Open(sent, d.block.frame.Count) // open has checked it.
	var room [unpackRows]int64
	var entryRoom [16][]byte
	var textRoom [16]string
	entries, texts := p.SplitEntries(entryRoom[:0]), textRoom[:0]
	for i := 0; i < len(entries) && c.Type == row.Text; i++ {
		texts = append(texts, d.strings.intern(entries[i]))
	}
	for first := 0; first < p.Count; first += unpackRows {
		numbers, start := p.Unpack(room[:]), to.Len()
		if d.appendNumbers(c, &p, numbers, texts, to) {
			markNulls(to, start, &p, first)
			continue
		}
		to.Truncate(start)
		for i, n := range numbers {
			it := p.Item(first+i, n, entries)
			v := itemValue(&it)
			x, _ := d.settle(c, &v, it.Data)
			to.Append(x)
		}
	}
}

// appendNumbers is a short cut for the usual pairs of encoding and type. It
// reports whether it converted every number; if not, it may have appended anything.
func (d *Decoder) appendNumbers(c *column, p *wire.Packed, numbers []int64, texts []string, to *row.Vector) bool {
	whole := p.Encoding == wire.Integer || p.Encoding == wire.IntegerDelta
	switch {
	case c.Type == row.Int && whole:
		to.Ints = append(to.Ints, numbers...)
		return true
	case c.Type == row.Float && (whole || p.IsDecimal()):
		floats, divisor := extend(&to.Floats, len(numbers)), p.Divisor()
		for i, n := range numbers {
			floats[i] = float64(n) / divisor
		}
		return true
	case c.Type == row.Float && (p.Encoding == wire.Single || p.Encoding == wire.Double):
		return floatsFromBits(extend(&to.Floats, len(numbers)), numbers, p.Encoding == wire.Single)
	case c.Type == row.Bool && p.Encoding == wire.Boolean:
		flags := extend(&to.Ints, len(numbers))
		for i, n := range numbers {
			flags[i] = int64(min(uint64(n), 1))
		}
		return true
	case c.Type == row.Timestamp && whole && (!c.EventTime || len(p.NullMap) == 0):
		return d.timesFromEpochs(c, extend(&to.Ints, len(numbers)), numbers)
	case c.Type == row.Text && p.Encoding == wire.Dictionary:
		return lookUp(extend(&to.Texts, len(numbers)), numbers, texts)
	}
	return false
}

// extend lengthens a slice by n elements, and returns them to be set.
func extend[T any](s *[]T, n int) []T {
	start := len(*s)
	*s = slices.Grow(*s, n)[:start+n]
	return (*s)[start:]
}

func floatsFromBits(to []float64, numbers []int64, single bool) bool {
	for i, n := range numbers {
		if to[i] = math.Float64frombits(uint64(n)); single {
			to[i] = float64(math.Float32frombits(uint32(n)))
		}
		if !isFinite(to[i]) {
			return false
		}
	}
	return true
}

// timesFromEpochs applies if the numbers share a unit no finer than microseconds, and all are believed.
func (d *Decoder) timesFromEpochs(c *column, to, numbers []int64) bool {
	least, greatest := numbers[0], numbers[0]
	for _, n := range numbers {
		least, greatest = min(least, n), max(greatest, n)
	}
	unit := epochUnit(decimalOf(least))
	if least < 0 || unit < inMicros || unit != epochUnit(decimalOf(greatest)) {
		return false
	}
	micros := int64(powers[unit])
	for i, n := range numbers {
		to[i] = n * micros
	}
	return !c.EventTime || d.judgeEventTime(row.TimestampValue(least*micros)) == noFault &&
		d.judgeEventTime(row.TimestampValue(greatest*micros)) == noFault
}

func lookUp(to []string, codes []int64, texts []string) bool {
	for i, code := range codes {
		if uint64(code) >= uint64(len(texts)) {
			return false
		}
		to[i] = texts[code]
	}
	return true
}

// markNulls brings to.Nulls up to date with the values from start on, which are p's rows from first on.
func markNulls(to *row.Vector, start int, p *wire.Packed, first int) {
	rows := to.Len() - start
	if len(to.Nulls) > 0 {
		clear(extend(&to.Nulls, rows))
	}
	for i := 0; i < rows && len(p.NullMap) > 0; i++ {
		if !p.IsNull(first + i) {
			continue
		}
		if len(to.Nulls) == 0 {
			clear(extend(&to.Nulls, start+rows))
		}
		to.Nulls[start+i] = true
	}
}
