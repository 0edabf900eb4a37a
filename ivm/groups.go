package ivm

import (
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/aggfunc"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
)

// Groups reads the state of one of a view's aggregates,
// including groups that HAVING hides. A group's id holds until the next Push or Load.
type Groups struct{ state operator.Grouped }

// Groups returns the reader of the first aggregate, the one nearest the input. There must be one.
func (v *View) Groups() Groups { return Groups{v.graph.Aggregates[0]} }

// AppendKey appends the key of the group whose key values are row i of cols. It
// is what row.AppendKey gives for each value in turn.
func AppendKey(to []byte, cols []row.Vector, i int) []byte { return keys.Append(to, cols, i) }

// DecodeKey returns the values of a key in buf's memory.
func DecodeKey(buf []row.Value, key string, schema row.Schema) []row.Value {
	values, _, _ := keys.Decode(buf[:0], key, schema)
	return values
}

// Find returns the id of the group with a key, if there is one.
func (g Groups) Find(key []byte) (id int32, ok bool) { return g.state.Keys().Find(key) }

// Len returns the number of groups.
func (g Groups) Len() int { return g.state.Keys().Len() }

// Key returns a group's key.
func (g Groups) Key(id int32) string { return g.state.Keys().Key(id) }

// Sorted returns every group's id in key order. The slice must not be changed.
func (g Groups) Sorted() []int32 { return g.state.Keys().Sorted() }

// Row returns a group's keys and results in buf's memory, or an error if a call fails.
func (g Groups) Row(id int32, buf []row.Value) ([]row.Value, error) {
	return g.state.Row(id, buf)
}

// Weight returns the number of rows that a group has folded.
func (g Groups) Weight(id int32) int64 { return g.state.Weight(id) }

// Takes reports whether the key limit surely admits that many new groups.
func (g Groups) Takes(groups int64) bool { return g.state.Takes(groups) }

// Partial is what one call has made of a group so far.
type Partial = operator.Partial

// Partial returns the state of a call for a group.
func (g Groups) Partial(id int32, call int) Partial { return g.state.Partial(id, call) }

// SumRest returns what rounding has taken from the Sum of a Partial of DOUBLEs, if a DOUBLE says that exactly.
func (g Groups) SumRest(id int32, call int) (rest float64, exact bool) {
	if a, plain := g.state.(*operator.Aggregate); plain {
		return aggfunc.SumRest(a.Calls[call], id)
	}
	return 0, false
}

// Arguments returns the projection that an aggregate folds: its keys, then each call's arguments.
// A call with a filter has a further column, and all its columns are NULL in the rows that it rejects.
func Arguments(n *plan.Aggregate) *plan.Project { return operator.Arguments(n) }

// CallWidth returns the number of columns that a call has in Arguments.
func CallWidth(call *plan.Call) int { return operator.CallWidth(call) }
