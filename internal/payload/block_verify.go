package payload

import (
	"fmt"
	"math"

	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/internal/row"
)

// belied says how a column's rows, the last in v, contradict its summary, or returns "".
// They are held to whatever Summarize may have made of it, with the data or without.
// badTimes counts the event times among them that were replaced or refused.
func (d *Decoder) belied(c *column, from int, v *row.Vector, badTimes int) string {
	b := &d.block
	sent, found, rows := &b.frame.Columns[from], b.contents[from], b.frame.Count
	// A device may count as null a NaN, which is among the Others.
	if sent.Nulls < found.Nulls || sent.Nulls > found.Nulls && found.Shape&wire.Others == 0 && sent.Encoding == wire.Plain {
		return fmt.Sprintf("it has %d nulls, not %d", found.Nulls, sent.Nulls)
	}
	// Plain data is searched for its bounds only if that decides how far they reach.
	exact := (sent.Encoding != wire.Plain || mayBeRounded(sent)) && b.exactBounds(from)
	var claim row.ColumnSummary
	if d.summarizeColumn(&claim, c, sent, found, exact); !claim.Known {
		d.summarizeColumn(&claim, c, sent, sent.Announced(), exact && sent.Encoding != wire.Plain)
	}
	if !claim.Known && sent.Nulls < rows {
		return ""
	}
	got := measure(v, v.Len()-rows)
	switch nulls := max(got.nulls, badTimes); {
	case nulls != sent.Nulls:
		return fmt.Sprintf("%d of its values are null or unusable, not %d", nulls, sent.Nulls)
	case nulls == rows:
		return ""
	case row.Compare(got.least, claim.Min) < 0 || claim.Attained && row.Compare(got.least, claim.Min) > 0:
		return fmt.Sprintf("its min is %.64q, not %.64q", got.least, d.convertBound(c, &sent.Min))
	case row.Compare(got.greatest, claim.Max) > 0 || claim.Attained && row.Compare(got.greatest, claim.Max) < 0:
		return fmt.Sprintf("its max is %.64q, not %.64q", got.greatest, d.convertBound(c, &sent.Max))
	case claim.HasSum && got.sum != claim.Sum:
		if sum, rest := preciseSum(v, v.Len()-rows); math.Abs(sum-claim.Sum+rest) > claim.SumError {
			return fmt.Sprintf("its sum is %v, not %v", row.FloatValue(sum+rest), row.FloatValue(claim.Sum))
		}
	}
	return ""
}

// measures describes values. sum is added in order, so it errs no more than a device's may.
type measures struct {
	nulls           int
	least, greatest row.Value
	sum             float64
}

// measure describes v's values from start on.
func measure(v *row.Vector, start int) (m measures) {
	nulls := v.Nulls[min(start, len(v.Nulls)):]
	for _, null := range nulls {
		if null {
			m.nulls++
		}
	}
	switch {
	case m.nulls == v.Len()-start:
	case v.Type == row.Float:
		least, greatest, sum := measureNumbers(v.Floats[start:], nulls, math.Inf(-1), math.Inf(1))
		m.least, m.greatest, m.sum = row.FloatValue(least), row.FloatValue(greatest), sum
	case v.Type == row.Text:
		least, greatest := extremes(v.Texts[start:], nulls)
		m.least, m.greatest = row.TextValue(least), row.TextValue(greatest)
	default:
		least, greatest, sum := measureNumbers(v.Ints[start:], nulls, math.MinInt64, math.MaxInt64)
		m.least, m.greatest, m.sum = row.Value{Type: v.Type, I: least}, row.Value{Type: v.Type, I: greatest}, sum
	}
	return m
}

func measureNumbers[T int64 | float64](values []T, nulls []bool, bottom, top T) (least, greatest T, sum float64) {
	least, greatest = top, bottom
	for i, x := range values {
		if i < len(nulls) && nulls[i] {
			continue
		}
		// Not min and max, whose care for NaN is slow.
		if x < least {
			least = x
		}
		if x > greatest {
			greatest = x
		}
		sum += float64(x)
	}
	return least, greatest, sum
}

func extremes(values []string, nulls []bool) (least, greatest string) {
	seen := false
	for i, x := range values {
		switch {
		case i < len(nulls) && nulls[i]:
		case !seen:
			least, greatest, seen = x, x, true
		case x == least || x == greatest:
		default:
			least, greatest = min(least, x), max(greatest, x)
		}
	}
	return least, greatest
}

// preciseSum adds v's values from start on. rest is what rounding took from sum (Knuth's TwoSum).
func preciseSum(v *row.Vector, start int) (sum, rest float64) {
	for i := start; i < v.Len(); i++ {
		x := v.Value(i).Float() // 0 for NULL
		next := sum + x
		added := next - sum
		sum, rest = next, rest+((sum-(next-added))+(x-added))
	}
	return sum, rest
}

// noteFalseSummary keeps the first cause. It outranks any bad value.
func (d *Decoder) noteFalseSummary(c *column, cause string) {
	if p := &d.problem; !d.notes.FalseSummary {
		p.fault, p.column, p.shown = falseSummary, c, append(p.shown[:0], cause...)
	}
	d.notes.FalseSummary = true
}
