// Package ranked keeps weighted rows in order, and finds them by key or by position
// in logarithmic time. A row of weight w takes w positions, so positions mean
// something only in a tree that has no negative weight.
package ranked

import (
	"iter"
	"slices"

	"github.com/crocoedge/crocoedge/internal/order"
)

const fanOut = 32

// Item is an entry of a Tree. A pointer to it is valid until the tree next changes.
type Item[V any] struct {
	Key    string
	Weight int64
	Value  V
	head   head
}

// Tree is a B+ tree that counts the weight under each branch. The zero Tree is empty.
type Tree[V any] struct {
	root     node[V]
	total    int64
	keyBytes int64
	items    int
}

// node has items or branches, never both.
type node[V any] struct {
	items    []Item[V]
	branches []branch[V]
}

type branch[V any] struct {
	// least is above every key of the branches before, and not above any of this one. The first's is not read.
	least  string
	head   head
	weight int64
	node   *node[V]
}

// Len returns the sum of the weights.
func (t *Tree[V]) Len() int64 { return t.total }

// Bytes estimates the memory in use, given the size of an Item.
func (t *Tree[V]) Bytes(itemBytes int64) int64 { return t.keyBytes + int64(t.items)*(itemBytes*3/2+8) }

// Add adds weight to a key's. A new key gets the value; one whose weight reaches 0 is removed.
func (t *Tree[V]) Add(key string, weight int64, value V) {
	if weight == 0 {
		return
	}
	change := t.root.add(Item[V]{key, weight, value, headOf(key)})
	t.total, t.items, t.keyBytes = t.total+weight, t.items+change, t.keyBytes+int64(change*len(key))
	if t.root.size() > fanOut {
		old := t.root
		t.root = node[V]{branches: []branch[V]{{weight: t.total, node: &old}}}
		t.root.split(0)
	}
	for len(t.root.branches) == 1 {
		t.root = *t.root.branches[0].node
	}
}

func (n *node[V]) size() int { return len(n.items) + len(n.branches) }

// add returns the change in the number of items.
func (n *node[V]) add(item Item[V]) int {
	if len(n.branches) > 0 {
		i := n.branchOf(probe{item.Key, item.head, true})
		b := &n.branches[i]
		b.weight += item.Weight
		change := b.node.add(item)
		if b.node.size() < fanOut/4 && len(n.branches) > 1 {
			i = max(i-1, 0)
			n.merge(i)
		}
		if n.branches[i].node.size() > fanOut {
			n.split(i)
		}
		return change
	}
	i := n.itemsBefore(probe{item.Key, item.head, false})
	if i == len(n.items) || n.items[i].Key != item.Key {
		n.items = order.Insert(n.items, i, item)
		return 1
	}
	if n.items[i].Weight += item.Weight; n.items[i].Weight != 0 {
		return 0
	}
	n.items = slices.Delete(n.items, i, i+1)
	return -1
}

// split cuts branch i in two.
func (n *node[V]) split(i int) {
	left := n.branches[i].node
	right, half := branch[V]{node: &node[V]{}}, left.size()/2
	if len(left.items) > 0 {
		left.items, right.node.items = slices.Clone(left.items[:half]), slices.Clone(left.items[half:])
		right.least, right.head = right.node.items[0].Key, right.node.items[0].head
	} else {
		left.branches, right.node.branches = slices.Clone(left.branches[:half]), slices.Clone(left.branches[half:])
		right.least, right.head = right.node.branches[0].least, right.node.branches[0].head
	}
	right.weight = right.node.weightBefore(right.node.size())
	n.branches[i].weight -= right.weight
	n.branches = order.Insert(n.branches, i+1, right)
}

// merge joins branches i and i+1.
func (n *node[V]) merge(i int) {
	left, right := &n.branches[i], n.branches[i+1]
	if len(right.node.branches) > 0 {
		right.node.branches[0].least, right.node.branches[0].head = right.least, right.head
	}
	left.node.items = append(left.node.items, right.node.items...)
	left.node.branches = append(left.node.branches, right.node.branches...)
	left.weight += right.weight
	n.branches = slices.Delete(n.branches, i+1, i+2)
}

func (n *node[V]) weightBefore(i int) (weight int64) {
	if len(n.branches) > 0 {
		for j := range i {
			weight += n.branches[j].weight
		}
		return weight
	}
	for j := range i {
		weight += n.items[j].Weight
	}
	return weight
}

// branchOf returns the last branch that may hold a key before bound.
func (n *node[V]) branchOf(bound probe) int {
	low, high := 1, len(n.branches)
	for low < high {
		if middle := (low + high) / 2; bound.after(n.branches[middle].least, n.branches[middle].head) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low - 1
}

func (n *node[V]) itemsBefore(bound probe) int {
	low, high := 0, len(n.items)
	for low < high {
		if middle := (low + high) / 2; bound.after(n.items[middle].Key, n.items[middle].head) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// Find returns a key's item, or nil. Here and in Add, no key may be a prefix of another.
func (t *Tree[V]) Find(key string) *Item[V] {
	n, start := &t.root, headOf(key)
	for len(n.branches) > 0 {
		n = n.branches[n.branchOf(probe{key, start, true})].node
	}
	if i := n.itemsBefore(probe{key, start, false}); i < len(n.items) && n.items[i].Key == key {
		return &n.items[i]
	}
	return nil
}

// Start returns the position of the first key that is not less than prefix.
func (t *Tree[V]) Start(prefix string) int64 { return t.rank(probe{prefix, headOf(prefix), false}) }

// End returns the position after the last key that is less than prefix or starts with it.
func (t *Tree[V]) End(prefix string) int64 { return t.rank(probe{prefix, headOf(prefix), true}) }

func (t *Tree[V]) rank(bound probe) (position int64) {
	n := &t.root
	for len(n.branches) > 0 {
		i := n.branchOf(bound)
		position, n = position+n.weightBefore(i), n.branches[i].node
	}
	return position + n.weightBefore(n.itemsBefore(bound))
}

// At returns the item at a position below Len, and which of its copies is there.
func (t *Tree[V]) At(position int64) (item *Item[V], nth int64) {
	n := &t.root
	for len(n.branches) > 0 {
		i := 0
		for ; position >= n.branches[i].weight; i++ {
			position -= n.branches[i].weight
		}
		n = n.branches[i].node
	}
	i := 0
	for ; position >= n.items[i].Weight; i++ {
		position -= n.items[i].Weight
	}
	return &n.items[i], position
}

// Cut removes the positions from start up to end.
func (t *Tree[V]) Cut(start, end int64) {
	for start < end {
		item, nth := t.At(start)
		copies := min(item.Weight-nth, end-start)
		t.Add(item.Key, -copies, item.Value)
		end -= copies
	}
}

// All yields the items in order. The tree must not change meanwhile.
func (t *Tree[V]) All() iter.Seq[*Item[V]] {
	return func(yield func(*Item[V]) bool) { t.root.each(yield) }
}

func (n *node[V]) each(yield func(*Item[V]) bool) bool {
	for i := range n.branches {
		if !n.branches[i].node.each(yield) {
			return false
		}
	}
	for i := range n.items {
		if !yield(&n.items[i]) {
			return false
		}
	}
	return true
}

// Clear empties the tree. A small one keeps its memory.
func (t *Tree[V]) Clear() {
	clear(t.root.items)
	*t = Tree[V]{root: node[V]{items: t.root.items[:0]}}
}
