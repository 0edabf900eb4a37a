package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// fanOut is a node with several readers. It is built once, with all its columns.
type fanOut struct {
	readers []Sink
	built   output
	step    *Step
}

func sharedNodes(root plan.Node) map[plan.Node]*fanOut {
	shared, read := map[plan.Node]*fanOut{}, map[plan.Node]bool{}
	plan.Walk(root, func(n plan.Node) {
		for _, input := range n.Inputs() {
			// A scan costs nothing to repeat, and each then loads only its own reader's columns.
			if _, isScan := input.(*plan.Scan); read[input] && !isScan {
				shared[input] = &fanOut{}
			}
			read[input] = true
		}
	})
	return shared
}

func (g *Graph) buildShared(node plan.Node, f *fanOut, out Sink) (_ output, err error) {
	if f.readers = append(f.readers, out); f.step != nil {
		g.step.Inputs = append(g.step.Inputs, f.step)
		return f.built, nil
	}
	f.built, err = g.buildStep(node, slices.Repeat([]bool{true}, len(node.Schema())), func(b *row.Batch) {
		for _, reader := range f.readers {
			reader(b)
		}
	})
	f.built.expire, f.step = nil, g.step.Inputs[len(g.step.Inputs)-1]
	return f.built, err
}
