package unseen

import (
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// keptCellsMax limits the cells that are remembered from one group to the next.
const keptCellsMax = 4096

// Feed gives the missing rows of a stream as they leave some filters and projections.
type Feed struct {
	stream *Stream
	// filters and outputs read the stream's columns.
	filters, outputs []*expr.Expr
	// known holds cells by the values of the keys that are plain columns.
	known      map[string][]cell
	knownCells int
}

// termsMax limits the expressions that stacked projections may unfold into.
const termsMax = 1 << 14

// NewFeed takes a chain of filters and projections over the stream, lowest first. It returns nil if the chain is too large.
func NewFeed(s *Stream, nodes []plan.Node) *Feed {
	f := &Feed{stream: s, filters: conjuncts(nil, s.Where), known: map[string][]cell{}}
	for c, column := range s.Columns {
		f.outputs = append(f.outputs, expr.Column(c, column.Type))
	}
	left := termsMax
	unfold := func(e *expr.Expr) *expr.Expr {
		return e.Substitute(func(column *expr.Expr) *expr.Expr {
			spend(f.outputs[column.Column], &left)
			return f.outputs[column.Column]
		})
	}
	for _, node := range nodes {
		switch n := node.(type) {
		case *plan.Filter:
			f.filters = conjuncts(f.filters, unfold(n.Condition))
		case *plan.Project:
			outputs := make([]*expr.Expr, len(n.Exprs))
			for c, e := range n.Exprs {
				outputs[c] = unfold(e)
			}
			f.outputs = outputs
		}
	}
	if left < 0 {
		return nil
	}
	return f
}

func spend(e *expr.Expr, left *int) {
	if *left--; *left < 0 {
		return
	}
	for _, arg := range e.Args {
		spend(arg, left)
	}
}

// Covers returns lists of boxes. Each list by itself holds all the missing rows whose first
// outputs equal keys, so whatever follows from any one of them is true. There is none if no such row can be.
func (f *Feed) Covers(keys []row.Value) [][]ranges.Box {
	var cells []cell
	for _, c := range f.cellsFor(keys) {
		if c, ok := f.within(c, keys); ok {
			cells = append(cells, c)
		}
	}
	if len(cells) == 0 {
		return nil
	}
	tight, broad := f.stream.payTightest(cells), f.stream.payBroadest(cells)
	covers := [][]ranges.Box{f.boxes(cells, tight)}
	if !slices.Equal(tight, broad) {
		covers = append(covers, f.boxes(cells, broad))
	}
	return covers
}

func (f *Feed) cellsFor(keys []row.Value) []cell {
	var id []byte
	for k, key := range keys {
		if f.outputs[k].Kind == expr.KindColumn {
			id = row.AppendKey(id, key)
		}
	}
	if cells, ok := f.known[string(id)]; ok {
		return cells
	}
	whole := f.stream.everything()
	for k, key := range keys {
		if e := f.outputs[k]; e.Kind == expr.KindColumn && key.IsNull() {
			whole[e.Column] = ranges.Point(key)
		} else if e.Kind == expr.KindColumn {
			whole[e.Column] = ranges.Between(key, key)
		}
	}
	cells := f.stream.cells(whole, f.filters)
	if f.knownCells += len(cells) + 1; f.knownCells > keptCellsMax {
		f.knownCells = len(cells)
		clear(f.known)
	}
	f.known[string(id)] = cells
	return cells
}

// within shrinks a cell to the times at which its rows can have some keys. It is not ok if they never can.
func (f *Feed) within(c cell, keys []row.Value) (_ cell, ok bool) {
	reaches := func() bool {
		for k, key := range keys {
			if r, _ := ranges.Eval(f.outputs[k], c.cols); !r.Contains(key) {
				return false
			}
		}
		return true
	}
	if ok = reaches(); !ok || len(c.claims) == 0 {
		return c, ok
	}
	c.cols = slices.Clone(c.cols)
	times := &c.cols[f.stream.TimeColumn]
	low, high := times.Low.I, times.High.I
	reachesIn := func(from, to int64) bool {
		*times = ranges.Between(row.TimestampValue(from), row.TimestampValue(to))
		return reaches()
	}
	first := nearest(low, high, func(t int64) bool { return reachesIn(low, t) })
	last := nearest(high, first, func(t int64) bool { return reachesIn(t, high) })
	return c, reachesIn(first, last)
}

// nearest halves its way from one time towards another. It returns from, or else a time just past one that fails the test.
func nearest(from, to int64, test func(int64) bool) int64 {
	if test(from) {
		return from
	}
	for max(from, to)-min(from, to) > 1 {
		if middle := from + (to-from)/2; test(middle) {
			to = middle
		} else {
			from = middle
		}
	}
	return to
}

// boxes merges the cells that have the same payer, so that its rows count once.
func (f *Feed) boxes(cells []cell, payers []int) (boxes []ranges.Box) {
	var merged []int
	for i, payer := range payers {
		outputs := f.project(cells[i])
		if at := slices.Index(merged, payer); at >= 0 {
			boxes[at].Cols = hull(boxes[at].Cols, outputs)
			continue
		}
		rows := f.stream.allowance(payer, cells, func(k int) bool { return payers[k] == payer })
		merged, boxes = append(merged, payer), append(boxes, ranges.Box{Rows: ranges.Count{High: rows}, Cols: outputs})
	}
	return slices.DeleteFunc(boxes, func(b ranges.Box) bool { return b.Rows.High == 0 })
}

func (f *Feed) project(c cell) piece {
	return ranges.Box{Cols: opened(c.cols)}.Project(f.outputs, nil).Cols
}

// opened takes away the ends that are only the limits of BIGINT.
func opened(p piece) piece {
	p = slices.Clone(p)
	for c, r := range p {
		if r.Low == row.IntValue(math.MinInt64) && !r.Exact {
			p[c].Low = row.Value{}
		}
		if r.High == row.IntValue(math.MaxInt64) && !r.Exact {
			p[c].High = row.Value{}
		}
	}
	return p
}
