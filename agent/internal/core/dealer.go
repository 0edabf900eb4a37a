package core

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

// leastRouted is how many members of a family must fold together for its index to beat their own filters.
const leastRouted = 8

// dealer gives a source's rows to the members of a party.
type dealer struct {
	source *source
	needs  []bool
	// direct get every row, and routed what the index of their family deals them.
	direct   []*folding
	routed   map[*view]*folding
	families []*family
}

func newDealer(s *source, members []*folding) *dealer {
	d := &dealer{source: s, needs: make([]bool, len(s.def.Columns))}
	for _, f := range members {
		d.need(f.view.inputOf(s).needs)
	}
	if len(members) >= leastRouted && len(s.families) > 0 {
		d.route(members)
	}
	return d
}

func (d *dealer) need(columns []bool) {
	for column, needed := range columns {
		d.needs[column] = d.needs[column] || needed
	}
}

// route takes the indexes that are worth it. One has scratch memory, so it serves one party at a time.
func (d *dealer) route(members []*folding) {
	byFamily := map[*family][]*folding{}
	for _, f := range members {
		byFamily[f.view.family] = append(byFamily[f.view.family], f)
	}
	d.routed = map[*view]*folding{}
	for _, family := range d.source.families {
		if len(byFamily[family]) < leastRouted || family.reading {
			continue
		}
		family.reading, d.families = true, append(d.families, family)
		d.need(family.folding.Needs())
		for _, f := range byFamily[family] {
			d.routed[f.view] = f
		}
	}
}

func (d *dealer) release() {
	for _, family := range d.families {
		family.reading = false
	}
}

func (d *dealer) admit(f *folding) {
	if d.routed[f.view] == nil {
		d.direct = append(d.direct, f)
	}
}

// push returns an error only if no member is left to read for.
func (d *dealer) push(common *ivm.Common, b *row.Batch) error {
	name := d.source.def.Name
	common.Begin()
	for _, f := range d.direct {
		f.try(func() { common.Push(f.into.state, name, b) })
	}
	for _, family := range d.families {
		family.folding.Route(b, func(member int, picked *row.Batch) {
			if f := d.routed[family.views[member]]; f != nil && f.joined {
				f.try(func() { f.into.state.Push(name, picked) })
			}
		})
	}
	if len(d.families) > 0 || slices.ContainsFunc(d.direct, func(f *folding) bool { return f.err == nil }) {
		return nil
	}
	return d.direct[0].err
}
