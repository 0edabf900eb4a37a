package tally

import (
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

// traffic counts what comes and what goes.
type traffic struct{ coming, going ranges.Count }

func (t *traffic) add(n ranges.Count, goes bool) {
	if goes {
		t.going = t.going.Plus(n)
	} else {
		t.coming = t.coming.Plus(n)
	}
}

func (t *traffic) addWeight(weight int64) { t.add(ranges.Exactly(max(weight, -weight)), weight < 0) }

func (t traffic) plus(o traffic) traffic {
	return traffic{t.coming.Plus(o.coming), t.going.Plus(o.going)}
}

// from returns how many there will be of what starts at stored: [a,b] − [c,d] = [a−d, b−c].
func (t traffic) from(stored int64) ranges.Count {
	n := ranges.Count{Low: max(0, stored+t.coming.Low-t.going.High), High: max(0, stored+t.coming.High-t.going.Low)}
	if t.going.High >= ranges.Many {
		n.Low = 0
	}
	return n
}

type count struct{ column[traffic] }

func (c *count) addRows(slots []int32, args []row.Vector, weights []int64) {
	for i, slot := range slots {
		if slot >= 0 && (len(args) == 0 || !args[0].IsNull(i)) {
			c.slots[slot].addWeight(weights[i])
		}
	}
}

func (c *count) addBox(slot int32, args ranges.Box, goes bool) {
	n := args.Rows
	if len(args.Cols) > 0 {
		n = args.Values(args.Cols[0])
	}
	c.slots[slot].add(n, goes)
}

func (c *count) addSure(slot int32, n int64, _ *row.ColumnSummary) {
	c.slots[slot].add(ranges.Exactly(n), false)
}

func (c *count) bound(stored ivm.Partial, slots []int32) (ranges.Range, bool) {
	if stored.Failed || stored.Result.I >= ranges.Many {
		return ranges.Any(), true
	}
	var all traffic
	for _, slot := range slots {
		all = all.plus(c.slots[slot])
	}
	n := all.from(stored.Result.I)
	if all.coming.High >= ranges.Many {
		return ranges.Between(row.IntValue(n.Low), row.Value{}), false
	}
	return ranges.Between(row.IntValue(n.Low), row.IntValue(n.High)), false
}
