package rewrite

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Past these sizes an aggregate is left above plain joins.
const (
	treeLeavesMax = 16
	productsMax   = 32
)

// treeBuilder factors an aggregate over a region.
type treeBuilder struct {
	*region
	tree *ViewTree
	// sums gives each of the root's slots as the product of one slot of each leaf.
	sums [][]int
}

// viewTree returns an aggregate, with some predicates on its input, as a tree; or nil if it has no such form.
func (r *rewriter) viewTree(original *plan.Aggregate, below []predicate) plan.Node {
	n, below := r.withoutProjections(original, below)
	b := &treeBuilder{region: &region{rewriter: r}, tree: &ViewTree{Columns: n.Columns}}
	outputs := b.takeApart(r.withoutSemiJoins(n.Input), below)
	if len(n.Calls) == 0 || len(b.leaves) < 2 || len(b.leaves) > treeLeavesMax || b.timed {
		return nil
	}
	n = mapExprs(n, func(e *expr.Expr) *expr.Expr { return renumber(e, outputs) })
	b.tree.Summary, b.tree.Joined, b.tree.Leaves = n, b.columns, make([]Leaf, len(b.leaves))
	b.slot(nil, nil)
	if !b.bindKeys(n.Keys) || !b.bindChecks() || slices.ContainsFunc(n.Calls, func(c plan.Call) bool { return !b.addCall(c) }) {
		return nil
	}
	for i, leaf := range b.tree.Leaves {
		if slices.ContainsFunc(leaf.Exprs, (*expr.Expr).CanFault) {
			if b.tree.Outer && i == 1 {
				return nil
			}
			b.tree.Leaves[i].Bindings = append(leaf.Bindings, Binding{Variable: b.variable(Variable{Role: Failure, Type: row.Text})})
		}
	}
	for i := range b.leaves {
		b.tree.Parts = append(b.tree.Parts, b.rewriteLeaf(i))
	}
	b.growBranches()
	return b.tree
}

// withoutProjections folds the projections under an aggregate into it, as far as none can fail.
func (r *rewriter) withoutProjections(n *plan.Aggregate, below []predicate) (*plan.Aggregate, []predicate) {
	p, ok := n.Input.(*plan.Project)
	if !ok || r.sealed(p) || slices.ContainsFunc(p.Exprs, (*expr.Expr).CanFault) {
		return n, below
	}
	move := func(e *expr.Expr) *expr.Expr {
		moved, small := inline(e, p.Exprs)
		ok = ok && small
		return moved
	}
	folded, moved := mapExprs(n, move), slices.Clone(below)
	for i := range moved {
		moved[i].test = move(moved[i].test)
	}
	if folded.Input = p.Input; !ok {
		return n, below
	}
	return r.withoutProjections(folded, moved)
}

func mapExprs(n *plan.Aggregate, change func(*expr.Expr) *expr.Expr) *plan.Aggregate {
	each := func(exprs []*expr.Expr) (list []*expr.Expr) {
		for _, e := range exprs {
			list = append(list, change(e))
		}
		return list
	}
	c := *n
	c.Keys, c.Calls = each(n.Keys), slices.Clone(n.Calls)
	for i, call := range c.Calls {
		if c.Calls[i].Args = each(call.Args); call.Filter != nil {
			c.Calls[i].Filter = change(call.Filter)
		}
	}
	return &c
}

// takeApart fills the region with inner joins or, failing that, with one left join.
func (b *treeBuilder) takeApart(input plan.Node, below []predicate) []int {
	outputs := b.add(input, rejected(len(input.Schema()), below))
	b.adopt(below, outputs, 0)
	b.classify()
	join, ok := b.leaves[0].node.(*plan.Join)
	if len(b.leaves) > 1 || !ok || join.Kind != plan.LeftJoin || join.AsOf != nil || b.sealed(join) {
		return outputs
	}
	sides := b.sidesOf(join)
	for _, l := range sides.links {
		switch {
		case l.safe() && slices.Equal(l.reads, []int{1}):
			sides.filter(1, l.predicate)
		case l.safe() && len(l.reads) == 2 && sides.isKey(l.test):
			x, y := l.test.Args[0], l.test.Args[1]
			sides.keys = append(sides.keys, []term{{sides.leavesOf(x)[0], x}, {sides.leavesOf(y)[0], y}})
		default:
			return outputs
		}
	}
	for _, p := range b.leaves[0].filters {
		if !p.safe() || !readsWithin(p.test, 0, sides.leaves[1].offset) {
			return outputs
		}
		sides.filter(0, p)
	}
	sides.links, b.region, b.tree.Outer = nil, sides, true
	return outputs
}

// home returns the one leaf that e reads. A constant belongs to the first.
func (b *treeBuilder) home(e *expr.Expr) (leaf int, ok bool) {
	leaves := b.leavesOf(e)
	return append(leaves, 0)[0], len(leaves) < 2
}

// place returns where a leaf computes e.
func (b *treeBuilder) place(leaf int, e *expr.Expr) int {
	return intern(&b.tree.Leaves[leaf].Exprs, b.local(leaf, e), expr.Equal)
}

func (b *treeBuilder) variable(v Variable) int {
	b.tree.Variables = append(b.tree.Variables, v)
	return len(b.tree.Variables) - 1
}

func (b *treeBuilder) bind(variable int, e *expr.Expr) bool {
	leaf, ok := b.home(e)
	if ok {
		binding := Binding{variable, b.place(leaf, e)}
		b.tree.Leaves[leaf].Bindings = append(b.tree.Leaves[leaf].Bindings, binding)
	}
	return ok
}

func (b *treeBuilder) bindKeys(groupKeys []*expr.Expr) bool {
	for _, e := range groupKeys {
		if !b.bind(b.variable(Variable{Role: GroupKey, Type: e.Type}), e) {
			return false
		}
	}
	for _, key := range b.keys {
		v := b.variable(Variable{Role: JoinKey, Type: key[0].expr.Type})
		for _, t := range key {
			b.bind(v, t.expr)
		}
	}
	return true
}

func (b *treeBuilder) bindChecks() bool {
	for _, l := range b.links {
		if len(l.reads) > 1 || l.window != nil {
			return false
		}
		check := b.place(l.reads[0], l.test)
		b.tree.Leaves[l.reads[0]].Checks = append(b.tree.Leaves[l.reads[0]].Checks, check)
	}
	return true
}

func (b *treeBuilder) addCall(call plan.Call) bool {
	if call.Distinct || len(call.Args) > 1 {
		return false
	}
	result, ok := Result{Func: call.Func}, false
	switch call.Func {
	case "min", "max":
		result.Variable = b.variable(Variable{Role: Extreme, Type: call.Type, Func: call.Func})
		ok = b.bind(result.Variable, when(call.Filter, call.Args[0]))
	case "count":
		ok = b.addSums(call, &result)
	case "sum", "avg":
		ok = call.Args[0].Type.Numeric() && b.addSums(call, &result)
	}
	b.tree.Results = append(b.tree.Results, result)
	return ok
}

// when is e where a condition, which may be nil, holds, and otherwise NULL.
func when(condition, e *expr.Expr) *expr.Expr {
	if condition == nil {
		return e
	}
	return &expr.Expr{Kind: expr.KindCase, Type: e.Type, Args: []*expr.Expr{condition, e, null(e.Type)}}
}

func (b *treeBuilder) addSums(call plan.Call, result *Result) bool {
	var products [][]*expr.Expr
	if len(call.Args) > 0 {
		if products = b.expand(call.Args[0]); products == nil {
			return false
		}
	}
	var present []*expr.Expr
	for _, condition := range Conjuncts(call.Filter) {
		present = append(present, when(condition, expr.Const(row.BoolValue(true))))
	}
	if call.Filter.CanFault() && len(present) > 1 {
		return false
	}
	for _, factors := range products {
		for i, e := range factors {
			if e.CanFault() {
				factors[i] = when(call.Filter, e)
			}
		}
		present = append(present, factors...) // a NULL anywhere makes the whole argument NULL
	}
	if slices.ContainsFunc(present, func(e *expr.Expr) bool { return len(b.leavesOf(e)) > 1 }) {
		return false
	}
	result.Count = b.slot(present, nil)
	for _, factors := range products {
		if call.Func != "count" {
			result.Terms = append(result.Terms, b.slot(present, factors))
		}
	}
	return true
}

// expand writes e as a sum of products of expressions that each read one leaf, or returns nil.
func (b *treeBuilder) expand(e *expr.Expr) [][]*expr.Expr {
	if _, ok := b.home(e); ok {
		return [][]*expr.Expr{{e}}
	}
	if !e.Type.Numeric() || e.Try || e.Kind != expr.KindCast && !isCall(e, "+", "-", "*", "neg") {
		return nil
	}
	var args [2][][]*expr.Expr
	for i, arg := range e.Args {
		if args[i] = b.expand(arg); args[i] == nil || !arg.Type.Numeric() {
			return nil
		}
	}
	minusOne, _ := expr.Cast(expr.Const(row.IntValue(-1)), e.Type, false)
	var products [][]*expr.Expr
	switch {
	case e.Kind == expr.KindCast && e.Type == row.Float && len(args[0]) == 1:
		products = args[0]
		for i, factor := range products[0] {
			products[0][i], _ = expr.Cast(factor, row.Float, false)
		}
	case e.Func == "+":
		products = slices.Concat(args[0], args[1])
	case e.Func == "-":
		products = slices.Concat(args[0], multiply(args[1], [][]*expr.Expr{{minusOne}}))
	case e.Func == "neg":
		products = multiply(args[0], [][]*expr.Expr{{minusOne}})
	// DOUBLEs do not distribute: (2 - 1) × ∞ is not ∞ - ∞.
	case e.Func == "*" && (e.Type == row.Int || len(args[0])*len(args[1]) == 1 || isScale(e.Args[0]) || isScale(e.Args[1])):
		products = multiply(args[0], args[1])
	}
	if len(products) > productsMax {
		return nil
	}
	return products
}

// isScale recognises a constant that is finite and not zero.
func isScale(e *expr.Expr) bool {
	x := e.Value.Float()
	return e.Kind == expr.KindConst && !e.Value.IsNull() && x != 0 && x*0 == 0
}

func multiply(xs, ys [][]*expr.Expr) (products [][]*expr.Expr) {
	for _, x := range xs {
		for _, y := range ys {
			products = append(products, slices.Concat(x, y))
		}
	}
	return products
}

// slot returns the root's slot for the sum of a product, over the rows where nothing in present is NULL.
func (b *treeBuilder) slot(present, factors []*expr.Expr) int {
	slots := make([]Slot, len(b.leaves))
	for _, e := range present {
		if leaf, _ := b.home(e); e.Kind != expr.KindConst || e.Value.IsNull() {
			intern(&slots[leaf].Present, b.place(leaf, e), same)
		}
	}
	for _, e := range factors {
		leaf, _ := b.home(e)
		slots[leaf].Factors = append(slots[leaf].Factors, b.place(leaf, e))
	}
	sum := make([]int, len(slots))
	for leaf, slot := range slots {
		sum[leaf] = intern(&b.tree.Leaves[leaf].Slots, slot, func(x, y Slot) bool {
			return slices.Equal(x.Present, y.Present) && slices.Equal(x.Factors, y.Factors)
		})
	}
	return intern(&b.sums, sum, slices.Equal)
}

func same[T comparable](a, b T) bool { return a == b }
