package operator

import (
	"errors"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
	"github.com/crocoedge/crocoedge/ivm/internal/ring"
)

var (
	errTreeSum   = errors.New("sum is out of range for BIGINT (cast its argument to DOUBLE)")
	errTreeCount = errors.New("count is out of range for BIGINT")
)

// treeRoot holds a payload for each group. A flush emits -old row and +new row for those that changed.
type treeRoot struct {
	*payloadMap
	groups   *keys.Table
	failures []int // the variables with that role
	dirty    []touchedGroup
	before   *row.Batch
	out      emitter

	sum          ring.Number
	extreme      [1]row.Vector
	id           [1]int32
	count        [1]int64
	older, newer []row.Value
}

// groupKeys are the root's keys. Its rows and its readers keep parts of them, so they are strings.
type groupKeys struct {
	*keys.Table
	key []byte
}

func (g *groupKeys) Key(id int32) []byte {
	g.key = append(g.key[:0], g.Table.Key(id)...)
	return g.key
}

type touchedGroup struct {
	id     int32
	before int32 // a row of treeRoot.before, or -1 if the group gave no row
}

func (t *viewTree) newRoot(out Sink) (*treeRoot, error) {
	n := t.node
	r := &treeRoot{
		payloadMap: t.newMap(markedColumns(slices.Repeat([]bool{true}, n.Keys())), len(n.Branches[len(n.Branches)-1].Products)),
		before:     row.NewBatch(n.Columns), out: emitter{row.NewBatch(n.Columns), out},
	}
	r.groups = keys.NewTable()
	r.table = &groupKeys{Table: r.groups}
	for v, variable := range n.Variables {
		switch variable.Role {
		case rewrite.Failure:
			r.failures = append(r.failures, v)
		case rewrite.Extreme:
			if err := r.addExtreme(v, false); err != nil {
				return nil, err
			}
		}
	}
	if n.Keys() == 0 {
		r.touch()
	}
	return r, nil
}

func (r *treeRoot) change(change []ring.Number) {
	t := r.tree
	r.count[0], _ = change[0].Int64()
	for _, v := range r.failures {
		if len(t.values[v]) > 1 { // a NULL takes one byte
			t.graph.Faults.add(t.value(v).S, r.count[0])
			return
		}
	}
	r.id[0] = r.touch()
	r.payloads.Add(&t.calculator, r.id[0], change)
	for x, v := range r.extremeOf {
		if r.count[0] == 0 { // Rows were replaced, and only their sums moved.
			break
		}
		r.extreme[0].Truncate(0)
		r.extreme[0].Type = t.node.Variables[v].Type
		r.extreme[0].Append(t.value(v))
		r.extremes[x].Add(r.id[:], r.extreme[:], r.count[:])
	}
}

// touch returns the current values' group, ready to be changed.
func (r *treeRoot) touch() int32 {
	id, added := r.entry()
	if !r.touched[id] {
		d := touchedGroup{id, -1}
		if !added && r.forget(id) {
			d.before = int32(r.before.Len())
			r.before.AppendRow(r.older, 1)
		}
		r.touched[id], r.dirty = true, append(r.dirty, d)
	}
	return id
}

// forget puts a group's row in r.older. If it has none, because a call fails, that is no longer counted.
func (r *treeRoot) forget(id int32) bool {
	var err error
	if r.older, err = r.row(id, r.older); err != nil {
		r.tree.graph.Faults.add(err.Error(), -1)
	}
	return err == nil
}

func (r *treeRoot) row(id int32, buf []row.Value) ([]row.Value, error) {
	n := r.tree.node
	buf, _, _ = keys.Decode(buf[:0], r.groups.Key(id), n.Columns[:n.Keys()])
	for i := range n.Results {
		v, err := r.result(id, &n.Results[i], n.Columns[len(buf)].Type)
		if err != nil {
			return buf, err
		}
		buf = append(buf, v)
	}
	return buf, nil
}

func (r *treeRoot) result(id int32, call *rewrite.Result, t row.Type) (row.Value, error) {
	if call.Func == "min" || call.Func == "max" {
		return r.extremes[slices.Index(r.extremeOf, call.Variable)].Result(id)
	}
	payload, calculator := r.payloads.At(id), &r.tree.calculator
	if count := &payload[call.Count]; call.Func == "count" {
		return wholeValue(count, errTreeCount)
	} else if count.Empty() {
		return row.Value{}, nil
	}
	r.sum.SetInt(0)
	for _, term := range call.Terms {
		calculator.Add(&r.sum, &payload[term])
	}
	if t == row.Int {
		return wholeValue(&r.sum, errTreeSum)
	}
	result := calculator.Float(&r.sum)
	if call.Func == "avg" {
		result /= calculator.Float(&payload[call.Count])
	}
	return row.FloatValue(row.CanonicalFloat(result)), nil
}

func wholeValue(x *ring.Number, tooLarge error) (row.Value, error) {
	if n, fits := x.Int64(); fits {
		return row.IntValue(n), nil
	}
	return row.Value{}, tooLarge
}

func (r *treeRoot) flush() {
	if r.tree.graph.mode == Once { // a query lists its groups in key order, as a view does
		slices.SortFunc(r.dirty, func(x, y touchedGroup) int { return r.groups.Compare(x.id, y.id) })
	}
	for _, d := range r.dirty {
		r.emit(d)
	}
	r.out.flush()
	if r.dirty = reuse(r.dirty); r.dirty == nil {
		r.before = row.NewBatch(r.tree.node.Columns)
	}
	r.before.Truncate(0)
}

func (r *treeRoot) emit(d touchedGroup) {
	r.touched[d.id] = false
	present := len(r.variables) == 0 || !r.payloads.Empty(d.id)
	var err error
	if !present {
		r.drop(d.id)
	} else if r.newer, err = r.row(d.id, r.newer); err != nil {
		r.tree.graph.Faults.add(err.Error(), 1)
		present = false
	}
	if d.before >= 0 {
		if r.older = r.before.Row(int(d.before), r.older); present && slices.Equal(r.older, r.newer) {
			return
		}
		r.out.add(r.older, -1)
	}
	if present {
		r.out.add(r.newer, 1)
	}
}

func (r *treeRoot) replay(yield func(*row.Batch) bool) {
	replayRows(r.tree.node.Columns, r.groups.Sorted(), func(id int32, buf []row.Value) ([]row.Value, int64) {
		if values, err := r.row(id, buf); err == nil {
			return values, 1
		}
		return nil, 0
	}, yield)
}
