package core

import (
	"errors"
	"fmt"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/agent/internal/table"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
	"github.com/crocoedge/crocoedge/ivm"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// maxTries bounds how often a statement starts again because a message changed one of its rows.
const maxTries = 5

var errOtherSchema = errors.New("the SQL files are not those that the store last ran under: start the agent with them first, or leave them out")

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

// Query runs a statement as a job, and calls done with the outcome. Only SELECT and EXPLAIN have a result.
func (c *Core) Query(statement sql.Statement, freshness Freshness, done func(*report.Result, error)) (cancel func(error)) {
	var result *report.Result
	j := c.start(func(j *job) error {
		return c.despiteRestatement(j, func() (err error) {
			result, err = c.execute(j, statement, freshness == Fresh || (freshness == ByTier && c.power.tier < powerpolicy.Low))
			return err
		})
	}, func(err error) { done(result, err) })
	if limit := c.env.Config.Query.Timeout; limit > 0 {
		j.deadline, j.timeout = c.now.Mono+limit, fmt.Errorf("the query ran for longer than query.timeout (%s)", limit)
	}
	return j.cancel
}

func (c *Core) execute(j *job, statement sql.Statement, fresh bool) (*report.Result, error) {
	if asked, err := syntax.ParseShow(statement); err != nil {
		return nil, err
	} else if asked != nil {
		return c.show(statement, *asked)
	}
	command, err := sql.Prepare(c.env.Catalog, statement, c.now.Wall)
	if err != nil {
		return nil, err
	}
	switch command := command.(type) {
	case *catalog.Select:
		return c.answer(j, command.Query, fresh, true)
	case *catalog.Explain:
		return c.explain(j, command)
	case *catalog.Insert:
		return nil, c.insert(j, command)
	case *catalog.Update:
		return nil, c.change(j, command.Table, command.Rows, (*table.Table).Update)
	case *catalog.Delete:
		return nil, c.change(j, command.Table, command.Rows, (*table.Table).Delete)
	case *catalog.Intermittent:
		return nil, sql.Refuse(statement, "INTERMITTENT gives many results, and only one can be taken here")
	case *catalog.Define:
		if c.env.Role == Scratch {
			return c.define(j, command)
		}
	}
	return nil, sql.Refuse(statement, "an agent's schema is its --sql files: put CREATE there, or try it out with query --scratch")
}

func (c *Core) insert(j *job, command *catalog.Insert) error {
	return c.change(j, command.Relation, command.Rows, func(t *table.Table, rows *row.Batch) (*row.Batch, error) {
		if t == nil {
			return rows, nil
		}
		return t.Insert(rows, command.OnConflict)
	})
}

// change runs a query, turns its rows into changes of a relation, and returns once those are durable.
func (c *Core) change(j *job, relation string, rows *plan.Query, toChanges func(*table.Table, *row.Batch) (*row.Batch, error)) error {
	if c.env.Role == Peek {
		return errOtherSchema
	}
	s := findSource(c.sources, relation)
	for tries := 1; ; tries++ {
		result, err := c.query(j, rows, true)
		if err != nil {
			return err
		}
		changes, err := toChanges(s.table, result.Rows)
		if errors.Is(err, table.ErrChanged) && tries < maxTries {
			continue
		}
		if err != nil {
			return err
		}
		if s.isTable() {
			c.changeTable(s, changes)
		} else {
			c.appendToStream(s, changes)
		}
		c.lookAfterMessage()
		return c.commitStatement()
	}
}

func (c *Core) commitStatement() error {
	if c.env.Role == Scratch && !c.Full() {
		return nil
	}
	if err := c.Commit(); err != nil {
		return fmt.Errorf("the change is made, but not yet durable: %w", err)
	}
	return nil
}

func (c *Core) appendToStream(s *source, rows *row.Batch) {
	rows = c.dropRepeats(s, rows)
	c.recordRows(s, rows)
	s.gate.take(rows)
	s.constraints.topic = ""
	c.gathered(s, alert.Arrival{Moment: c.moment()})
	c.flush(s)
}

func (c *Core) explain(j *job, command *catalog.Explain) (*report.Result, error) {
	lines, err := ivm.Explain(command.Plan)
	if err != nil {
		return nil, err
	}
	pruned, err := c.explainPruning(j, command.Query)
	if err != nil {
		return nil, err
	}
	lines = append(append(lines, pruned...), c.explainCache(j, command.Query)...)
	if def := command.View; def != nil {
		v, when := c.findView(def.Name), "when a query or an upload needs it"
		if def.Refresh != nil {
			when = "WHEN " + describe(def.Refresh, def.Columns)
		}
		lines = append(lines, "refresh: "+when+c.watchers(v, ", and on "), fmt.Sprintf("now: %d rows pending, %d bytes of state", v.pendingRows()+v.heldRows(), v.state.StateBytes()))
		lines = append(lines, c.explainStates(v)...)
		if v.family != nil {
			lines = append(lines, fmt.Sprintf("shared: one index routes rows to this view and %d like it", len(v.family.router.Members)-1))
		}
		lines = append(lines, c.explainPaces(v)...)
		if def.Refresh != nil {
			lines = append(lines, c.explainService(v))
		}
		verdict, err := c.explainDue(j, v)
		if err != nil {
			return nil, err
		}
		lines = append(lines, verdict...)
	}
	columns := row.Schema{{Name: "plan", Type: row.Text}}
	result := &report.Result{Columns: columns, Rows: row.NewBatch(columns), Exact: true, AsOf: c.now.Wall}
	for _, line := range lines {
		result.Rows.AppendRow([]row.Value{row.TextValue(line)}, 1)
	}
	return result, nil
}
