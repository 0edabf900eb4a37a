package predicate

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Index holds conditions of one signature. It uses all their equalities, and the bounds on one term.
type Index struct {
	// terms has those of the equalities, then the bounded one if there is one.
	terms   []*expr.Program
	sources []*expr.Expr
	hashed  int
	buckets map[string]*ranges
	count   int32
	// othersCanFault is about the conjuncts that are not indexed.
	othersCanFault bool

	values []*row.Vector
	failed []bool
	key    []byte
}

// NewIndex indexes at least one condition.
func NewIndex(conditions []Condition) *Index {
	x := &Index{hashed: len(conditions[0].equal), buckets: map[string]*ranges{}, count: int32(len(conditions))}
	for _, e := range conditions[0].equal {
		x.addTerm(e.term)
	}
	bounded := mostVaried(conditions)
	if bounded != nil {
		x.addTerm(bounded)
	}
	byKey := map[string][]span{}
	for i, c := range conditions {
		s := span{member: int32(i)}
		x.othersCanFault = x.othersCanFault || c.restCanFault
		for _, b := range c.bounds {
			if expr.Equal(b.Term, bounded) {
				s.narrow(b)
			} else if b.Term.CanFault() {
				x.othersCanFault = true
			}
		}
		for _, key := range c.keys() {
			byKey[key] = append(byKey[key], s)
		}
	}
	for key, spans := range byKey {
		x.buckets[key] = newRanges(slices.DeleteFunc(spans, span.isEmpty))
	}
	return x
}

func (x *Index) addTerm(term *expr.Expr) {
	x.terms, x.sources = append(x.terms, expr.Compile(term)), append(x.sources, term)
}

// MarkColumns marks the columns that Match reads.
func (x *Index) MarkColumns(used []bool) {
	for _, term := range x.sources {
		term.MarkColumns(used)
	}
}

// mostVaried returns the bounded term whose constants tell the conditions apart best, or nil.
func mostVaried(conditions []Condition) (term *expr.Expr) {
	most := 0
	for i, b := range conditions[0].bounds {
		distinct := map[row.Value]bool{}
		for _, c := range conditions {
			distinct[c.bounds[i].Value] = true
		}
		if len(distinct) > most {
			term, most = b.Term, len(distinct)
		}
	}
	return term
}

// keys lists each combination of values that meets the equalities, once.
func (c Condition) keys() []string {
	keys := []string{""}
	for _, e := range c.equal {
		var longer []string
		for _, key := range keys {
			for _, v := range e.values {
				longer = append(longer, string(row.AppendKey([]byte(key), v)))
			}
		}
		keys = longer
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Match calls found, row by row, with at least each condition that is true of the row or faults on it.
func (x *Index) Match(b *row.Batch, found func(condition int32, i int)) {
	x.values, x.failed = x.values[:0], append(x.failed[:0], make([]bool, b.Len())...)
	for _, term := range x.terms {
		values, faults := term.Eval(b)
		x.values = append(x.values, values)
		for _, f := range faults {
			x.failed[f.Row] = true
		}
	}
	for i := range b.Len() {
		visit := func(condition int32) { found(condition, i) }
		switch {
		case !slices.ContainsFunc(x.values, func(v *row.Vector) bool { return v.IsNull(i) }):
			x.probe(i, visit)
		case x.failed[i] || x.othersCanFault: // Only a false conjunct hides another's fault.
			for condition := range x.count {
				visit(condition)
			}
		}
	}
}

func (x *Index) probe(i int, visit func(int32)) {
	x.key = x.key[:0]
	for _, v := range x.values[:x.hashed] {
		x.key = row.AppendKey(x.key, v.Value(i))
	}
	at := row.BoolValue(true) // Any value lies in a span with no ends.
	if len(x.values) > x.hashed {
		at = x.values[x.hashed].Value(i)
	}
	x.buckets[string(x.key)].stab(at, visit)
}
