package core

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/ivm"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// Freshness says whether a query refreshes the views that it reads.
type Freshness uint8

const (
	// ByTier is Fresh unless the tier is low or critical.
	ByTier Freshness = iota
	// Fresh refreshes them, and gives the exact answer.
	Fresh
	// Stale reads them as they are, and gives bounds.
	Stale
)

// Query runs a statement as a job, and calls done with the outcome.
func (c *Core) Query(statement sql.Statement, freshness Freshness, done func(*report.Result, error)) (cancel func(error)) {
	var result *report.Result
	j := c.start(func(j *job) (err error) {
		result, err = c.query(j, statement, freshness == Fresh || (freshness == ByTier && c.Allows(powerpolicy.Refresh)))
		return err
	}, func(err error) { done(result, err) })
	if limit := c.env.Config.Query.Timeout; limit > 0 {
		j.deadline, j.timeout = c.now.Mono+limit, fmt.Errorf("the query ran for longer than query.timeout (%s)", limit)
	}
	return j.cancel
}

func (c *Core) query(j *job, statement sql.Statement, fresh bool) (*report.Result, error) {
	bound, err := sql.Bind(c.env.Catalog, statement, c.now.Wall)
	if err != nil {
		return nil, err
	}
	q, err := ivm.NewQuery(bound, c.env.Config.Memory.Query)
	if err != nil {
		return nil, err
	}
	var views []*view
	for _, input := range q.Inputs() {
		if v := c.findView(input.Relation); v != nil && !slices.Contains(views, v) {
			views = append(views, v)
		}
	}
	defer lock(j, views...)()
	// An answer should not show rows that a crash could take back, but a full disk must not stop queries.
	if c.store.Committed() < c.store.Head() {
		_ = c.Commit()
	}
	result := &report.Result{Columns: bound.Schema(), Exact: true, AsOf: c.now.Wall}
	cut := c.store.Head()
	for _, v := range views {
		if err := c.prepare(j, v, fresh, result); err != nil {
			return nil, err
		}
	}
	for _, input := range q.Inputs() {
		if err := c.feed(j, q, input, cut); err != nil && !errors.Is(err, errEnough) {
			return nil, err
		}
	}
	if result.Rows, err = q.Finish(result.AsOf); err != nil {
		return nil, err
	}
	if !result.Exact {
		pending := map[string]*impact.Pending{}
		for _, v := range views {
			pending[v.def.Name] = v.pending
		}
		impact.Annotate(bound, pending, result, c.now.Wall)
	}
	return result, nil
}

// prepare refreshes a view that a query reads, or else readies its bounds.
func (c *Core) prepare(j *job, v *view, fresh bool, result *report.Result) error {
	work := c.track
	if fresh {
		work = c.refresh
	} else if v.pendingRows() > 0 {
		result.Exact, result.AsOf = false, min(result.AsOf, v.cutAt)
	}
	if err := work(j, v); err != nil {
		return err
	}
	if rows, cause := v.state.Failures(); rows > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("view %s leaves out %d rows: %s", v.def.Name, rows, cause))
	}
	return nil
}

func (c *Core) feed(j *job, q *ivm.Query, input ivm.Input, cut uint64) error {
	push := func(b *row.Batch) error {
		if err := q.Push(input.Relation, b); err != nil {
			return err
		}
		if q.Satisfied() {
			return errEnough
		}
		return j.err()
	}
	if s := findStream(c.streams, input.Relation); s != nil {
		return c.newReader(s, s.current(), input.Needs).read(j, 0, cut, push)
	}
	for b := range c.findView(input.Relation).state.Rows() {
		if err := push(b); err != nil {
			return err
		}
		j.pause()
	}
	return nil
}
