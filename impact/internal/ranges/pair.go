package ranges

import "github.com/crocoedge/crocoedge/internal/row"

// Exactly counts n rows.
func Exactly(n int64) Count { return Count{n, n} }

// Possibly allows any number up to c's greatest.
func (c Count) Possibly() Count { return Count{0, c.High} }

// Times counts pairs.
func (c Count) Times(o Count) Count { return Count{product(c.Low, o.Low), product(c.High, o.High)} }

func product(a, b int64) int64 {
	if b > 1 && a > Many/b {
		return Many
	}
	return a * b
}

// OfRow returns the box of some copies of a row, in buf's memory.
func OfRow(values []row.Value, copies int64, buf []Range) Box {
	buf = buf[:0]
	for _, v := range values {
		buf = append(buf, Point(v))
	}
	return Box{Exactly(copies), buf}
}

// Pair returns the box of each row of l beside each row of r, in buf's memory.
func Pair(l, r Box, buf []Range) Box {
	buf = append(append(buf[:0], l.Cols...), r.Cols...)
	// A block's counts and sums say nothing of rows that are repeated.
	for c := range buf {
		if onLeft := c < len(l.Cols); onLeft && r.Rows.High != 1 || !onLeft && l.Rows.High != 1 {
			buf[c].Summary = nil
		}
	}
	return Box{l.Rows.Times(r.Rows), buf}
}

// Holds reports whether a row is within b's ranges.
func (b Box) Holds(values []row.Value) bool {
	for c, r := range b.Cols {
		if !r.Contains(values[c]) {
			return false
		}
	}
	return true
}

// Absorb widens b, which owns its ranges, to stand for o's rows too.
func (b *Box) Absorb(o Box) {
	b.start(len(o.Cols), o.Rows)
	for c, r := range o.Cols {
		b.Cols[c] = b.Cols[c].Union(r)
	}
}

// AbsorbRow is Absorb for some copies of a row.
func (b *Box) AbsorbRow(values []row.Value, copies int64) {
	b.start(len(values), Exactly(copies))
	for c, v := range values {
		if r := &b.Cols[c]; !r.Is(v) && (r.Exact || !r.Contains(v)) {
			*r = r.Union(Point(v))
		}
	}
}

func (b *Box) start(width int, more Count) {
	if b.Cols == nil {
		b.Cols = make([]Range, width)
	}
	b.Rows = b.Rows.Plus(more)
}

// Empty makes b stand for no rows.
func (b *Box) Empty() {
	b.Rows = Count{}
	clear(b.Cols)
}
