package predicate

import (
	"cmp"
	"slices"
	"sort"
	"strconv"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
)

// parts is a condition's conjuncts: the tests, and the rest.
type parts struct {
	tests []Test
	rest  []*expr.Expr
}

func partsOf(e *expr.Expr) (p parts) {
	for _, part := range Conjuncts(e) {
		if test, ok := AsTest(part); ok {
			p.tests = append(p.tests, test)
		} else {
			p.rest = append(p.rest, part)
		}
	}
	return p
}

// Classes gives the same text to conditions that can share a Ladder: those that differ only in
// the constants of equalities and of one threshold. A condition may be nil.
func Classes(conditions []*expr.Expr) []string {
	classes, all, alike := make([]string, len(conditions)), make([]parts, len(conditions)), map[string][]int{}
	for i, e := range conditions {
		all[i] = partsOf(e)
		for _, t := range all[i].tests {
			classes[i] += t.Term.String() + " " + t.Op + " ?;"
		}
		for _, part := range all[i].rest {
			classes[i] += part.String() + ";"
		}
		alike[classes[i]] = append(alike[classes[i]], i)
	}
	for _, members := range alike {
		free := freeThreshold(all, members)
		for _, i := range members {
			for at, t := range all[i].tests {
				if t.Op != "=" && at != free {
					classes[i] += strconv.Itoa(at) + expr.Const(t.Value).String() + ";"
				}
			}
		}
	}
	return classes
}

// freeThreshold returns the place of the threshold that varies most among some conditions, or -1.
func freeThreshold(all []parts, members []int) int {
	free, most := -1, 1
	for at, t := range all[members[0]].tests {
		if t.Op == "=" {
			continue
		}
		distinct := map[row.Value]bool{}
		for _, i := range members {
			distinct[all[i].tests[at].Value] = true
		}
		if len(distinct) > most {
			free, most = at, len(distinct)
		}
	}
	return free
}

// Ladder ranks conditions of one class by their equalities and then from the loosest threshold to
// the strictest. Those that a row meets are then neighbours, and are found without being listed.
type Ladder struct {
	// Order has the index of the condition at each rank.
	Order []int

	// rungs has, by rank, the tests that differ: hashed equalities, then at most one threshold.
	rungs   [][]Test
	hashed  int
	buckets map[string][2]int32
	// programs has the terms of those tests, then the conjuncts that all conditions share.
	programs []*expr.Program
	values   []*row.Vector
	key      []byte
}

// Verdict says what a ladder's conditions make of one row. Those outside the ranks from From up
// to To are false. Those inside are true if True is set, and otherwise NULL.
type Verdict struct {
	From, To int32
	True     bool
	// Mixed means that some inside may be false all the same: ask IsFalse.
	Mixed bool
}

// NewLadder ranks at least one condition.
func NewLadder(conditions []*expr.Expr) *Ladder {
	l, all := &Ladder{buckets: map[string][2]int32{}}, make([]parts, len(conditions))
	for i, e := range conditions {
		all[i], l.Order = partsOf(e), append(l.Order, i)
	}
	varying, shared := l.compile(all), all[0].rest
	for at, t := range all[0].tests {
		if !slices.Contains(varying, at) {
			shared = append(shared, &expr.Expr{Kind: expr.KindCall, Type: row.Bool, Func: t.Op, Args: []*expr.Expr{t.Term, expr.Const(t.Value)}})
		}
	}
	for _, e := range shared {
		l.programs = append(l.programs, expr.Compile(e))
	}
	rungs := make([][]Test, len(all))
	for i, p := range all {
		for _, at := range varying {
			rungs[i] = append(rungs[i], p.tests[at])
		}
	}
	order.Stable(l.Order, func(a, b int) int { return slices.CompareFunc(rungs[a], rungs[b], compareTests) })
	for rank, i := range l.Order {
		l.addRung(int32(rank), rungs[i])
	}
	return l
}

// compile prepares the terms of the tests that differ, and returns their places.
func (l *Ladder) compile(all []parts) (varying []int) {
	for at, t := range all[0].tests {
		if t.Op == "=" && slices.ContainsFunc(all, func(p parts) bool { return p.tests[at].Value != t.Value }) {
			varying = append(varying, at)
		}
	}
	l.hashed = len(varying)
	if free := freeThreshold(all, l.Order); free >= 0 {
		varying = append(varying, free)
	}
	for _, at := range varying {
		l.programs = append(l.programs, expr.Compile(all[0].tests[at].Term))
	}
	return varying
}

func compareTests(a, b Test) int {
	if a.Op[0] == '<' {
		return row.Compare(b.Value, a.Value)
	}
	return row.Compare(a.Value, b.Value)
}

func (l *Ladder) addRung(rank int32, tests []Test) {
	l.rungs, l.key = append(l.rungs, tests), l.key[:0]
	for _, t := range tests[:l.hashed] {
		l.key = row.AppendKey(l.key, t.Value)
	}
	bucket, found := l.buckets[string(l.key)]
	if !found {
		bucket[0] = rank
	}
	l.buckets[string(l.key)] = [2]int32{bucket[0], rank + 1}
}

// Eval prepares to judge the rows of b, and returns the cause of a fault if there is one.
func (l *Ladder) Eval(b *row.Batch) (fault string) {
	l.values = l.values[:0]
	for _, p := range l.programs {
		values, faults := p.Eval(b)
		if l.values = append(l.values, values); len(faults) > 0 {
			fault = cmp.Or(fault, faults[0].Cause)
		}
	}
	return fault
}

// Judge gives the verdict on row i of the last batch.
func (l *Ladder) Judge(i int) Verdict {
	terms, allKnown := len(l.rungs[0]), true
	for _, shared := range l.values[terms:] {
		if shared.IsNull(i) {
			allKnown = false
		} else if !shared.True(i) {
			return Verdict{}
		}
	}
	from, to, known := l.Bucket(i)
	if !known {
		return Verdict{From: from, To: to, Mixed: terms > 1}
	}
	if terms > l.hashed {
		v := l.values[l.hashed].Value(i)
		if v.IsNull() {
			return Verdict{From: from, To: to}
		}
		to = from + int32(sort.Search(int(to-from), func(n int) bool { return !l.rungs[int(from)+n][l.hashed].Holds(v) }))
	}
	return Verdict{From: from, To: to, True: allKnown}
}

// Bucket returns the ranks whose equalities row i meets, or all of them if a NULL leaves that unknown.
func (l *Ladder) Bucket(i int) (from, to int32, known bool) {
	if l.hashed == 0 {
		return 0, int32(len(l.rungs)), true
	}
	l.key = l.key[:0]
	for _, v := range l.values[:l.hashed] {
		if v.IsNull(i) {
			return 0, int32(len(l.rungs)), false
		}
		l.key = row.AppendKey(l.key, v.Value(i))
	}
	bucket := l.buckets[string(l.key)]
	return bucket[0], bucket[1], true
}

// Hashes reports whether the conditions differ in an equality. If not, Bucket needs no Eval.
func (l *Ladder) Hashes() bool { return l.hashed > 0 }

// MarkHashed marks the columns on which Bucket depends.
func (l *Ladder) MarkHashed(used []bool) {
	for _, t := range l.rungs[0][:l.hashed] {
		t.Term.MarkColumns(used)
	}
}

// IsFalse settles a rank inside a Mixed verdict on row i.
func (l *Ladder) IsFalse(rank int32, i int) bool {
	for at, t := range l.rungs[rank] {
		if v := l.values[at].Value(i); !v.IsNull() && !t.Holds(v) {
			return true
		}
	}
	return false
}
