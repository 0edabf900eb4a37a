package arrive

import (
	"github.com/crocoedge/crocoedge/impact/internal/pairing"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
)

// bagRowsMax is the most changes of a stream's making that a bag keeps one by one.
const bagRowsMax = 256

// Bag nets the changes of a relation that no aggregate reads directly.
type Bag struct {
	// Changed hears of each change.
	Changed func()
	// Net has the changes that are known exactly, and Coming and Going hold the others.
	Net           pairing.Index
	Coming, Going ranges.Box

	phase *Phase
	needs []bool
	// copies means that the relation is made of tables, and that stored is to hold its rows as the view has them.
	copies, loaded bool
	stored         pairing.Index
	values         []row.Value
}

// NewBag returns an empty bag.
func NewBag(phase *Phase, needs []bool, copies bool) *Bag {
	return &Bag{phase: phase, needs: needs, copies: copies}
}

func (b *Bag) Rows(rows *row.Batch) {
	if b.phase.Loading && !b.loaded {
		return
	}
	for i, weight := range rows.Weights {
		b.values = pairing.Masked(rows, i, b.needs, b.values)
		switch {
		case b.phase.Loading:
			b.stored.Add(nil, b.values, weight)
		case len(b.Net.All) < bagRowsMax || b.loaded || weight < 0 && b.Net.Find(b.values) != nil:
			b.Net.Add(nil, b.values, weight)
		default:
			b.hull(weight < 0).AbsorbRow(b.values, max(weight, -weight))
		}
	}
	if len(b.stored.All) > TableRowsMax || len(b.Net.All) > 2*TableRowsMax {
		b.lose()
	}
	b.Changed()
}

func (b *Bag) Box(box ranges.Box, goes bool) {
	if b.lose(); !b.phase.Loading {
		b.hull(goes).Absorb(box)
		b.Changed()
	}
}

func (b *Bag) hull(goes bool) *ranges.Box {
	if goes {
		return &b.Going
	}
	return &b.Coming
}

func (b *Bag) lose() { b.loaded, b.stored = false, pairing.Index{} }

// Unload comes before the tables are loaded.
func (b *Bag) Unload() { b.loaded, b.stored = b.copies, pairing.Index{} }

// Stored returns the rows as the view has them, if they are known.
func (b *Bag) Stored() (rows []*pairing.Entry, known bool) { return b.stored.All, b.loaded }

// Empty reports that nothing waits.
func (b *Bag) Empty() bool { return len(b.Net.All) == 0 && b.Coming.Rows.High+b.Going.Rows.High == 0 }

// Reset follows a refresh.
func (b *Bag) Reset() {
	for _, e := range b.Net.All {
		if b.loaded {
			b.stored.Add(nil, e.Values, e.Weight)
		}
	}
	if b.Net = (pairing.Index{}); len(b.stored.All) > TableRowsMax {
		b.lose()
	}
	b.Coming.Empty()
	b.Going.Empty()
}
