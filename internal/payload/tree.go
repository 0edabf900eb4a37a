package payload

import (
	"bytes"
	"slices"
)

// node is a place in a document that some needed column reads or passes through.
// A walk over the document leaves in found what it met there.
type node struct {
	step
	found    value
	children []*node
	// loose holds the fields that match whatever the key's case. They have no children.
	loose []*node
	// order remembers the keys of the last JSON object met here.
	order []knownKey
	// underscored, if set, is the child that stands for every key that ends in "_".
	underscored *node
}

// descend returns the node at the end of steps, and adds it if need be.
func (n *node) descend(steps []step) *node {
	for _, s := range steps {
		n = findOrAdd(&n.children, s)
	}
	return n
}

// looseField returns the node for a key that equals name when case is ignored.
func (n *node) looseField(name string) *node {
	for _, l := range n.loose {
		if equalFold([]byte(name), l.key) {
			return l
		}
	}
	return findOrAdd(&n.loose, step{name, byKey})
}

func findOrAdd(nodes *[]*node, s step) *node {
	if i := slices.IndexFunc(*nodes, func(n *node) bool { return n.step == s }); i >= 0 {
		return (*nodes)[i]
	}
	n := &node{step: s}
	*nodes = append(*nodes, n)
	return n
}

// field returns the child that has exactly this key, and the field that has it in
// another case. Either may be nil.
func (n *node) field(key []byte) (exact, loose *node) {
	if n.underscored != nil && peek(key, len(key)-1) == '_' {
		return n.underscored, nil
	}
	for _, c := range n.children {
		if c.index == byKey && c.key == string(key) {
			exact = c
			break
		}
	}
	for _, l := range n.loose {
		if l.key != string(key) && equalFold(key, l.key) {
			return exact, l
		}
	}
	return exact, nil
}

// element returns the child for an index, or nil. n may be nil.
func (n *node) element(index int) *node {
	if n != nil {
		for _, c := range n.children {
			if c.index == index {
				return c
			}
		}
	}
	return nil
}

// forget clears what was found below n. A walk calls it on reaching n, so that of
// two equal keys the last one wins whole.
func (n *node) forget() {
	for _, c := range n.children {
		c.found.kind = missing
		if len(c.children) > 0 {
			c.forget()
		}
	}
	for _, l := range n.loose {
		l.found.kind = missing
	}
}

func equalFold(text []byte, word string) bool {
	return len(text) == len(word) && bytes.EqualFold(text, []byte(word))
}
