package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/index"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
	"github.com/crocoedge/crocoedge/ivm/internal/ring"
)

// treeLeaf turns one input's rows into payloads.
type treeLeaf struct {
	*rewrite.Leaf
	tree     *viewTree
	up       climb
	programs []*expr.Program
	joinKeys []rewrite.Binding
	// keepsNulls is set on the left of a left join, where a row with a NULL key counts too.
	keepsNulls           bool
	endless, keepsValues bool
	appendOnly           bool
	expiry               *expiry
	limit                *leafLimit

	// held is set if the leaf has a min or max. Those form no ring, so each entry finds its own and
	// sends it up as a variable: the entry is taken back when first touched, and sent again at the flush.
	held       *payloadMap
	dirty      []int32
	picks, ids []int32
	weights    []int64
	picked     [1]row.Vector

	alike       index.Alike
	cols, bound []row.Vector
	// causes and failed are empty unless an expression failed in this batch.
	causes        []string
	failed        map[[2]int]bool // by expression and row
	payload, term []ring.Number
	factor, scale ring.Number
}

func (t *viewTree) buildLeaf(i int, up climb) error {
	n, input := &t.node.Leaves[i], t.node.Parts[i]
	l := &treeLeaf{
		Leaf: n, tree: t, up: up, keepsNulls: t.node.Outer && i == 0,
		cols: make([]row.Vector, len(n.Exprs)), payload: make([]ring.Number, len(n.Slots)), term: make([]ring.Number, len(n.Slots)),
	}
	reads := make([]bool, len(input.Schema()))
	for _, e := range n.Exprs {
		e.MarkColumns(reads)
		l.programs = append(l.programs, expr.Compile(e))
	}
	below, err := t.graph.build(input, reads, l.push)
	var plain, extremes []int
	for _, b := range n.Bindings {
		switch t.node.Variables[b.Variable].Role {
		case rewrite.Extreme:
			extremes = append(extremes, b.Variable)
		case rewrite.JoinKey:
			l.joinKeys = append(l.joinKeys, b)
			fallthrough
		default:
			plain = append(plain, b.Variable)
		}
	}
	if len(extremes) > 0 {
		l.held, l.keepsValues = t.newMap(plain, len(n.Slots)), !below.appendOnly
	}
	for i := 0; i < len(extremes) && err == nil; i++ {
		err = l.held.addExtreme(extremes[i], below.appendOnly)
	}
	t.leaves, l.endless, l.appendOnly = append(t.leaves, l), below.endless, below.appendOnly
	return err
}

func (l *treeLeaf) binds(variable int) bool { return l.exprOf(variable) >= 0 }

func (l *treeLeaf) exprOf(variable int) int {
	for _, b := range l.Bindings {
		if b.Variable == variable {
			return b.Expr
		}
	}
	return -1
}

func (l *treeLeaf) evaluate(b *row.Batch) {
	l.causes, l.failed = nil, nil
	for e, program := range l.programs {
		values, faults := program.Eval(b)
		if l.cols[e] = *values; len(faults) > 0 && l.causes == nil {
			l.causes, l.failed = make([]string, b.Len()), map[[2]int]bool{}
		}
		for _, f := range faults {
			if l.failed[[2]int{e, f.Row}] = true; l.causes[f.Row] == "" {
				l.causes[f.Row] = f.Cause
			}
		}
	}
}

func (l *treeLeaf) push(b *row.Batch) {
	l.evaluate(b)
	l.limit.prepare(b.Len())
	l.picks, l.ids, l.weights = l.picks[:0], l.ids[:0], l.weights[:0]
	for i, weight := range b.Weights {
		if !l.admits(i, weight) || !l.withinLimit(i, weight) {
			continue
		}
		if l.picks = append(l.picks, int32(i)); l.held != nil {
			l.hold(i, weight)
		}
	}
	if l.held == nil {
		l.sendNetted(b.Weights)
		return
	}
	for x := 0; len(l.picks) > 0 && x < len(l.held.extremes); x++ {
		values := &l.cols[l.exprOf(l.held.extremeOf[x])]
		l.picked[0].Truncate(0)
		l.picked[0].Type = values.Type
		l.picked[0].AppendPicked(values, l.picks)
		l.held.extremes[x].Add(l.ids, l.picked[:], l.weights)
	}
}

// sendNetted sums the picked rows that agree on every variable, so that they climb as one.
func (l *treeLeaf) sendNetted(weights []int64) {
	l.bound = l.bound[:0]
	for i := 0; i < len(l.Bindings) && len(l.picks) > 1; i++ {
		if b := l.Bindings[i]; l.tree.node.Variables[b.Variable].Role != rewrite.Failure {
			l.bound = append(l.bound, l.cols[b.Expr])
		} else if l.causes != nil {
			l.bound = append(l.bound, row.Vector{Type: row.Text, Texts: l.causes})
		}
	}
	l.alike.Chain(l.bound, l.picks)
	for _, first := range l.alike.Firsts {
		l.lift(l.payload, int(first), weights[first])
		for i := l.alike.Next[first]; i != index.None; i = l.alike.Next[i] {
			l.lift(l.term, int(i), weights[i])
			for s := range l.term {
				l.tree.calculator.Add(&l.payload[s], &l.term[s])
			}
		}
		if !ring.AllEmpty(l.payload) {
			l.setValues(int(first))
			l.up(l.payload)
		}
	}
}

func (l *treeLeaf) withinLimit(i int, weight int64) bool {
	if l.limit == nil || l.limit.known == nil {
		return true
	}
	l.setValues(i)
	return l.limit.admits(weight)
}

func (l *treeLeaf) admits(i int, weight int64) bool {
	for _, b := range l.joinKeys {
		if l.cols[b.Expr].IsNull(i) && !l.keepsNulls {
			return false
		}
	}
	for _, check := range l.Checks {
		if !l.cols[check].True(i) && !l.failed[[2]int{check, i}] {
			return false
		}
	}
	if e := l.expiry; e != nil && e.graph.cutoff != NoFloor && e.ended(l.cols[l.exprOf(e.column)].Value(i)) {
		e.graph.Late += max(weight, 0)
		return false
	}
	return true
}

func (l *treeLeaf) setValues(i int) {
	values := l.tree.values
	for _, b := range l.Bindings {
		switch v := b.Variable; {
		case l.tree.node.Variables[v].Role != rewrite.Failure:
			values[v] = keys.Append(values[v][:0], l.cols[b.Expr:b.Expr+1], i)
		case l.causes != nil && l.causes[i] != "":
			values[v] = row.AppendKey(values[v][:0], row.TextValue(l.causes[i]))
		default:
			values[v] = row.AppendKey(values[v][:0], row.Value{})
		}
	}
}

// lift makes the payload of row i.
func (l *treeLeaf) lift(payload []ring.Number, i int, weight int64) {
	for s := range l.Slots {
		slot, number := &l.Slots[s], &payload[s]
		if slices.ContainsFunc(slot.Present, func(e int) bool { return l.cols[e].IsNull(i) }) {
			number.SetInt(0)
			continue
		}
		number.SetInt(weight)
		for f, e := range slot.Factors {
			switch values := &l.cols[e]; {
			case values.Type != row.Float:
				l.factor.SetInt(values.Ints[i])
			case f > 0:
				l.factor.SetFloat(values.Floats[i], 1)
			default:
				number.SetFloat(values.Floats[i], weight)
				continue
			}
			l.tree.calculator.Multiply(number, number, &l.factor)
		}
	}
}

func (l *treeLeaf) hold(i int, weight int64) {
	l.setValues(i)
	id, added := l.held.entry()
	if !l.held.touched[id] {
		if l.held.touched[id], l.dirty = true, append(l.dirty, id); !added {
			l.send(id, -1)
		}
	}
	l.lift(l.payload, i, weight)
	l.held.payloads.Add(&l.tree.calculator, id, l.payload)
	l.ids, l.weights = append(l.ids, id), append(l.weights, weight)
}

func (l *treeLeaf) send(id int32, sign int64) {
	t := l.tree
	l.held.recall(id, 0, 0)
	for x, v := range l.held.extremeOf {
		extreme, _ := l.held.extremes[x].Result(id)
		t.values[v] = row.AppendKey(t.values[v][:0], extreme)
	}
	l.scale.SetInt(sign)
	for s, held := 0, l.held.payloads.At(id); s < len(held); s++ {
		t.calculator.Multiply(&l.payload[s], &held[s], &l.scale)
	}
	l.up(l.payload)
}

func (l *treeLeaf) flush() {
	for _, id := range l.dirty {
		l.tree.graph.work(1)
		if l.held.touched[id] = false; l.held.payloads.Empty(id) {
			l.held.drop(id)
		} else {
			l.send(id, 1)
		}
	}
	l.dirty = reuse(l.dirty)
}

func (l *treeLeaf) padding(schema row.Schema) *treePadding {
	nulls := row.NewBatch(schema)
	nulls.AppendRow(make([]row.Value, len(schema)), 1)
	l.evaluate(nulls)
	l.setValues(0)
	p := &treePadding{added: make([]ring.Number, len(l.Slots)), removed: make([]ring.Number, len(l.Slots))}
	for _, value := range l.tree.values {
		p.values = append(p.values, slices.Clone(value))
	}
	l.lift(p.added, 0, 1)
	l.lift(p.removed, 0, -1)
	return p
}
