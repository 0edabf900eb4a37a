package expr

import "github.com/crocoedge/crocoedge/internal/row"

// maxCodedBytes is the size at which remembered values are dropped.
const maxCodedBytes = 512 << 10

// codedResults remembers, by dictionary code, the values of a step that reads one TEXT column and nothing else.
type codedResults struct {
	column int
	// of is the column's dictionary, and own that of the results.
	of, own row.Dictionary
	// places has each code's row of values.
	places      row.CodeIndex
	values, out row.Vector
	bytes       int
	picks, news []int32
	fresh       row.Batch
}

// newCodedResults returns nil unless e follows from one TEXT column, and cannot fault.
func newCodedResults(e *Expr) *codedResults {
	if column := -1; readsOneText(e, &column) && column >= 0 && !e.CanFault() {
		return &codedResults{column: column}
	}
	return nil
}

func readsOneText(e *Expr, column *int) bool {
	if e.Kind == KindColumn {
		other := *column >= 0 && *column != e.Column
		*column = e.Column
		return e.Type == row.Text && !other
	}
	for _, arg := range e.Args {
		if !readsOneText(arg, column) {
			return false
		}
	}
	return true
}

// eval computes n only for the codes that it has not met. It returns nil if the column has none.
func (c *codedResults) eval(n *node, b *row.Batch) *row.Vector {
	in := &b.Cols[c.column]
	if !in.Coded() {
		if c.of != 0 && b != &c.fresh {
			*c = codedResults{column: c.column} // the scan is over
		}
		return nil
	}
	if in.Dictionary != c.of || c.bytes > maxCodedBytes {
		c.of, c.own, c.places, c.bytes = in.Dictionary, row.NewDictionary(), c.places[:0], 0
		c.values, c.out = row.Vector{Type: n.expr.Type}, row.Vector{Type: n.expr.Type}
	}
	c.picks, c.news = resized(c.picks, len(in.Codes)), c.news[:0]
	c.places.Find(c.picks, in.Codes, func(i int) int32 {
		c.news = append(c.news, int32(i))
		return int32(c.values.Len() + len(c.news) - 1)
	})
	if len(c.news) > 0 {
		c.fresh.Cols, c.fresh.Weights = resized(c.fresh.Cols, c.column+1), b.Weights[:len(c.news)]
		texts := &c.fresh.Cols[c.column]
		texts.Truncate(0)
		texts.Type = row.Text
		texts.AppendPicked(in, c.news)
		computed := n.eval(&c.fresh, len(c.news))
		c.values.AppendVector(computed)
		c.bytes += computed.Bytes()
	}
	c.out.Truncate(0)
	if c.out.AppendPicked(&c.values, c.picks); c.out.Type == row.Text {
		c.out.Codes, c.out.Dictionary = in.Codes, c.own
	}
	return &c.out
}
