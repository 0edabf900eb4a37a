package expr

import (
	"errors"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Program evaluates one expression over batches. It is not safe for concurrent use.
// Once its buffers have grown it allocates only for new TEXT and INTERVAL values and for faults.
type Program struct {
	root   *node
	faults []Fault
	// column is the root's, at hand, as most programs only pick one.
	column int
}

// Compile prepares e for evaluation.
func Compile(e *Expr) *Program {
	root := newNode(e)
	return &Program{root: root, column: root.column}
}

// Eval returns e's value for each row of b, and the rows that faulted, in order; those are NULL.
// Both results are valid until the next call, must not be changed, and may share b's memory.
func (p *Program) Eval(b *row.Batch) (*row.Vector, []Fault) {
	if p.column >= 0 {
		return &b.Cols[p.column], nil
	}
	return p.run(b)
}

func (p *Program) run(b *row.Batch) (*row.Vector, []Fault) {
	out := p.root.eval(b, b.Len())
	if len(p.root.failures) == 0 {
		return out, nil
	}
	p.faults = p.faults[:0]
	for i, f := range p.root.failures {
		if f.at != nil {
			p.faults = append(p.faults, Fault{Row: i, Cause: f.at.expr.explain(f.at.arguments(i), f.err).Error()})
		}
	}
	return out, p.faults
}

// Apply computes e's own call or cast on the given arguments, which stand in for e.Args.
func Apply(e *Expr, args []row.Value) (row.Value, error) {
	if e.Kind == KindColumn || len(args) != len(e.Args) {
		return row.Value{}, errors.New("the arguments do not fit " + e.String())
	}
	if e.Kind == KindConst {
		return e.Value, nil
	}
	f := e.form()
	if f.scalar == nil {
		return applyKernel(e, args)
	}
	if !f.seesNulls && slices.ContainsFunc(args, row.Value.IsNull) {
		return row.Value{}, nil
	}
	v, err := f.scalar(args)
	switch {
	case err == nil:
		return v, nil
	case e.Try || errors.Is(err, errNull):
		return row.Value{}, nil
	}
	return row.Value{}, e.explain(args, err)
}

func applyKernel(e *Expr, args []row.Value) (row.Value, error) {
	out, faults := Compile(e.on(args)).Eval(&row.Batch{Weights: []int64{1}})
	if len(faults) > 0 {
		return row.Value{}, errors.New(faults[0].Cause)
	}
	return out.Value(0), nil
}

// on returns e with constants for arguments.
func (e *Expr) on(args []row.Value) *Expr {
	bound := *e
	bound.Args = make([]*Expr, len(args))
	for i, v := range args {
		bound.Args[i] = &Expr{Kind: KindConst, Type: e.Args[i].Type, Value: v}
	}
	return &bound
}

// node is one step of a Program, with the buffers for its result.
// Every branch is computed for every row; a fault travels with its row and is
// dropped by a step that turns out not to need that value.
type node struct {
	// column is -1 unless it only reads one. form is nil for a column or a constant.
	column int
	form   *form
	expr   *Expr
	args   []*node
	in     []*row.Vector
	out    row.Vector
	rows   int
	// filled counts the slots that already hold a constant.
	filled int
	// failures is empty, or has an entry for each row.
	failures []failure
	values   []row.Value
	// members indexes the constant list of an IN.
	members *memberSet
	coded   *codedResults
}

// failure is put into words only if it reaches the root, so dropped ones cost little.
type failure struct {
	at  *node
	err error
}

func newNode(e *Expr) *node {
	n := &node{expr: e, column: -1, out: row.Vector{Type: e.Type}}
	if e.Kind == KindColumn {
		n.column = e.Column
	}
	if e.Kind == KindColumn || e.Kind == KindConst {
		return n
	}
	n.form, n.coded = e.form(), newCodedResults(e)
	args := e.Args
	if n.members = newMemberSet(e); n.members != nil {
		args = args[:1]
	}
	for _, arg := range args {
		n.args = append(n.args, newNode(arg))
	}
	n.in = make([]*row.Vector, len(args))
	return n
}

func (n *node) eval(b *row.Batch, rows int) *row.Vector {
	if n.column >= 0 {
		return &b.Cols[n.column]
	}
	return n.compute(b, rows)
}

func (n *node) compute(b *row.Batch, rows int) *row.Vector {
	if n.form == nil {
		if rows != n.rows {
			n.repeatConstant(rows)
		}
		return &n.out
	}
	if n.coded != nil {
		if out := n.coded.eval(n, b); out != nil {
			return out
		}
	}
	if rows != n.rows {
		n.resize(rows)
	}
	n.out.Nulls, n.failures = n.out.Nulls[:0], n.failures[:0]
	for a, arg := range n.args {
		in := arg.eval(b, rows)
		n.in[a] = in
		if len(in.Nulls) > 0 && !n.form.lazy {
			n.inherit(arg, in)
		}
	}
	n.form.kernel(n)
	return &n.out
}

// repeatConstant fills only the slots that no earlier batch has filled.
func (n *node) repeatConstant(rows int) {
	n.resize(rows)
	if n.expr.Value.IsNull() {
		n.out.Nulls = resized(n.out.Nulls, rows)
	}
	if rows <= n.filled {
		return
	}
	n.filled = rows
	for i := range rows {
		if n.set(i, n.expr.Value); n.expr.Value.IsNull() {
			n.out.Nulls[i] = true
		}
	}
}

func (n *node) resize(rows int) {
	n.rows = rows
	switch n.out.Type {
	case row.Float:
		n.out.Floats = resized(n.out.Floats, rows)
	case row.Text, row.Interval:
		n.out.Texts = resized(n.out.Texts, rows)
	default:
		n.out.Ints = resized(n.out.Ints, rows)
	}
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// inherit takes on an argument's faults and, for most functions, its NULLs.
func (n *node) inherit(arg *node, in *row.Vector) {
	for i := range arg.failures {
		n.adopt(i, arg)
	}
	switch {
	case n.form.seesNulls:
	case len(n.out.Nulls) == 0:
		n.out.Nulls = append(n.out.Nulls, in.Nulls...)
	default:
		for i, null := range in.Nulls {
			n.out.Nulls[i] = n.out.Nulls[i] || null
		}
	}
}

func (n *node) failed(i int) bool { return len(n.failures) > 0 && n.failures[i].at != nil }

// adopt passes on arg's fault on row i, if it has one.
func (n *node) adopt(i int, arg *node) {
	if arg.failed(i) {
		n.record(i, arg.failures[i])
	}
}

// fail notes that this step's own function failed on row i.
func (n *node) fail(i int, err error) {
	if n.expr.Try || errors.Is(err, errNull) {
		n.setNull(i)
		return
	}
	n.record(i, failure{n, err})
}

// record keeps a row's first failure.
func (n *node) record(i int, f failure) {
	if len(n.failures) == 0 {
		n.failures = resized(n.failures, n.rows)
		clear(n.failures)
	}
	if n.failures[i].at == nil {
		n.failures[i] = f
	}
	n.setNull(i)
}

func (n *node) setNull(i int) {
	if len(n.out.Nulls) == 0 {
		n.out.Nulls = resized(n.out.Nulls, n.rows)
		clear(n.out.Nulls)
	}
	n.out.Nulls[i] = true
}

func (n *node) set(i int, v row.Value) {
	switch n.out.Type {
	case row.Float:
		n.out.Floats[i] = v.Float()
	case row.Text, row.Interval:
		n.out.Texts[i] = v.S
	default:
		n.out.Ints[i] = v.I
	}
}

// arguments returns row i of the inputs, in a buffer that the next call reuses.
func (n *node) arguments(i int) []row.Value {
	n.values = n.values[:0]
	for _, in := range n.in {
		n.values = append(n.values, in.Value(i))
	}
	return n.values
}
