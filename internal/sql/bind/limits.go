package bind

import (
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

const (
	// maxColumns limits a relation's columns, and a query's keys and aggregates.
	maxColumns = 1000
	// maxTerms and maxHeight limit expressions once aliases, BETWEEN and the like
	// are written out, which can double their size at every step.
	maxTerms  = 100_000
	maxHeight = 1000
	// textBytesPerTerm makes long text count, since constants are folded while binding.
	textBytesPerTerm = 16
	// maxRelations limits a statement's SELECT blocks and the relations that they read.
	maxRelations = 2000
	// maxOperators limits a plan, with the views that it reads, and maxWidth the columns that
	// subqueries and window functions bring one of its operators to.
	maxOperators = 10_000
	maxWidth     = 2 * maxColumns
	// maxComputed limits the subqueries and window functions whose values one SELECT adds to its rows.
	maxComputed = 250
)

type size struct{ terms, height int }

func (b *binder) measure(e *expr.Expr) size {
	s, known := b.sizes[e]
	if known {
		return s
	}
	s = size{terms: 1 + len(e.Value.S)/textBytesPerTerm, height: 1}
	for _, arg := range e.Args {
		of := b.measure(arg)
		s = size{terms: min(s.terms+of.terms, maxTerms+1), height: max(s.height, of.height+1)}
	}
	b.sizes[e] = s
	return s
}

// limitSize stops if es, added to the expressions that the statement has so far, are too large.
func (b *binder) limitSize(at place, es ...*expr.Expr) {
	terms := b.terms
	for _, e := range es {
		s := b.measure(e)
		if terms += s.terms; terms > maxTerms {
			b.fail(at, "written out in full, the statement has more than %d terms", maxTerms)
		}
		if s.height > maxHeight {
			b.fail(at, "written out in full, the expression is more than %d levels deep", maxHeight)
		}
	}
}

// keep counts a whole expression towards the statement's size.
func (b *binder) keep(at place, e *expr.Expr) *expr.Expr {
	b.limitSize(at, e)
	b.terms += b.measure(e).terms
	return e
}

func (b *binder) limitCount(at place, count int, what string) {
	if count > maxColumns {
		b.fail(at, "there are more than %d %s", maxColumns, what)
	}
}

func (b *binder) countRelation(at place) {
	if b.relations++; b.relations > maxRelations {
		b.fail(at, "the statement has more than %d queries and relations", maxRelations)
	}
}

// countCopy counts an operator of which a statement's text does not bound the number.
func (b *binder) countCopy(at place) {
	b.copies++
	b.limitOperators(at, b.copies)
}

func (b *binder) limitPlan(at place, root plan.Node) {
	count := 0
	plan.Walk(root, func(plan.Node) { count++ })
	b.limitOperators(at, count)
}

func (b *binder) limitOperators(at place, count int) {
	if count > maxOperators {
		b.fail(at, "the plan has more than %d operators", maxOperators)
	}
}

func (b *binder) limitWidth(at place, node plan.Node) {
	if widthOf(node) > maxWidth {
		b.fail(at, "with its subqueries and window functions, the query has more than %d columns", maxWidth)
	}
}
