package bind

import (
	"github.com/crocoedge/crocoedge/internal/expr"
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
