package operator

import (
	"iter"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/aggfunc"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// Aggregate folds rows into groups. A flush emits, for each group that was
// touched, -old row and +new row, or nothing if they are equal.
type Aggregate struct {
	Table *keys.Table
	Calls []aggfunc.State

	node   *plan.Aggregate
	once   bool
	faults *Faults
	out    emitter
	// expiry is set if a retention applies to one of the keys.
	expiry  *expiry
	lookups *int64
	// limit is nil if rows can be retracted.
	limit *keyLimit
	days  dayIndex

	weights []int64 // by group: the rows that it holds
	touched []bool  // by group: whether it is in dirty
	dirty   []dirtyGroup
	before  *row.Batch // the calls' results when their group was first touched

	// recent holds only groups that are touched.
	recent       keys.Recent
	groups       []int32
	runs         []aggfunc.Run
	older, newer []row.Value
	passing      passingRows
}

type dirtyGroup struct {
	group  int32
	before int32 // a row of Aggregate.before, or -1 if the group gave no row
}

func (g *Graph) buildAggregate(n *plan.Aggregate, out Sink) (output, error) {
	a := &Aggregate{
		Table: keys.NewTable(), node: n, once: g.mode == Once, faults: &g.Faults, lookups: &g.Lookups,
		out: emitter{row.NewBatch(n.Columns), out}, before: row.NewBatch(n.Columns[len(n.Keys):]),
	}
	arguments := Arguments(n)
	below, err := g.build(arguments, slices.Repeat([]bool{true}, len(arguments.Exprs)), a.push)
	if err != nil {
		return output{}, err
	}
	if a.Calls, err = aggfunc.New(n.Calls, below.appendOnly || a.once); err != nil {
		return output{}, err
	}
	if a.global() {
		a.find(nil)
	} else if below.appendOnly && !a.once {
		a.limit = &keyLimit{graph: g, kept: row.NewBatch(arguments.Columns)}
	}
	g.stateful, g.Aggregates = append(g.stateful, a), append(g.Aggregates, a)
	built := output{appendOnly: a.once || below.appendOnly && len(n.Calls) == 0, replay: a.replay, replayDays: a.replayDays}
	if len(below.floors) > 0 {
		built.floors = make([]*floor, len(n.Columns))
		copy(built.floors, below.floors[:len(n.Keys)])
	}
	step := g.explainAggregate(n, below)
	built.endless = below.endless && groupsByTime(n)
	built.expire = func(column int) bool {
		if column < len(n.Keys) {
			a.expiry, step.Grows = g.newExpiry(arguments.Columns, column, a.expire), ""
			step.State += ", until its retention ends"
			if _, merges := n.Input.(*plan.Union); merges && below.expire != nil {
				below.expire(column)
			}
		}
		return a.expiry != nil
	}
	return built, nil
}

// expire drops the groups that have outlived the retention.
func (a *Aggregate) expire() {
	if a.limit != nil {
		a.limit.known = nil
	}
	for _, group := range a.Table.Sorted() {
		var err error
		if a.newer, err = a.Row(group, a.newer); a.expiry.ended(a.newer[a.expiry.column]) {
			if err != nil {
				a.faults.add(err.Error(), -1)
			}
			a.weights[group] = 0
			a.drop(group)
		}
	}
}

// global reports that there is no GROUP BY, and so always one group.
func (a *Aggregate) global() bool { return len(a.node.Keys) == 0 }

// Exists reports whether a group is part of the output, unless one of its calls fails.
func (a *Aggregate) Exists(group int32) bool { return a.weights[group] > 0 || a.global() }

func (a *Aggregate) push(b *row.Batch) {
	if b = a.admitKeys(a.expiry.admit(b)); b.Len() == 0 {
		return
	}
	*a.lookups += int64(b.Len())
	keyCols, args := b.Cols[:len(a.node.Keys)], b.Cols[len(a.node.Keys):]
	if a.groups = slices.Grow(a.groups[:0], b.Len())[:b.Len()]; a.global() {
		a.find(nil)
		clear(a.groups)
	} else {
		a.recent.Find(a.groups, keyCols, a.find)
	}
	a.runs = aggfunc.FindRuns(a.runs, a.groups, b.Weights)
	a.addWeights(b.Weights)
	for c, state := range a.Calls {
		call := &a.node.Calls[c]
		n := len(call.Args)
		if call.Filter == nil {
			aggfunc.Add(state, a.runs, a.groups, args[:n], b.Weights)
		} else {
			a.passing.add(state, a.groups, args[:n], b.Weights, &args[n])
		}
		args = args[CallWidth(call):]
	}
}

func (a *Aggregate) addWeights(weights []int64) {
	totals := a.weights
	for _, run := range a.runs {
		totals[run.Group] += run.Len()
	}
	if len(a.runs) == 0 {
		for i, group := range a.groups[:len(weights)] {
			totals[group] += weights[i]
		}
	}
}

// find returns a key's group, ready to be changed.
func (a *Aggregate) find(key []byte) int32 {
	group, added := a.add(key)
	if !a.touched[group] {
		d := dirtyGroup{group, -1}
		if !added && a.Exists(group) {
			d.before = a.remember(group)
		}
		a.touched[group], a.dirty = true, append(a.dirty, d)
	}
	return group
}

func (a *Aggregate) add(key []byte) (group int32, added bool) {
	if group, added = a.Table.Add(key); added {
		a.days.added(group)
	}
	if int(group) == len(a.weights) {
		a.weights, a.touched = append(a.weights, 0), append(a.touched, false)
		for _, state := range a.Calls {
			state.Append()
		}
	}
	return group, added
}

func (a *Aggregate) remember(group int32) int32 {
	var err error
	if a.older, err = a.appendResults(a.older[:0], group); err != nil {
		a.faults.add(err.Error(), -1)
		return -1
	}
	a.before.AppendRow(a.older, 1)
	return int32(a.before.Len() - 1)
}

func (a *Aggregate) appendResults(to []row.Value, group int32) ([]row.Value, error) {
	for _, state := range a.Calls {
		v, err := state.Result(group)
		if err != nil {
			return to, err
		}
		to = append(to, v)
	}
	return to, nil
}

// Row returns a group's keys and results in buf's memory. With an error, it still has the keys.
func (a *Aggregate) Row(group int32, buf []row.Value) ([]row.Value, error) {
	buf, _, _ = keys.Decode(buf[:0], a.Table.Key(group), a.node.Columns[:len(a.node.Keys)])
	return a.appendResults(buf, group)
}

func (a *Aggregate) flush(int64) {
	a.recent.Forget()
	if a.once { // a query lists its groups in key order, as a view does
		slices.SortFunc(a.dirty, func(x, y dirtyGroup) int { return a.Table.Compare(x.group, y.group) })
	}
	for _, d := range a.dirty {
		a.emit(d)
		a.touched[d.group] = false
		if a.weights[d.group] == 0 {
			a.drop(d.group)
		}
	}
	a.out.flush()
	if a.dirty = reuse(a.dirty); a.dirty == nil && a.before.Len() > 0 {
		a.before = row.NewBatch(a.node.Columns[len(a.node.Keys):])
	}
	a.before.Truncate(0)
}

func (a *Aggregate) emit(d dirtyGroup) {
	var err error
	a.newer, err = a.Row(d.group, a.newer)
	if a.Exists(d.group) && err != nil {
		a.faults.add(err.Error(), 1)
	}
	present := a.Exists(d.group) && err == nil
	if d.before >= 0 {
		a.older = append(a.older[:0], a.newer[:len(a.node.Keys)]...)
		for c := range a.before.Cols {
			a.older = append(a.older, a.before.Cols[c].Value(int(d.before)))
		}
		if present && slices.Equal(a.older, a.newer) {
			return
		}
		a.out.add(a.older, -1)
	}
	if present {
		a.out.add(a.newer, 1)
	}
}

func (a *Aggregate) drop(group int32) {
	a.recent.Forget()
	for _, state := range a.Calls {
		state.Clear(group)
	}
	if !a.global() {
		a.Table.Delete(group)
	}
}

func (a *Aggregate) replay(yield func(*row.Batch) bool) { a.replayOf(a.Table.Sorted())(yield) }

func (a *Aggregate) replayOf(groups []int32) iter.Seq[*row.Batch] {
	read := func(group int32, buf []row.Value) ([]row.Value, int64) {
		if values, err := a.Row(group, buf); err == nil && a.Exists(group) {
			return values, 1
		}
		return nil, 0
	}
	return func(yield func(*row.Batch) bool) { replayRows(a.node.Columns, groups, read, yield) }
}

func (a *Aggregate) bytes() int64 {
	total := a.Table.Bytes() + a.days.bytes() + 9*int64(cap(a.weights)) + 8*int64(len(a.dirty))
	for _, state := range a.Calls {
		total += state.Bytes()
	}
	return total
}

func (a *Aggregate) save(to *saved.Writer) {
	to.Int(int64(a.Table.Len()))
	for _, group := range a.Table.Sorted() {
		to.Text(a.Table.Key(group))
		to.Int(a.weights[group])
		for _, state := range a.Calls {
			state.Save(to, group)
		}
	}
}

func (a *Aggregate) load(from *saved.Reader) {
	// A global aggregate's first row was sent before the state was saved.
	a.dirty = nil
	clear(a.touched)
	var buf []byte
	for n := from.Int(); n > 0; n-- {
		key := from.Text()
		values, rest, ok := keys.Decode(a.newer[:0], key, a.node.Columns[:len(a.node.Keys)])
		if a.newer = values; !from.Require(ok && rest == "", "bad group key") {
			return
		}
		buf = append(buf[:0], key...)
		group, added := a.add(buf)
		from.Require(added || a.global(), "repeated group")
		a.weights[group] = from.Int()
		for _, state := range a.Calls {
			state.Load(from, group)
		}
	}
}
