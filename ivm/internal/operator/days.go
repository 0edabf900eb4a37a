package operator

import (
	"iter"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
)

// Days picks rows by the day of a column. Of must be the same function at every call.
type Days struct {
	Column int
	Of     func(row.Value) int64
	Wanted []int64
}

// dayIndex lists a table's ids by day. It is made at the first question, and costs 4 bytes a key.
type dayIndex struct {
	table  *keys.Table
	column int
	// ids may have some that have since been deleted or used again. listed counts them all.
	ids    map[int64][]int32
	listed int
	// fresh are the ids that were added since the last question.
	fresh []int32
}

func (x *dayIndex) added(id int32) {
	if x.ids == nil {
		return
	}
	if x.fresh = append(x.fresh, id); x.listed+len(x.fresh) > 2*x.table.Len()+row.BatchRows {
		*x = dayIndex{} // Most of it is out of date.
	}
}

func (x *dayIndex) bytes() int64 { return 4*int64(x.listed+cap(x.fresh)) + 48*int64(len(x.ids)) }

// find returns the ids of the wanted days in key order. value reads the column from a key.
func (x *dayIndex) find(table *keys.Table, days Days, value func(key string) row.Value) (found []int32) {
	if x.table != table || x.column != days.Column {
		*x = dayIndex{table: table, column: days.Column, ids: map[int64][]int32{}, fresh: table.Sorted()}
	}
	for _, id := range x.fresh {
		if key := table.Key(id); key != "" {
			day := days.Of(value(key))
			x.ids[day], x.listed = append(x.ids[day], id), x.listed+1
		}
	}
	x.fresh = nil
	for _, day := range days.Wanted {
		for _, id := range x.ids[day] {
			if key := table.Key(id); key != "" && days.Of(value(key)) == day {
				found = append(found, id)
			}
		}
	}
	slices.SortFunc(found, table.Compare)
	return slices.Compact(found)
}

func (a *Aggregate) replayDays(days Days) iter.Seq[*row.Batch] {
	if days.Column >= len(a.node.Keys) {
		return nil
	}
	var values []row.Value
	return a.replayOf(a.days.find(a.Table, days, func(key string) row.Value {
		values, _, _ = keys.Decode(values[:0], key, a.node.Columns[:days.Column+1])
		return values[days.Column]
	}))
}

func (s *store) replayDays(days Days) iter.Seq[*row.Batch] {
	return s.replayOf(s.days.find(s.table, days, func(key string) row.Value {
		s.values, _ = keys.DecodeSpelled(s.values, key, s.schema)
		return s.values[days.Column]
	}))
}

// daysThrough follows a column down a projection.
func daysThrough(n *plan.Project, below func(Days) iter.Seq[*row.Batch]) func(Days) iter.Seq[*row.Batch] {
	if below == nil {
		return nil
	}
	return func(days Days) iter.Seq[*row.Batch] {
		e := n.Exprs[days.Column]
		if e.Kind != expr.KindColumn {
			return nil
		}
		days.Column = e.Column
		return below(days)
	}
}

// pickedFromAggregate reports whether only filters and projections lie between a node and an aggregate.
func pickedFromAggregate(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Filter:
		return pickedFromAggregate(n.Input)
	case *plan.Project:
		return pickedFromAggregate(n.Input)
	}
	_, ok := node.(*plan.Aggregate)
	return ok
}
