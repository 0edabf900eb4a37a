package tally

import (
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

type count struct{ column[ranges.Count] }

func (c *count) addRows(slots []int32, args []row.Vector, weights []int64) {
	for i, slot := range slots {
		if slot >= 0 && (len(args) == 0 || !args[0].IsNull(i)) {
			c.slots[slot] = c.slots[slot].Plus(ranges.Count{Low: weights[i], High: weights[i]})
		}
	}
}

func (c *count) addBox(slot int32, args ranges.Box) {
	n := args.Rows
	if len(args.Cols) > 0 {
		n = args.Values(args.Cols[0])
	}
	c.slots[slot] = c.slots[slot].Plus(n)
}

func (c *count) bound(stored ivm.Partial, slots []int32) (ranges.Range, bool) {
	var n ranges.Count
	for _, slot := range slots {
		n = n.Plus(c.slots[slot])
	}
	high := row.IntValue(stored.Result.I + n.High)
	if n.High >= ranges.Many {
		high = row.Value{}
	}
	return ranges.Between(row.IntValue(stored.Result.I+n.Low), high), false
}
