package tally

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

const (
	// nettedMax is how many of the best values that come or go a slot keeps exactly.
	nettedMax = 16
	// walkMax is how many stored values are tried one by one before the rest are skipped by rank.
	walkMax = 4 * nettedMax
)

// retractable is max or min over rows that may go.
type retractable struct {
	column[contest]
	direction
	merged []netted
}

type contest struct {
	candidates
	// best has the net weights of values that are known exactly, best first.
	best []netted
	// Besides those, up to going values within gone may go.
	going int64
	gone  ranges.Range
}

type netted struct {
	value  row.Value
	weight int64
}

func (e *retractable) addRows(slots []int32, args []row.Vector, weights []int64) {
	for i, slot := range slots {
		if slot >= 0 && !args[0].IsNull(i) {
			e.addValue(&e.slots[slot], netted{args[0].Value(i), weights[i]})
		}
	}
}

func (e *retractable) addValue(c *contest, n netted) {
	if c.best = e.net(c.best, n); len(c.best) <= nettedMax {
		return
	}
	worst := c.best[nettedMax]
	if c.best = c.best[:nettedMax]; worst.weight > 0 {
		c.boxes = c.boxes.Union(ranges.Point(worst.value))
	} else {
		c.going, c.gone = min(c.going-worst.weight, ranges.Many), c.gone.Union(ranges.Point(worst.value))
	}
}

func (e *retractable) net(list []netted, n netted) []netted {
	at, found := slices.BinarySearchFunc(list, n, func(a, b netted) int { return e.side * row.Compare(b.value, a.value) })
	if !found {
		return order.Insert(list, at, n)
	}
	if list[at].weight += n.weight; list[at].weight == 0 {
		return slices.Delete(list, at, at+1)
	}
	return list
}

func (e *retractable) addBox(slot int32, args ranges.Box, goes bool) {
	r, c := args.Cols[0], &e.slots[slot]
	switch n := args.Values(r); {
	case n.High == 0:
	case r.Exact && n.Low == n.High && goes:
		e.addValue(c, netted{r.Low, -n.Low})
	case r.Exact && n.Low == n.High:
		e.addValue(c, netted{r.Low, n.Low})
	case goes:
		c.going, c.gone = min(c.going+n.High, ranges.Many), c.gone.Union(r.WithoutNull())
	default:
		e.admit(&c.candidates, args)
	}
}

func (e *retractable) bound(stored ivm.Partial, slots []int32) (ranges.Range, bool) {
	all := contest{best: e.merged[:0]}
	for _, slot := range slots {
		c := &e.slots[slot]
		all.candidates = e.merge(all.candidates, c.candidates)
		all.going, all.gone = min(all.going+c.going, ranges.Many), all.gone.Union(c.gone)
		for _, n := range c.best {
			all.best = e.net(all.best, n)
		}
	}
	if !all.reached.IsNull() && e.mayLose(&all, all.reached) {
		all.reached = row.Value{}
	}
	if stored.Order == nil && !stored.Result.IsNull() {
		// Of the stored values only the best is known.
		all.best = e.net(all.best, netted{stored.Result, 1})
		all.boxes = all.boxes.Union(ranges.Between(e.ends(row.Value{}, stored.Result)))
	}
	e.merged = all.best
	e.walk(&all, stored)
	return e.result(all.candidates, stored.Result), false
}

// mayLose reports whether v, or a better value, may go.
func (e *retractable) mayLose(c *contest, v row.Value) bool {
	_, far := e.ends(c.gone.Low, c.gone.High)
	return c.gone.Values && (far.IsNull() || !e.beats(v, far)) ||
		slices.ContainsFunc(c.best, func(n netted) bool { return n.weight < 0 && !e.beats(v, n.value) })
}

// walk goes through the stored and the netted values, best first, until one is sure to stay.
func (e *retractable) walk(c *contest, stored ivm.Partial) {
	var rank, count, ahead int64
	if stored.Order != nil {
		count = stored.Order.Count(stored.Group)
	}
	for steps := 0; rank < count || len(c.best) > 0; steps++ {
		var next netted
		if rank < count {
			next.value, next.weight = stored.Order.At(stored.Group, rank)
		}
		if steps > walkMax && rank < count {
			e.skip(c, stored, next.value, rank+max(0, c.going-ahead))
			return
		}
		if len(c.best) > 0 && (rank == count || e.beats(c.best[0].value, next.value)) {
			next, c.best = c.best[0], c.best[1:]
		} else if rank += next.weight; len(c.best) > 0 && !e.beats(next.value, c.best[0].value) {
			next.weight, c.best = next.weight+c.best[0].weight, c.best[1:]
		}
		if next.weight <= 0 {
			continue
		}
		c.boxes = c.boxes.Union(ranges.Point(next.value))
		if ahead += next.weight; ahead > c.going && c.going < ranges.Many || !c.gone.Contains(next.value) {
			c.reached = e.better(c.reached, next.value)
			return
		}
	}
}

// skip ends a walk at a value. The stored value at rank survives the deletes that are not netted.
func (e *retractable) skip(c *contest, stored ivm.Partial, at row.Value, rank int64) {
	for _, n := range c.best {
		c.boxes, rank = c.boxes.Union(ranges.Point(n.value)), rank+max(0, -n.weight)
	}
	count := stored.Order.Count(stored.Group)
	v, _ := stored.Order.At(stored.Group, min(rank, count-1))
	if c.boxes = c.boxes.Union(ranges.Point(at)).Union(ranges.Point(v)); rank < count {
		c.reached = e.better(c.reached, v)
	}
}
