// Package arrive takes rows and summaries, as they arrive, through the lower part of a
// plan: the operators whose change follows from their input's change, up to the first
// aggregate. It keeps nothing that grows with the rows that wait.
package arrive

import (
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/impact/internal/tally"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// Sink takes a relation's changes. They add up: rows that go may be stored, or may have come earlier.
type Sink interface {
	// Rows takes rows with signed weights.
	Rows(b *row.Batch)
	// Box takes rows that come or go.
	Box(box ranges.Box, goes bool)
}

// TableRowsMax is the most rows that are copied of a table, to join them with what arrives.
const TableRowsMax = 1 << 14

// Phase is shared by the operators of one plan.
type Phase struct {
	// Loading means that the rows are the tables' contents, and no change.
	Loading bool
	// Epoch counts resets.
	Epoch int64
}

// Ledger is the sink of an aggregate's input.
type Ledger struct {
	phase     *Phase
	ledger    *tally.Ledger
	arguments *Project
}

// NewLedger returns the sink for a ledger. failed, if set, hears of rows on which an argument fails.
func NewLedger(phase *Phase, n *plan.Aggregate, ledger *tally.Ledger, failed func()) *Ledger {
	arguments := NewProject(ivm.Arguments(n), nil)
	arguments.rows, arguments.failed = ledger.AddRows, failed
	return &Ledger{phase, ledger, arguments}
}

func (l *Ledger) Rows(b *row.Batch) {
	if !l.phase.Loading {
		l.arguments.Rows(b)
	}
}

func (l *Ledger) Box(box ranges.Box, goes bool) {
	if !l.phase.Loading {
		l.ledger.AddBox(box, goes)
	}
}

// Whole is tally.Ledger.AddWhole.
func (l *Ledger) Whole(s *row.Summary, schema row.Schema) bool { return l.ledger.AddWhole(s, schema) }

// picker copies some rows of batches.
type picker struct {
	picks []int32
	kept  *row.Batch
}

func (p *picker) send(b *row.Batch, out func(*row.Batch)) {
	if len(p.picks) == b.Len() {
		out(b)
	} else if len(p.picks) > 0 {
		p.kept.Truncate(0)
		p.kept.AppendPicked(b, p.picks)
		out(p.kept)
	}
	p.picks = p.picks[:0]
}

// Filter keeps what may meet a condition.
type Filter struct {
	picker
	condition *expr.Expr
	program   *expr.Program
	cols      []ranges.Range
	out       Sink
}

// NewFilter returns the filter for rows of a schema.
func NewFilter(condition *expr.Expr, schema row.Schema, out Sink) *Filter {
	return &Filter{picker{kept: row.NewBatch(schema)}, condition, expr.Compile(condition), make([]ranges.Range, 0, len(schema)), out}
}

func (f *Filter) Rows(b *row.Batch) {
	verdicts, _ := f.program.Eval(b)
	for i := range b.Weights {
		if verdicts.True(i) {
			f.picks = append(f.picks, int32(i))
		}
	}
	f.send(b, f.out.Rows)
}

func (f *Filter) Box(box ranges.Box, goes bool) {
	if box = box.Filter(f.condition, f.cols); box.Rows.High > 0 {
		f.out.Box(box, goes)
	}
}

// Project computes columns.
type Project struct {
	picker
	exprs    []*expr.Expr
	programs []*expr.Program
	computed *row.Batch
	faulty   []bool
	cols     []ranges.Range
	rows     func(*row.Batch)
	failed   func()
	out      Sink
}

// NewProject returns the operator of a node.
func NewProject(n *plan.Project, out Sink) *Project {
	p := &Project{exprs: n.Exprs, computed: row.NewBatch(n.Columns), cols: make([]ranges.Range, 0, len(n.Exprs)), out: out}
	if p.kept = row.NewBatch(n.Columns); out != nil {
		p.rows = out.Rows
	}
	for _, e := range n.Exprs {
		p.programs = append(p.programs, expr.Compile(e))
	}
	return p
}

func (p *Project) Rows(b *row.Batch) {
	p.faulty = p.faulty[:0]
	for c, program := range p.programs {
		values, faults := program.Eval(b)
		p.computed.Cols[c] = *values
		for _, fault := range faults {
			p.faulty = append(p.faulty, make([]bool, b.Len()-len(p.faulty))...)
			p.faulty[fault.Row] = true
		}
	}
	if p.computed.Weights = b.Weights; len(p.faulty) == 0 {
		p.rows(p.computed)
		return
	}
	for i, faulty := range p.faulty {
		if !faulty {
			p.picks = append(p.picks, int32(i))
		}
	}
	if p.send(p.computed, p.rows); p.failed != nil {
		p.failed()
	}
}

func (p *Project) Box(box ranges.Box, goes bool) { p.out.Box(box.Project(p.exprs, p.cols), goes) }
