package payload

import (
	"math"
	"time"

	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/internal/row"
)

const defaultHold = 24 * time.Hour

// Block is what a block says of itself.
type Block struct {
	Boot, Seq uint64
	// Held is set if the block has summaries only. The device then keeps the rows for Hold.
	Held bool
	Hold time.Duration
	// Summary describes the rows that Decode would give, if the device's summaries
	// are true. A column that is not needed is not Known.
	Summary row.Summary
}

// Summarize checks a block's whole structure without converting its data. It
// rejects the blocks that Decode does, but for one that is Held. The result lasts until the next call.
func (d *Decoder) Summarize(m Message) (*Block, error) {
	b := &d.block
	defer b.frame.Forget()
	d.begin(&m)
	if err := d.openBlock(m.Payload); err != nil {
		return nil, err
	}
	cols := b.summary.Summary.Cols
	if cols == nil {
		cols = make([]row.ColumnSummary, d.width)
	}
	clear(cols)
	rows := int64(b.frame.Count)
	for i := range d.columns {
		c := &d.columns[i]
		from := b.fields[c.index].blockFrom
		if from == absent || b.allNull(from) {
			summarizePoint(&cols[c.index], c.Type, d.constant(c), rows)
			continue
		}
		s := &cols[c.index]
		if d.summarizeColumn(s, c, &b.frame.Columns[from], b.contents[from], b.exactBounds(from)); impossibleSum(s, rows) {
			*s = row.ColumnSummary{}
		}
	}
	d.problem.fault = noFault
	d.doubtRefusedRows(cols)
	b.summary = Block{b.frame.Boot, b.frame.Seq, b.frame.SummaryOnly, b.frame.HoldOr(defaultHold), row.Summary{Rows: rows, Cols: cols}}
	return &b.summary, nil
}

// allNull reports whether a column has no value. Without data, a bound would say that it has.
func (b *blockState) allNull(column int) bool {
	sent := &b.frame.Columns[column]
	return b.contents[column].Nulls == b.frame.Count &&
		(!b.frame.SummaryOnly || sent.Min.Shape()|sent.Max.Shape() == 0)
}

// exactBounds reports whether a column's min and max can be taken as values of it.
// The compact encodings promise that. With Plain they may be rounded outward, so
// where there is data, they count only if they are found in it.
func (b *blockState) exactBounds(column int) bool {
	sent := &b.frame.Columns[column]
	if sent.Encoding != wire.Plain {
		return sent.Encoding == wire.Single || !mayBeRounded(sent)
	}
	if b.frame.SummaryOnly {
		return !mayBeRounded(sent)
	}
	return sent.HoldsBounds(b.contents[column].First, b.frame.Count)
}

func isSingle(it *wire.Item) bool { return it.Kind == wire.Float && it.Width == 4 }

func mayBeRounded(sent *wire.Column) bool { return isSingle(&sent.Min) || isSingle(&sent.Max) }

// widened returns a bound that came in single precision one step further towards limit.
func widened(x row.Value, bound *wire.Item, limit float32) row.Value {
	if x.Type != row.Float || !isSingle(bound) {
		return x
	}
	return row.FloatValue(float64(math.Nextafter32(float32(bound.Float), limit)))
}

// summarizePoint makes an empty summary that of rows that all hold x.
func summarizePoint(s *row.ColumnSummary, t row.Type, x row.Value, rows int64) {
	if s.Known = true; x.IsNull() || rows == 0 {
		s.Nulls, s.HasSum = rows, t.Numeric()
		return
	}
	s.Min, s.Max, s.Attained = x, x, true
	if sum := x.Float() * float64(rows); t.Numeric() && isFinite(sum) {
		s.HasSum, s.Sum = true, sum
		if t == row.Float || math.Abs(sum) >= 0x1p53 {
			s.SumError = math.Abs(sum) * 0x1p-51
		}
	}
}

// orderKept lists, for each type, the values that convert in order and never to
// NULL, provided that the least and the greatest convert.
var orderKept = [row.Interval + 1]wire.Shape{
	row.Bool:      wire.Bools | wire.Ints,
	row.Int:       wire.Ints,
	row.Float:     wire.Ints | wire.Floats,
	row.Text:      wire.Texts,
	row.Timestamp: wire.Ints | wire.Floats | wire.Times,
}

// summarizeColumn passes a device's summary through the column's conversion, and
// leaves s alone if nothing can be known. found has no Shape if the data is Plain and unseen.
func (d *Decoder) summarizeColumn(s *row.ColumnSummary, c *column, sent *wire.Column, found wire.Contents, exact bool) {
	if found.Shape == 0 && (c.Type == row.Float || c.Type == row.Int && sent.Sum.Kind == wire.Float && sent.Sum.Float != math.Trunc(sent.Sum.Float)) {
		found.Shape = wire.Doubles
	}
	shape, n := found.Shape|sent.Min.Shape()|sent.Max.Shape(), float64(d.block.frame.Count-found.Nulls)
	if found.Nulls != sent.Nulls || n == 0 || !shape.Within(orderKept[c.Type]) {
		return
	}
	least, greatest := d.convertBound(c, &sent.Min), d.convertBound(c, &sent.Max)
	if least.IsNull() || greatest.IsNull() || row.Compare(least, greatest) > 0 {
		return
	}
	if c.Type == row.Timestamp && !oneEpochUnit(sent, shape) || c.EventTime && found.Nulls > 0 {
		return
	}
	if !exact {
		least, greatest = widened(least, &sent.Min, -math.MaxFloat32), widened(greatest, &sent.Max, math.MaxFloat32)
	}
	*s = row.ColumnSummary{Known: true, Nulls: int64(found.Nulls), Min: least, Max: greatest, Attained: exact}
	if c.Type.Numeric() && sent.Sum.IsNumber() {
		sum := sent.Sum.Number()
		if slack := sumError(&sent.Sum, found.Shape, n, least.Float(), greatest.Float()); isFinite(sum) && isFinite(slack) {
			s.HasSum, s.Sum, s.SumError = true, sum, slack
		}
	}
}

// impossibleSum reports whether the bounds of a summary of so many rows rule out its sum.
func impossibleSum(s *row.ColumnSummary, rows int64) bool {
	n := float64(rows - s.Nulls)
	return s.HasSum && (s.Sum+s.SumError < n*s.Min.Float() || s.Sum-s.SumError > n*s.Max.Float())
}

// convertBound returns a min or max as the column would hold it, or NULL if it would not.
func (d *Decoder) convertBound(c *column, bound *wire.Item) row.Value {
	if c.Type == row.Float && bound.Kind == wire.Float && isFinite(bound.Float) {
		return row.FloatValue(bound.Float)
	}
	v := itemValue(bound)
	x, f := d.convert(c.Type, &v, bound.Data)
	if f != noFault || c.EventTime && d.judgeEventTime(x) != noFault {
		return row.Value{}
	}
	return x
}

// oneEpochUnit reports whether every number from min to max is read in the same unit.
func oneEpochUnit(sent *wire.Column, shape wire.Shape) bool {
	least, greatest := sent.Min.Number(), sent.Max.Number()
	if max(-least, greatest) < 1e11 {
		return true
	}
	if least < 0 || shape&wire.Times != 0 {
		return false
	}
	if shape.Within(wire.Ints) {
		return epochUnit(decimalOf(sent.Min.Int)) == epochUnit(decimalOf(sent.Max.Int))
	}
	// From 2^53 on, a float's shortest spelling may sort differently among integers.
	return greatest < 0x1p53 && epochUnit(decimalOf(int64(least))) == epochUnit(decimalOf(int64(greatest)))
}

// sumError bounds how far a device's sum of n values lies from the exact one.
//
// Adding in any order with unit roundoff u errs by at most (n−1)·u·Σ|x| / (1 − n·u),
// and Σ|x| ≤ n·max|x|. A sum sent in under 8 bytes may be a double that happened to
// fit, or the work of a single-precision adder, so it gets the larger u. There is
// no error at all if every partial sum is a whole number of grains that fits.
func sumError(sum *wire.Item, shape wire.Shape, n, least, greatest float64) float64 {
	u := 0x1p-53
	if sum.Kind == wire.Float && sum.Width < 8 {
		u = 0x1p-24
	}
	total := n * max(-least, greatest)
	if total*u < grain(shape, least, greatest) {
		return 0
	}
	// n+1 covers rounding integers to floats, and 1.02 covers 1/(1 − n·u) up to MaxRows.
	slack := 1.02 * (n + 1) * u * total
	if sum.Kind == wire.Float && sum.Width == 2 {
		slack += math.Abs(sum.Float)*0x1p-11 + 0x1p-25
	}
	return slack
}

// grain returns a power of two that divides every value, or 0 if none is known.
func grain(shape wire.Shape, least, greatest float64) float64 {
	smallest := max(least, -greatest)
	switch {
	case shape.Within(wire.Ints):
		return 1
	case !shape.Within(wire.Ints | wire.Halves):
		return 0
	case smallest <= 0:
		return 0x1p-24
	}
	_, exponent := math.Frexp(smallest)
	return min(1, math.Ldexp(1, exponent-11))
}
