package core

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/crocoedge/crocoedge/cache"
	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// snapshot is everything that a query reads, as of one moment.
type snapshot struct {
	cut     uint64
	now     int64
	targets map[*view]contents
	tables  map[string]iter.Seq[*row.Batch]
	unseen  *unseenRows
}

func (c *Core) newQuery(j *job, bound *plan.Query) (*ivm.Query, error) {
	q, err := ivm.NewQuery(bound, c.env.Config.Memory.Query)
	if err == nil {
		q.SetPause(j.slice)
	}
	return q, err
}

// query answers what a statement needs, without the cache.
func (c *Core) query(j *job, bound *plan.Query, fresh bool) (*report.Result, error) {
	return c.answer(j, bound, fresh, false)
}

func (c *Core) answer(j *job, bound *plan.Query, fresh, cached bool) (_ *report.Result, err error) {
	// Setting up operators is much of what an answer from the cache would cost, so that waits until they are needed.
	var q *ivm.Query
	inputs := wholeInputs(bound.Root)
	if cached = cached && c.usesCache(j, bound, inputs); !cached {
		if q, err = c.newQuery(j, bound); err != nil {
			return nil, err
		}
		inputs = q.Inputs()
	}
	views, sources := c.readBy(j, inputs)
	if fresh {
		c.awaitHeld(j, sources)
	}
	defer lock(j, views...)()
	// An answer should not show rows that a crash could take back, but a full disk must not stop queries.
	if c.store.Committed() < c.store.Head() && c.env.Role != Scratch {
		_ = c.Commit()
	}
	now, seen := c.now.Wall, c.snapshot(j, bound, inputs)
	seen.unseen = c.watchUnseen(bound, views, sources)
	result := &report.Result{Columns: bound.Schema(), Exact: true, AsOf: now}
	for _, v := range views {
		if err := c.prepare(j, v, seen.targets[v], fresh, result); err != nil {
			return nil, err
		}
	}
	for _, s := range sources {
		if s.held.rows > 0 && len(views) == 0 {
			result.Warnings = append(result.Warnings, fmt.Sprintf("devices still hold %d rows of %s, which this answer leaves out", s.held.rows, s.def.Name))
		}
	}
	if cached {
		store := c.newCacheStore(j)
		store.asked = bound.Root
		result.Rows, err = c.caching.Answer(store, bound, func() (*row.Batch, cache.Reading, int64, error) {
			q, err := c.newQuery(j, bound)
			if err != nil {
				return nil, cache.Reading{}, 0, err
			}
			narrowInputs(inputs, q.Inputs())
			return c.evaluate(j, q, seen)
		})
	} else {
		result.Rows, _, _, err = c.evaluate(j, q, seen)
	}
	if err != nil {
		return nil, err
	}
	if !result.Exact {
		impact.Annotate(bound, c.boundSources(j, views, inputs, seen), result, now)
	}
	if err := c.annotateUnseen(j, seen, inputs, views, result, now); err != nil {
		return nil, err
	}
	result.Warnings = append(result.Warnings, c.damageWarnings(sources)...)
	return result, nil
}

// wholeInputs lists the relations that a plan scans, each once and with all its columns.
func wholeInputs(root plan.Node) (inputs []ivm.Input) {
	for _, scan := range plan.Scans(root) {
		if !slices.ContainsFunc(inputs, func(in ivm.Input) bool { return in.Relation == scan.Relation }) {
			inputs = append(inputs, ivm.Input{Relation: scan.Relation, Needs: allColumns(scan.Columns)})
		}
	}
	return inputs
}

// narrowInputs spares a snapshot's tables, which share the inputs' lists, from loading columns that are not needed.
func narrowInputs(inputs, needed []ivm.Input) {
	for _, in := range needed {
		copy(inputs[slices.IndexFunc(inputs, func(whole ivm.Input) bool { return whole.Relation == in.Relation })].Needs, in.Needs)
	}
}

// evaluate feeds a query all that it reads, and returns its rows and what that took.
func (c *Core) evaluate(j *job, q *ivm.Query, seen snapshot) (rows *row.Batch, read cache.Reading, work int64, err error) {
	q.Advance(seen.now)
	for _, input := range q.Inputs() {
		fed, err := c.feed(j, q, input, seen)
		if err != nil && !errors.Is(err, errEnough) {
			return nil, read, 0, err
		}
		if s := findSource(c.sources, input.Relation); s != nil {
			read = read.Plus(c.readingOf(s, fed))
		}
	}
	rows, err = q.Finish(seen.now)
	return rows, read, q.Work(), err
}

// readBy returns the views that a query reads, and the sources that it reads itself or through them.
func (c *Core) readBy(j *job, inputs []ivm.Input) (views []*view, sources []*source) {
	for _, input := range inputs {
		v := c.viewNamed(j, input.Relation)
		if v == nil {
			sources = append(sources, findSource(c.sources, input.Relation))
			continue
		}
		views = append(views, v)
		for _, r := range v.inputs {
			sources = append(sources, r.source)
		}
	}
	return views, sources
}

func (c *Core) snapshot(j *job, bound *plan.Query, inputs []ivm.Input) snapshot {
	seen := snapshot{cut: c.store.Head(), now: c.now.Wall, targets: map[*view]contents{}, tables: map[string]iter.Seq[*row.Batch]{}}
	for _, input := range inputs {
		if v := c.viewNamed(j, input.Relation); v != nil {
			seen.targets[v] = c.targetOf(v)
		} else if t := findSource(c.sources, input.Relation).table; t != nil {
			seen.tables[input.Relation] = t.RowsFor(bound.Root, input.Needs)
		}
	}
	return seen
}

// prepare refreshes a view that a query reads, or else readies its bounds.
func (c *Core) prepare(j *job, v *view, target contents, fresh bool, result *report.Result) (err error) {
	if fresh {
		err = c.refreshTo(j, v, target)
	}
	if err == nil && (v.heldRows() > 0 || (!fresh && c.behind(v))) {
		result.Exact, result.AsOf = false, min(result.AsOf, v.cutAt)
		err = c.track(j, v)
	}
	if rows, cause := v.state.Failures(); rows > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("view %s leaves out %d rows: %s", v.def.Name, rows, cause))
	}
	if lacks := c.incompleteness(v); lacks != "" {
		result.Warnings = append(result.Warnings, lacks)
	}
	if late := v.state.LateRows(); late > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("view %s leaves out %d rows that came too late", v.def.Name, late))
	}
	return err
}

func (c *Core) feed(j *job, q *ivm.Query, input ivm.Input, seen snapshot) (fed int, err error) {
	push := func(b *row.Batch) error {
		fed += b.Len()
		if err := q.Push(input.Relation, b); err != nil {
			return err
		}
		seen.unseen.push(input.Relation, b)
		if q.Satisfied() {
			return errEnough
		}
		return j.err()
	}
	rows := seen.tables[input.Relation]
	if v := c.viewNamed(j, input.Relation); v != nil {
		rows = v.state.Rows()
	} else if s := findSource(c.sources, input.Relation); rows == nil {
		r := c.newReader(s, s.current(), seen.unseen.needs(input))
		r.filter = pruning(j, q, input.Relation, seen.now)
		err = r.read(j, 0, seen.cut, push)
		return fed, err
	}
	for b := range pausing(j, rows) {
		if err := push(b); err != nil {
			return fed, err
		}
	}
	return fed, nil
}
