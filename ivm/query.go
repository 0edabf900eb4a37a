package ivm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
)

// ErrMemory means that a query outgrew its memory limit.
var ErrMemory = errors.New("the query needs more memory than its limit")

// Query answers one SELECT. Without ORDER BY, rows keep their input order and
// groups come in key order; ORDER BY is stable. After an error it gives only that error.
type Query struct {
	plan       plan.Node
	graph      *operator.Graph
	result     *collector
	stream     func(*row.Batch)
	limitBytes int64
	err        error
}

// NewQuery prepares q. A limitBytes of 0 or less is no limit.
func NewQuery(q *plan.Query, limitBytes int64) (*Query, error) {
	query := &Query{plan: rewrite.Query(q.Root), result: newCollector(q), limitBytes: limitBytes}
	var err error
	if query.graph, err = operator.New(query.plan, operator.Once, query.collect); err != nil {
		return nil, err
	}
	query.SetPause(func() error { return nil })
	return query, nil
}

// SetPause names a function to call now and then during Push and Finish. It may suspend, and its error ends the query.
func (q *Query) SetPause(pause func() error) {
	q.graph.Pause = abortOn(func() error {
		if q.checkMemory(); q.err != nil {
			return q.err
		}
		return pause()
	})
}

// Inputs lists the relations that the query reads, each once.
func (q *Query) Inputs() []Input { return inputsOf(q.graph) }

// Plan returns the plan as it runs, with its filters as near to the scans as they can be.
func (q *Query) Plan() plan.Node { return q.plan }

// Advance sets now(). A query that reads a plain view may need it, before the first Push.
func (q *Query) Advance(now int64) { attempt(&q.err, func() { q.graph.Advance(now) }) }

// Push adds rows of a relation. No weight may be negative.
func (q *Query) Push(relation string, b *row.Batch) error {
	if q.err == nil && slices.ContainsFunc(b.Weights, func(w int64) bool { return w < 0 }) {
		q.err = fmt.Errorf("a query was given a retraction from %s", relation)
	}
	if q.err == nil && !q.Satisfied() {
		attempt(&q.err, func() { q.graph.Push(relation, b) })
		q.check()
	}
	return q.err
}

// Satisfied reports that further input cannot change the result.
func (q *Query) Satisfied() bool { return q.result.full() }

// Finish returns the result's rows in order, each with weight 1.
func (q *Query) Finish(now int64) (*row.Batch, error) {
	if q.err == nil && !q.Satisfied() {
		attempt(&q.err, func() { q.graph.Flush(now) })
		q.check()
	}
	if q.err != nil {
		return nil, q.err
	}
	return q.result.finish(), nil
}

// Stream sends the plan's rows to out as they are made, so that Finish has none. It must come before the first Push.
func (q *Query) Stream(out func(*row.Batch)) { q.stream = out }

// Work counts the rows that operators have handled. A step in an index counts as the twenty that take as long.
func (q *Query) Work() int64 { return q.graph.Worked + 20*q.graph.Lookups }

func (q *Query) collect(b *row.Batch) {
	if q.stream != nil {
		q.stream(b)
		return
	}
	for i, weight := range b.Weights {
		for ; weight > 0 && q.err == nil && q.result.add(b, i); weight-- {
			q.checkMemory()
		}
	}
}

func (q *Query) check() {
	if rows, cause := q.graph.Faults.Summary(); rows > 0 && q.err == nil {
		q.err = errors.New(cause)
	}
	q.checkMemory()
}

func (q *Query) checkMemory() {
	if q.err == nil && q.limitBytes > 0 && q.graph.Bytes()+q.result.bytes > q.limitBytes {
		q.err = fmt.Errorf("%w of %d bytes (narrow it with WHERE or LIMIT, or use fewer groups)", ErrMemory, q.limitBytes)
	}
}
