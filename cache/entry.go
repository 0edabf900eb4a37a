package cache

import (
	"errors"
	"slices"

	"github.com/crocoedge/crocoedge/cache/internal/packed"
	"github.com/crocoedge/crocoedge/cache/internal/policy"
	"github.com/crocoedge/crocoedge/cache/internal/shape"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

const (
	// entryBytes is about what an entry takes beside its rows, and viewBytes what a view's operators do.
	entryBytes = 2 << 10
	viewBytes  = 32 << 10
	// foldRows is how many rows are grouped at a time, which bounds the memory that building takes.
	foldRows = 16 * row.BatchRows
	// leastLoose is how many states may wait to be merged with those before them.
	leastLoose = 128
)

var errTooLarge = errors.New("the result is too large to keep")

// entry is a result that is held.
type entry struct {
	shape     *shape.Shape
	candidate *candidate
	record    *policy.Record
	// It has the rows before the log position cut, at which its relations had counts rows.
	cut    uint64
	counts []int64
	// busy is set while a query changes it.
	busy bool

	// A Maintained shape has a view, and the others have rows.
	view *ivm.View
	rows *packed.Table
	// input is what the rows are made from, and newest the greatest event time seen in it.
	input  ivm.Input
	newest int64
	// Of a Rollup's last rows, loose were appended since the last merge, and the hot before them may be of the same groups.
	hot, loose int
}

func newEntry(s *shape.Shape) (e *entry, err error) {
	e = &entry{shape: s, counts: make([]int64, len(s.Relations())), newest: shape.Begins}
	if s.Kind == shape.Maintained {
		e.newest = shape.Ends
		e.view, err = ivm.NewView(shape.WithoutLateness(s.Plan()))
		return e, err
	}
	kept, time := s.Kept()
	e.rows = packed.New(s.Schema(), kept, time)
	return e, nil
}

func (e *entry) bytes() int64 {
	if e.view != nil {
		return viewBytes + e.view.StateBytes()
	}
	return entryBytes + e.rows.Bytes()
}

// pending counts the changes that the entry has yet to see.
func (r *run) pending(e *entry) (rows int64) {
	for i, relation := range e.shape.Relations() {
		rows += r.store.Count(relation) - e.counts[i]
	}
	return rows
}

// advance brings an entry up to the query's cut, unless it outgrows the budget. After an error it is of no use.
func (r *run) advance(e *entry) (err error) {
	e.busy = true // It stays so after a panic.
	if pending := r.pending(e); e.view != nil {
		err = r.maintain(e)
	} else if pending > 0 || e.cut == 0 {
		err = r.extend(e, pending)
	}
	for i, relation := range e.shape.Relations() {
		e.counts[i] = r.store.Count(relation)
	}
	e.cut, e.busy = r.store.Cut(), false
	return err
}

func (r *run) checkSize(e *entry) error {
	if e.record != nil {
		e.record.Bytes = e.bytes()
		r.cache.fit()
	}
	if e.bytes() > r.cache.policy.Budget {
		return errTooLarge
	}
	return nil
}

// stream returns a query that sends its rows to out.
func (r *run) stream(root plan.Node, out func(*row.Batch)) (*ivm.Query, error) {
	q, err := r.store.NewQuery(&plan.Query{Root: root, Width: len(root.Schema()), Limit: plan.NoLimit})
	if err == nil {
		q.Stream(out)
	}
	return q, err
}

func (r *run) finish(q *ivm.Query) error {
	_, err := q.Finish(r.store.Now())
	r.cost += planCost + engineCost*float64(q.Work())
	return err
}

func (r *run) read(input ivm.Input, from uint64, pruner *ivm.Query, take func(*row.Batch) error) error {
	reading, err := r.store.Read(input, from, pruner, take)
	r.cost, r.readCost = r.cost+reading.cost(), r.readCost+reading.cost()
	return err
}

// extend appends what the entry's plan makes of the new rows. That is its change, as a stream only gains rows.
func (r *run) extend(e *entry, pending int64) (err error) {
	var q, pruner *ivm.Query
	begin := func() (err error) {
		q, err = r.stream(e.shape.Plan(), e.append)
		return err
	}
	time := e.shape.Time().Column
	// A few rows are not worth a plan until one of them is in range.
	if e.cut == 0 || pending > foldRows {
		if err := begin(); err != nil {
			return err
		}
		pruner, e.input = q, q.Inputs()[0]
		e.input.Needs = slices.Clone(e.input.Needs)
		e.input.Needs[time] = true
	}
	folded := 0
	read := r.read
	if pruner == nil && pending <= row.BatchRows {
		read = r.readLatest
	} else if e.cut == 0 && e.shape.Kind == shape.Rollup {
		read = r.sourceFor(e.shape)
	}
	err = read(e.input, e.cut, pruner, func(b *row.Batch) (err error) {
		if !e.wants(&b.Cols[time]) {
			return nil
		}
		if q == nil {
			if err := begin(); err != nil {
				return err
			}
		}
		err, folded = q.Push(e.input.Relation, b), folded+b.Len()
		if err == nil && folded >= foldRows {
			err, q, folded = r.endFold(e, q), nil, 0
		}
		return errors.Join(err, r.checkSize(e))
	})
	if err == nil && q != nil {
		err = r.endFold(e, q)
	}
	return errors.Join(err, r.checkSize(e))
}

type reader func(input ivm.Input, from uint64, pruner *ivm.Query, take func(*row.Batch) error) error

// sourceFor reads what a Rollup is built from: held rows if there are any that will do, or else the store.
func (r *run) sourceFor(s *shape.Shape) reader {
	wanted := s.Source()
	guess, _ := r.estimate(wanted)
	held := r.find(wanted, guess)
	if held == nil || shape.Find(wanted, held.shape, shape.Ends) == nil {
		return r.read
	}
	rows := held.rows.Select(wanted.Range.From, wanted.Range.To, wanted.Where)
	return func(input ivm.Input, _ uint64, _ *ivm.Query, take func(*row.Batch) error) error {
		return rows.Read(input.Needs, take)
	}
}

// wants notes some event times, and reports whether any may be in the entry's range.
func (e *entry) wants(times *row.Vector) bool {
	first, last := slices.Min(times.Ints), slices.Max(times.Ints)
	e.newest = max(e.newest, last)
	return last >= e.shape.Range.From && (first < e.shape.Range.To || e.shape.Range.To == shape.Ends)
}

func (e *entry) append(b *row.Batch) {
	e.rows.Append(b)
	e.loose += b.Len()
}

// endFold also merges the last states of a Rollup, once they have doubled.
func (r *run) endFold(e *entry, q *ivm.Query) error {
	if err := r.finish(q); err != nil || e.shape.Kind != shape.Rollup || e.loose <= max(e.hot, leastLoose) {
		return err
	}
	kept, time := e.shape.Kept()
	if e.cut == 0 && time >= 0 { // Rows come nearly in order, so few groups are in two folds.
		e.loose = 0
		return nil
	}
	last, newest := e.rows.TakeLast(e.hot+e.loose), int64(shape.Begins)
	e.hot, e.loose = 0, 0
	states := &plan.Scan{Relation: "states", Columns: e.shape.Schema(), AppendOnly: true}
	merge, err := r.stream(e.shape.Merged(states), func(b *row.Batch) {
		e.rows.Append(b)
		for i := range b.Len() {
			if time >= 0 && b.Cols[time].Ints[i] > newest {
				newest, e.hot = b.Cols[time].Ints[i], 0
			}
			e.hot++
		}
	})
	if err == nil {
		err = last.Read(kept, func(b *row.Batch) error { return merge.Push(states.Relation, b) })
	}
	if err != nil {
		return err
	}
	return r.finish(merge)
}

// maintain refreshes the entry's view.
func (r *run) maintain(e *entry) (err error) {
	var pruner *ivm.Query
	if e.cut == 0 {
		if pruner, err = r.stream(e.shape.Plan(), nil); err != nil {
			return err
		}
	} else if r.pending(e) == 0 {
		return nil
	}
	e.view.SetPause(func() error { return errors.Join(r.checkSize(e), r.store.Pause()) })
	defer e.view.SetPause(nil)
	relations := e.shape.Relations()
	for _, input := range e.view.Inputs() {
		if e.cut != 0 && r.store.Count(input.Relation) == e.counts[slices.Index(relations, input.Relation)] {
			continue
		}
		own := pruner
		if !e.shape.ReadsStream(input.Relation) { // A table's other rows may be taken back later, or asked for.
			own = nil
		}
		err := r.read(input, e.cut, own, func(b *row.Batch) error {
			e.view.Push(input.Relation, b)
			return errors.Join(e.view.Err(), r.checkSize(e))
		})
		if err != nil {
			return err
		}
	}
	e.view.Commit(r.store.Now(), nil)
	_, work := e.view.TakeWork()
	r.cost += engineCost * float64(work)
	if rows, cause := e.view.Failures(); rows > 0 {
		return errors.New(cause)
	}
	return errors.Join(e.view.Err(), r.checkSize(e))
}

// source gives the rows that stand in for a subplan.
type source func(needs []bool, take func(*row.Batch) error) error

func sourceOf(batches []*row.Batch) source {
	return func(_ []bool, take func(*row.Batch) error) error {
		for _, b := range batches {
			if err := take(b); err != nil {
				return err
			}
		}
		return nil
	}
}

// open returns rows as they are now, however the entry changes before they are read, and the tests that leave those that a match wants.
func (r *run) open(e *entry, m *shape.Match) (rows source, untested []*expr.Expr, err error) {
	if e.view == nil {
		selection := e.rows.Select(m.Range.From, m.Range.To, m.Tests)
		return selection.Read, selection.Untested, nil
	}
	e.busy = true
	defer func() { e.busy = false }()
	var batches []*row.Batch
	for b := range e.view.Rows() {
		if len(batches) > 0 {
			if err := r.store.Pause(); err != nil {
				return nil, nil, err
			}
		}
		batches = append(batches, copyOf(b, e.shape.Schema()))
		r.cost += groupCost * float64(b.Len())
	}
	return sourceOf(batches), m.Conditions(), nil
}

func copyOf(b *row.Batch, schema row.Schema) *row.Batch {
	own := row.NewBatch(schema)
	own.AppendBatch(b)
	return own
}

// trim drops the rows before the times that have lately been asked for.
func (e *entry) trim() {
	k := e.candidate
	if e.rows == nil || k.grid == 0 || k.hull.asks%hullAsks != 1 {
		return
	}
	if from := k.hull.all().Outward(k.grid).From; from > e.shape.Range.From && e.rows.DropBefore(from) {
		narrower := *e.shape
		narrower.Range.From = from
		e.shape, e.record.Bytes = &narrower, e.bytes()
	}
}
