package ivm

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// collector applies ORDER BY, OFFSET and LIMIT to the rows of a query.
type collector struct {
	query *plan.Query
	// skip counts rows still to be dropped on arrival; then only the first keep rows matter.
	skip, keep int64
	rows       *row.Batch
	bytes      int64
	// trimmed means that the first keep rows are sorted, so the last of them is the one to beat.
	trimmed bool
}

func newCollector(q *plan.Query) *collector {
	c := &collector{query: q, keep: math.MaxInt64, rows: row.NewBatch(q.Root.Schema())}
	if q.Limit != plan.NoLimit {
		c.keep = q.Limit
	}
	if len(q.Order) == 0 {
		c.skip = q.Offset
	} else if c.keep > 0 {
		c.keep += min(q.Offset, math.MaxInt64-c.keep)
	}
	return c
}

func (c *collector) full() bool {
	return c.keep == 0 || len(c.query.Order) == 0 && int64(c.rows.Len()) >= c.keep
}

// add offers row i of b, and returns false if it, and so any copy of it, is of no use.
func (c *collector) add(b *row.Batch, i int) bool {
	if c.full() || c.trimmed && c.compare(b, i, int(c.keep)-1) >= 0 {
		return false
	}
	if c.skip > 0 {
		c.skip--
		return true
	}
	for col := range c.rows.Cols {
		v := b.Cols[col].Value(i)
		if v.S != "" {
			// Groups come in key order, so a text often repeats the one above it.
			if texts := c.rows.Cols[col].Texts; len(texts) > 0 && texts[len(texts)-1] == v.S {
				v.S = texts[len(texts)-1]
			} else {
				v.S = strings.Clone(v.S)
			}
			c.bytes += 8 + int64(len(v.S))
		}
		c.rows.Cols[col].Append(v)
	}
	c.rows.Weights = append(c.rows.Weights, 1)
	c.bytes += 8 * int64(len(c.rows.Cols)+1)
	if spare := int64(c.rows.Len()) - c.keep; spare >= max(c.keep/2, 64) {
		c.rows, c.trimmed = c.sorted(0), true
		c.bytes = int64(c.rows.Bytes())
	}
	return true
}

// compare orders row i of b against kept row j.
func (c *collector) compare(b *row.Batch, i, j int) int {
	for _, key := range c.query.Order {
		x, y := b.Cols[key.Column].Value(i), c.rows.Cols[key.Column].Value(j)
		order, reverse := row.Compare(x, y), key.Descending
		if x.IsNull() || y.IsNull() {
			reverse = key.NullsFirst
		}
		if order != 0 && reverse {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}

// sorted returns the rows that matter in order, less the first offset of them.
func (c *collector) sorted(offset int64) *row.Batch {
	picks := make([]int32, c.rows.Len())
	for i := range picks {
		picks[i] = int32(i)
	}
	slices.SortFunc(picks, func(i, j int32) int { return cmp.Or(c.compare(c.rows, int(i), int(j)), cmp.Compare(i, j)) })
	end := min(c.keep, int64(len(picks)))
	sorted := row.NewBatch(c.query.Root.Schema())
	sorted.AppendPicked(c.rows, picks[min(offset, end):end])
	return sorted
}

func (c *collector) finish() *row.Batch {
	rows := c.rows
	if len(c.query.Order) > 0 {
		rows = c.sorted(c.query.Offset)
	}
	return &row.Batch{Cols: rows.Cols[:c.query.Width], Weights: rows.Weights}
}
