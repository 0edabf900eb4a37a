package operator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
	"github.com/crocoedge/crocoedge/ivm/internal/ring"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// viewTree maintains an aggregate over a join by higher-order deltas. A changed row
// becomes a payload, which climbs to the root and is multiplied by its siblings on the way.
type viewTree struct {
	graph    *Graph
	node     *rewrite.ViewTree
	leaves   []*treeLeaf
	branches []*treeBranch
	root     *treeRoot
	maps     []*payloadMap
	// values holds the encoded value of each variable for the payload that is climbing.
	values     [][]byte
	calculator ring.Calculator
	limit      *leafLimit
}

// climb takes a change of one node's payload, for the current values of its variables.
type climb func(change []ring.Number)

func (g *Graph) buildViewTree(n *rewrite.ViewTree, out Sink) (output, error) {
	t := &viewTree{graph: g, node: n, values: make([][]byte, len(n.Variables))}
	var err error
	if t.root, err = t.newRoot(out); err != nil {
		return output{}, err
	}
	parents, widths := make([]climb, len(n.Leaves)+len(n.Branches)), []int{}
	for _, leaf := range n.Leaves {
		widths = append(widths, len(leaf.Slots))
	}
	for i := range n.Branches {
		widths = append(widths, len(n.Branches[i].Products))
		b := t.newBranch(&n.Branches[i], widths)
		for side, child := range n.Branches[i].Children {
			parents[child] = func(change []ring.Number) { b.change(side, change) }
		}
		t.branches = append(t.branches, b)
	}
	parents[len(parents)-1] = t.root.change
	for i, b := range t.branches {
		b.up = parents[len(n.Leaves)+i]
	}
	for i := range n.Leaves {
		if err := t.buildLeaf(i, parents[i]); err != nil {
			return output{}, err
		}
	}
	if n.Outer {
		t.branches[0].padding = t.leaves[1].padding(n.Parts[1].Schema())
	}
	t.limitKeys()
	g.stateful = append(g.stateful, t)
	step := t.explain()
	return output{
		appendOnly: g.mode == Once, replay: t.root.replay, endless: t.growsWith(rewrite.GroupKey, -1),
		expire: func(column int) bool { return t.retain(column, step) },
	}, nil
}

func (t *viewTree) explain() *Step {
	n, step := t.node, t.graph.step
	step.Title, step.State = "view tree:", "partial aggregates by join key, and an entry a group"
	for _, call := range n.Summary.Calls {
		step.Title += " " + call.Func + "(" + spell(n.Joined, call.Args...) + ")"
	}
	if n.Keys() > 0 {
		step.Title += " by " + spell(n.Joined, n.Summary.Keys...)
	}
	step.Title += map[bool]string{false: " over a join", true: " over a left join"}[n.Outer] + t.spellJoinKeys()
	if slices.ContainsFunc(n.Variables, func(v rewrite.Variable) bool { return v.Role == rewrite.Extreme }) {
		step.Cost = Logarithmic
	}
	for _, b := range n.Branches {
		if slices.ContainsFunc(slices.Concat(b.Rest[:]...), func(v int) bool { return n.Variables[v].Role <= rewrite.JoinKey }) {
			step.Cost = PerKey
		}
	}
	t.explainGrowth(step, -1)
	return step
}

func (t *viewTree) spellJoinKeys() string {
	terms := make([][]string, len(t.node.Variables))
	for i, leaf := range t.leaves {
		for _, b := range leaf.joinKeys {
			terms[b.Variable] = append(terms[b.Variable], spell(t.node.Parts[i].Schema(), leaf.Exprs[b.Expr]))
		}
	}
	var text string
	for _, equal := range terms {
		if len(equal) > 0 {
			text += fmt.Sprint(", ", strings.Join(equal, " = "))
		}
	}
	return strings.Replace(text, ",", " on", 1)
}

func (t *viewTree) explainGrowth(step *Step, retained int) {
	switch step.Grows = ""; {
	case t.growsWith(rewrite.GroupKey, retained):
		step.Grows = "it gains groups as time passes; give the view a retention"
	case t.growsWith(rewrite.JoinKey, retained):
		step.Grows = "a join on time keeps an entry for each time; give the streams a lateness, or a rolling WHERE"
	case slices.ContainsFunc(t.leaves, func(l *treeLeaf) bool { return l.keepsValues && l.endless && !l.binds(retained) }):
		step.Grows = "min and max keep every value of an input that can change; give it a rolling WHERE"
	}
}

// growsWith reports that an endless input has a time among its variables of some role, and no retention.
func (t *viewTree) growsWith(role rewrite.Role, retained int) bool {
	return slices.ContainsFunc(t.leaves, func(l *treeLeaf) bool {
		return l.endless && !l.binds(retained) && slices.ContainsFunc(l.Bindings, func(b rewrite.Binding) bool {
			v := t.node.Variables[b.Variable]
			return v.Role == role && (v.Type == row.Timestamp || v.Type == row.Date)
		})
	})
}

// retain applies a retention to a group key. Dropping entries from the right of a left join would unmatch rows.
func (t *viewTree) retain(column int, step *Step) bool {
	if column >= t.node.Keys() || t.node.Outer && t.leaves[1].binds(column) {
		return false
	}
	var e *expiry
	e = t.graph.newExpiry(nil, column, func() { t.expire(e) })
	for _, leaf := range t.leaves {
		if leaf.binds(column) {
			leaf.expiry = e
		}
	}
	step.State += ", until their retention ends"
	t.explainGrowth(step, column)
	return true
}

func (t *viewTree) expire(e *expiry) {
	t.recallMaps()
	if t.limit != nil {
		t.limit.known = nil
	}
	for _, m := range t.maps {
		if !slices.Contains(m.variables, e.column) {
			continue
		}
		for _, id := range m.table.Sorted() {
			if m.recall(id, 0, 0); e.ended(t.value(e.column)) {
				if m == t.root.payloadMap {
					t.root.forget(id)
				}
				m.drop(id)
			}
		}
	}
}

func (t *viewTree) value(variable int) row.Value {
	v, _, _ := keys.DecodeValue(string(t.values[variable]), t.node.Variables[variable].Type)
	return v
}

func (t *viewTree) appendValues(key []byte, variables []int) []byte {
	for _, v := range variables {
		key = append(key, t.values[v]...)
	}
	return key
}

func (t *viewTree) flush(int64) {
	for _, leaf := range t.leaves {
		leaf.flush()
	}
	t.putBack()
	t.root.flush()
}

func (t *viewTree) bytes() (total int64) {
	for _, m := range t.maps {
		total += m.bytes()
	}
	return total
}

func (t *viewTree) save(to *saved.Writer) {
	for _, m := range t.maps {
		m.saveAnywhere(to)
	}
}

func (t *viewTree) load(from *saved.Reader) {
	// The one row of an aggregate without keys was sent before the state was saved.
	for _, d := range t.root.dirty {
		t.root.drop(d.id)
	}
	t.root.dirty = nil
	for _, m := range t.maps {
		m.load(from)
	}
}
