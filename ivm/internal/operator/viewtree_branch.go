package operator

import (
	"bytes"
	"slices"

	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
	"github.com/crocoedge/crocoedge/ivm/internal/ring"
)

// treeBranch stores the maps of its two children, and sends up ΔV = ΔL × R + L × ΔR.
type treeBranch struct {
	*rewrite.Branch
	tree    *viewTree
	sides   [2]*payloadMap
	up      climb
	product []ring.Number
	on      []byte
	// padding is set for a left join.
	padding *treePadding
}

// treePadding is what the right of a left join makes of a row of NULLs.
type treePadding struct {
	values         [][]byte // by variable
	added, removed []ring.Number
}

func (t *viewTree) newBranch(n *rewrite.Branch, widths []int) *treeBranch {
	b := &treeBranch{Branch: n, tree: t, product: make([]ring.Number, len(n.Products))}
	for side, child := range n.Children {
		b.sides[side] = t.newMap(slices.Concat(n.On, n.Rest[side]), widths[child])
		if m := b.sides[side]; len(n.Rest[side]) > 0 {
			m.indexed = len(n.On)
			m.index = newChainIndex(func(id int32, on []byte) bool { return bytes.HasPrefix(m.table.Key(id), on) })
		}
	}
	return b
}

func (b *treeBranch) change(side int, change []ring.Number) {
	own := b.sides[side]
	b.on = b.tree.appendValues(b.on[:0], b.On)
	pads := b.padding != nil && side == 1
	if b.sides[1-side].fetch(b.on); pads {
		own.fetch(b.on)
	}
	wasMatched := pads && own.first(b.on) != endOfChain
	if !own.away() || own.resting.take(b.on, change) {
		own.add(change)
	}
	if !b.meet(side, change) && b.padding != nil && side == 0 {
		b.pad()
		b.multiply(0, change, b.padding.added)
	}
	if pads && wasMatched != (own.first(b.on) != endOfChain) {
		if b.pad(); wasMatched {
			b.meet(1, b.padding.added)
		} else {
			b.meet(1, b.padding.removed)
		}
	}
}

// meet multiplies a change by each matching entry of the other side, and reports whether there was one.
func (b *treeBranch) meet(side int, change []ring.Number) (matched bool) {
	other := b.sides[1-side]
	for id := other.first(b.on); id != endOfChain; id = other.next(id) {
		if other.index != nil {
			other.recall(id, len(b.On), len(b.on))
			b.tree.graph.work(1)
		}
		b.multiply(side, change, other.payloads.At(id))
		matched = true
	}
	return matched
}

func (b *treeBranch) multiply(side int, own, other []ring.Number) {
	for slot, pair := range b.Products {
		b.tree.calculator.Multiply(&b.product[slot], &own[pair[side]], &other[pair[1-side]])
	}
	b.up(b.product)
}

func (b *treeBranch) pad() {
	for _, v := range b.Rest[1] {
		b.tree.values[v] = append(b.tree.values[v][:0], b.padding.values[v]...)
	}
}
