package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
)

// leafLimit is the limit on the join and group keys of a stream that is joined only with tables.
type leafLimit struct {
	keyLimit
	tree      *viewTree
	variables []int
	// entries is the first map that the leaf's rows reach. It has all those variables.
	entries *payloadMap
}

// limitKeys leaves a join of streams alone: its keys, such as order numbers, are not expected to be few.
func (t *viewTree) limitKeys() {
	endless := func(l *treeLeaf) bool { return l.endless }
	i := slices.IndexFunc(t.leaves, endless)
	if i < 0 || t.graph.mode == Once || !t.leaves[i].appendOnly || slices.ContainsFunc(t.leaves[i+1:], endless) {
		return
	}
	l := &leafLimit{keyLimit: keyLimit{graph: t.graph}, tree: t, entries: t.leaves[i].held}
	for _, b := range t.branches {
		if side := slices.Index(b.Children[:], i); side >= 0 && l.entries == nil {
			l.entries = b.sides[side]
		}
	}
	if l.entries == nil {
		return
	}
	for _, v := range l.entries.variables {
		if n := t.node.Variables[v]; n.Role <= rewrite.JoinKey && n.Type != row.Timestamp && n.Type != row.Date {
			l.variables = append(l.variables, v)
		}
	}
	t.limit, t.leaves[i].limit = l, l
}

// prepare lists the keys once count more entries could pass the limit. It overwrites the tree's values.
func (l *leafLimit) prepare(count int) {
	if l == nil || l.known != nil || l.graph.KeyLimit == 0 || l.room(l.entries.table) >= count {
		return
	}
	l.known = keys.NewTable()
	for _, id := range l.entries.table.Sorted() {
		l.entries.recall(id, 0, 0)
		l.key = l.tree.appendValues(l.key[:0], l.variables)
		l.known.Add(l.key)
	}
}

// admits judges the row whose values the tree holds, once the keys are listed.
func (l *leafLimit) admits(weight int64) bool {
	l.key = l.tree.appendValues(l.key[:0], l.variables)
	return l.take(l.key, weight)
}

// nearlyFull is true if a batch of new keys may not fit.
func (l *leafLimit) nearlyFull() bool {
	if l == nil || l.graph.KeyLimit == 0 {
		return false
	}
	if l.known == nil {
		return l.room(l.entries.table) < row.BatchRows
	}
	return l.room(l.known) < row.BatchRows
}
