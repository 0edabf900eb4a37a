package cache

import (
	"errors"
	"math"
	"slices"

	"github.com/crocoedge/crocoedge/cache/internal/shape"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

var errInexact = errors.New("a sum of the view has no exact state")

// View is one of the user's. A query reads it as it stands and adds the rows after its cut, so that none is refreshed,
// and publishes, because of a query that does not name it.
type View struct {
	Name  string
	Plan  plan.Node
	State *ivm.View
	// Pending counts the changes after the log position Cut.
	Cut     uint64
	Pending int64
	// CompleteFrom is the event time from which the store still holds all the rows that the view has seen, and no others.
	CompleteFrom int64
	// Lock keeps the view as it is until unlock is called. The query must not have paused since it got the view.
	Lock func() (unlock func())
}

// viewShape is a view's aggregate, as a shape whose columns can be read from the view.
type viewShape struct {
	*shape.Shape
	// states is set for an aggregate of one stream. Its groups are read directly, and can be merged with those of later rows.
	states bool
	// columns says where each key and call is: among the aggregate's with states, and otherwise among the view's columns.
	columns []int
	// calls are the aggregate's own.
	calls []plan.Call
	// expiresOtherwise means that it has a retention, which does not go by its finest bucket.
	expiresOtherwise bool
}

// within returns the shape of the groups that still equal the view's SELECT over the store, or nil if they cannot be told apart.
func (s *viewShape) within(v View) *viewShape {
	from := max(v.CompleteFrom, v.State.Cutoff())
	if from == shape.Begins {
		return s
	}
	if _, bucket := s.Kept(); bucket < 0 || !s.states || s.expiresOtherwise || from > shape.Farthest {
		return nil
	}
	recent, narrower := *s, *s.Shape
	narrower.Range.From = max(s.Range.From, shape.Range{From: shape.Begins, To: max(from, -shape.Farthest)}.Outward(row.Day).To)
	recent.Shape = &narrower
	return &recent
}

// shapeOf returns nil for a view that cannot stand in for anything.
func (c *Cache) shapeOf(root plan.Node) *viewShape {
	s, known := c.viewShapes[root]
	if !known {
		if c.viewShapes == nil {
			c.viewShapes = map[plan.Node]*viewShape{}
		}
		s = newViewShape(root)
		c.viewShapes[root] = s
	}
	return s
}

func newViewShape(root plan.Node) *viewShape {
	retain, retains := root.(*plan.Retain)
	if retains {
		root = retain.Input
	}
	node, top := root, (*plan.Project)(nil)
	if top, _ = node.(*plan.Project); top != nil {
		node = top.Input
	}
	having, hides := node.(*plan.Filter)
	if hides {
		node = having.Input
	}
	groups, ok := node.(*plan.Aggregate)
	if !ok || !shape.Steady(groups.Input) {
		return nil
	}
	s := &viewShape{Shape: shape.NewFlattener(root, 0).Grouped(groups)}
	if s.Shape == nil {
		return nil
	}
	s.calls, s.Calls, s.states = s.Calls, nil, len(s.Leaves) == 1 && s.Leaves[0].Stream() != nil
	place := func(column int) int {
		if s.states || top == nil {
			return column
		}
		return slices.IndexFunc(top.Exprs, func(e *expr.Expr) bool { return e.Kind == expr.KindColumn && e.Column == column })
	}
	if _, bucket := s.Kept(); retains {
		dated := expr.Column(retain.Column, row.Timestamp)
		if top != nil {
			dated = top.Exprs[retain.Column]
		}
		s.expiresOtherwise = !expr.Equal(dated, expr.Column(bucket, row.Timestamp))
	}
	for i := range s.Keys {
		s.columns = append(s.columns, place(i))
	}
	if !s.states && (hides || slices.Contains(s.columns, -1) || slices.ContainsFunc(s.Leaves, isSubplan)) {
		return nil
	}
	for i, call := range s.calls {
		offered, sums := []plan.Call{call}, call.Func == "sum" || call.Func == "avg"
		if s.states && sums && !call.Distinct && call.Args[0].Type.Numeric() {
			call.Func, call.Type = "avg", row.Float
			offered = shape.States(call)
		}
		for _, state := range offered {
			if column := place(len(s.Keys) + i); column < 0 && !shape.Steady(groups) {
				return nil // Its rounding depends on a call that it does not show.
			} else if column >= 0 && shape.IndexOfCall(s.Calls, state) < 0 {
				s.Calls, s.columns = append(s.Calls, state), append(s.columns, column)
			}
		}
	}
	return s
}

func isSubplan(l *shape.Leaf) bool { return len(l.Node.Inputs()) > 0 }

// viewCost is that of reading a view with so much state.
func viewCost(bytes int64) float64 { return float64(bytes) / groupBytes * groupCost }

// serveFromView returns a scan of the view that answers a shape for least, if that is less than reading the store.
func (r *run) serveFromView(asked *shape.Shape, least float64) (standIn, *shape.Match) {
	if asked.Kind == shape.Rows {
		return standIn{}, nil
	}
	var best View
	var held *viewShape
	var match *shape.Match
	for _, v := range r.store.Views(asked.Relations()[0]) {
		s := r.cache.shapeOf(v.Plan)
		if s != nil {
			s = s.within(v)
		}
		if s == nil {
			continue
		}
		m := shape.Find(asked, s.Shape, shape.Ends)
		if m == nil || v.Pending > 0 && (!s.states || !m.Merges) {
			continue
		}
		cost := viewCost(v.State.StateBytes())
		if s.states {
			cost = groupCost * float64(v.State.Groups().Len())
		}
		cost += catchUpCost(s.Shape, float64(v.Pending)) + float64(m.Edges())*scanCost // If it is asked again, an edge's rows get cached.
		if cost < least {
			best, held, match, least = v, s, m, cost
		}
	}
	if match == nil {
		return standIn{}, nil
	} else if r.mode == explaining {
		r.explainView(best, match)
		return r.standIn(held.Shape, nil, nil), match
	}
	batches, err := r.readView(best, held, match)
	if err != nil {
		return standIn{}, nil
	}
	return r.standIn(held.Shape, sourceOf(batches), match.Conditions()), match
}

func (r *run) readView(v View, s *viewShape, m *shape.Match) (batches []*row.Batch, err error) {
	defer v.Lock()()
	schema := s.Schema()
	add := func(b *row.Batch) { batches = append(batches, copyOf(b, schema)) }
	if s.states {
		if batches, err = r.readGroups(v.State.Groups(), s, m.Range); err != nil || v.Pending == 0 {
			return batches, err
		}
		q, err := r.stream(s.Plan(), add)
		if err == nil {
			input := q.Inputs()[0]
			err = r.read(input, v.Cut, q, func(b *row.Batch) error { return q.Push(input.Relation, b) })
		}
		if err == nil {
			err = r.finish(q)
		}
		return batches, err
	}
	for b := range v.State.Rows() {
		picked := &row.Batch{Weights: b.Weights}
		for _, column := range s.columns {
			picked.Cols = append(picked.Cols, b.Cols[column])
		}
		add(picked)
		r.cost += groupCost * float64(b.Len())
		if err := r.store.Pause(); err != nil {
			return nil, err
		}
	}
	return batches, nil
}

func (r *run) readGroups(groups ivm.Groups, s *viewShape, times shape.Range) (batches []*row.Batch, err error) {
	schema := s.Schema()
	_, time := s.Kept()
	b := row.NewBatch(schema)
	var values []row.Value
	for i, id := range groups.Sorted() {
		if i%row.BatchRows == row.BatchRows-1 {
			if err := r.store.Pause(); err != nil {
				return nil, err
			}
		}
		values = ivm.DecodeKey(values, groups.Key(id), schema[:len(s.Keys)])
		if times != shape.Always && (values[time].I < times.From || values[time].I > times.To) {
			continue
		}
		for k, state := range s.Calls {
			call := s.columns[len(s.Keys)+k] - len(s.Keys)
			value, ok := stateOf(groups, id, call, s.calls[call].Func, state)
			if !ok {
				return nil, errInexact
			}
			values = append(values, value)
		}
		if b.AppendRow(values, 1); b.Len() == row.BatchRows {
			batches, b = append(batches, b), row.NewBatch(schema)
		}
		r.cost += groupCost
	}
	if b.Len() > 0 {
		batches = append(batches, b)
	}
	return batches, nil
}

// stateOf reads a state from what one of a view's calls, of the function own, has made of a group.
func stateOf(groups ivm.Groups, id int32, call int, own string, state plan.Call) (v row.Value, ok bool) {
	p := groups.Partial(id, call)
	switch {
	case state.Func == own:
		return p.Result, !p.Failed
	case state.Func == "count":
		return row.IntValue(p.Count), true
	case p.Count == 0:
		return row.Value{}, true
	case state.Func == shape.SumRest:
		rest, exact := groups.SumRest(id, call)
		return row.FloatValue(rest), exact
	case state.Type == row.Int:
		return row.IntValue(int64(p.Sum)), math.Abs(p.Sum) < 1<<53
	}
	return row.FloatValue(p.Sum), true
}
