// Package impact bounds what the rows that wait for a view can do to it, without
// refreshing the view or decoding summarised rows.
//
// Bounds may be wide, but they hold whenever the summaries are true. Whatever has
// no rule is unbounded and counts as changed. Memory, and the cost of a decision,
// follow the groups touched and never the number of rows that wait.
//
// Nothing here locks. The package is not offered as an API.
package impact

import (
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/impact/internal/arrive"
	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

const (
	// TableRowsMax is the most rows that are copied of a table.
	TableRowsMax = arrive.TableRowsMax
	// newGroupsMax is the most groups that are tracked one by one before the view holds them.
	newGroupsMax = 1024
	// deferredBytesMax is the most that may arrive while Annotate pauses before the bounds are given up.
	deferredBytesMax = 1 << 20
)

// Pending is what waits for one view. It reads the view, which must be at
// rest during every call. Reset must follow each change to the view.
type Pending struct {
	root plan.Node
	view *ivm.View
	network
	// unknown means that something waits of which nothing can be said.
	unknown bool
	// changedElsewhere means that something waits which is in no group's slot.
	changedElsewhere bool
	// now is the time of the refresh that the bounds are for, and told the last that Advance was given.
	now, told int64
	watches   []*watch

	// While Annotate reads the view, what arrives is deferred.
	frozen        bool
	deferred      []func()
	deferredBytes int

	cols []ranges.Range
}

// NewPending returns an empty Pending for a view of root.
func NewPending(root plan.Node, view *ivm.View) *Pending {
	p := &Pending{root: root, view: view}
	p.build()
	if p.Reset(); len(p.Tables()) == 0 {
		p.LoadTables(nil)
	}
	return p
}

// Opaque reports that the plan is too large to follow, so that nothing is gained by showing it what waits.
func (p *Pending) Opaque() bool { return p.top == nil }

// Chain reports whether the view has only filters, projections and aggregates, so that a few rows are little work for it.
func (p *Pending) Chain() bool { return p.chain }

func (p *Pending) input(relation string) *input {
	for _, in := range p.inputs {
		if in.scan.Relation == relation || strings.EqualFold(in.scan.Relation, relation) {
			return in
		}
	}
	return nil
}

// Needs marks the columns of a relation that AddRows, AddSummary and LoadTables read.
func (p *Pending) Needs(relation string) []bool {
	if in := p.input(relation); in != nil {
		return in.needs
	}
	return nil
}

// Tables lists the tables that the view joins with something. Until they are loaded, such joins say little.
func (p *Pending) Tables() (names []string) {
	for _, in := range p.inputs {
		if in.copied {
			names = append(names, in.scan.Relation)
		}
	}
	return names
}

// LoadTables takes the contents of Tables as the view has them, in rows whose weights add up to that. It
// must come right after a Reset, and again whenever the view has folded other changes of them than were added here.
// rows may decline a table, such as one of more than TableRowsMax rows.
func (p *Pending) LoadTables(rows func(relation string, take func(*row.Batch)) (all bool)) {
	p.phase.Loading = true
	defer func() { p.phase.Loading = false }()
	p.phase.Epoch++
	for _, unload := range p.unloads {
		unload()
	}
	for _, load := range p.constants {
		load()
	}
	for _, in := range p.inputs {
		if in.copied && !rows(in.scan.Relation, in.copies.Rows) {
			in.copies.Box(ranges.Unknown(len(in.needs)), false)
		}
	}
}

// AddRows adds decoded rows of a stream, or weighted changes of a table.
func (p *Pending) AddRows(relation string, b *row.Batch) {
	switch in := p.input(relation); {
	case b.Len() == 0 || in == nil:
	case p.frozen:
		p.deferRows(in, b)
	case p.Opaque() || slices.ContainsFunc(b.Weights, in.refuses):
		p.unknown = true
	default:
		in.entry.Rows(b)
	}
}

func (p *Pending) deferRows(in *input, b *row.Batch) {
	// A table's changes are kept in any case, or its copy would go wrong.
	if in.copied || p.mayDefer(b.Bytes()) {
		kept := row.NewBatch(in.scan.Columns)
		kept.AppendBatch(b)
		p.deferred = append(p.deferred, func() { p.AddRows(in.scan.Relation, kept) })
	}
}

// AddSummary adds rows of a stream that are known only by their summary.
func (p *Pending) AddSummary(relation string, s *row.Summary) {
	switch in := p.input(relation); {
	case s.Rows == 0 || in == nil:
	case p.frozen:
		if kept := (&row.Summary{Rows: s.Rows, Cols: slices.Clone(s.Cols)}); p.mayDefer(128 * len(s.Cols)) {
			p.deferred = append(p.deferred, func() { p.AddSummary(relation, kept) })
		}
	case p.Opaque():
		p.unknown = true
	case in.takesWhole(s):
	default:
		box := ranges.Summarised(s, in.scan.Columns, p.cols)
		p.cols = box.Cols
		in.entry.Box(box, false)
	}
}

// AddUnknown adds a change of which nothing can be said.
func (p *Pending) AddUnknown() {
	if p.frozen {
		p.deferredBytes = deferredBytesMax + 1
	} else {
		p.unknown = true
	}
}

func (p *Pending) mayDefer(bytes int) bool {
	const overhead = 512
	p.deferredBytes = min(p.deferredBytes+bytes+overhead, deferredBytesMax+1)
	return p.deferredBytes <= deferredBytesMax
}

func (p *Pending) thaw() {
	p.frozen, p.context.Pause, p.unknown = false, nil, p.unknown || p.deferredBytes > deferredBytesMax
	for _, add := range p.deferred {
		add()
	}
	p.deferred, p.deferredBytes = nil, 0
}

// Advance makes the bounds hold for a refresh at a later time: rows that have left a rolling window by then are deletes.
func (p *Pending) Advance(now int64) {
	if p.frozen || !p.timed {
		return
	}
	// What has left cannot be brought back, should the clock be set back.
	p.unknown, p.told = p.unknown || now < p.told && p.now > p.view.Now(), now
	if now <= p.now {
		return
	}
	p.now, p.unknown = now, p.unknown || p.Opaque() && now >= p.view.NextChange()
	for _, window := range p.windows {
		window.Advance(now)
	}
	if len(p.clocks) > 0 {
		p.touchedElsewhere()
	}
}

// NextChange returns a time before which Advance changes no bound, or math.MaxInt64.
func (p *Pending) NextChange() int64 {
	next := int64(math.MaxInt64)
	if p.frozen || p.unknown {
		return next
	}
	for _, window := range p.windows {
		next = min(next, window.NextChange())
	}
	for _, clock := range p.clocks {
		next = min(next, clock())
	}
	return next
}

// Reset forgets all that was added.
func (p *Pending) Reset() {
	p.unknown, p.now, p.told = false, p.view.Now(), math.MinInt64
	p.phase.Epoch++
	for _, reset := range p.resets {
		reset()
	}
	p.changedElsewhere = false
	for _, w := range p.watches {
		w.reset()
	}
}

// changes is the view as a node of a query.
type changes struct{ *Pending }

func (c changes) Separable() bool { return false }

func (c changes) Changes(_ flow.Focus, visit flow.Visit) {
	if c.unknown {
		flow.Doubt(ranges.Unknown(len(c.root.Schema())), visit)
	} else if !c.Opaque() {
		c.top.Changes(flow.Everything, func(it *flow.Item) {
			c.context.Work()
			visit(it)
		})
	}
}

func (c changes) Lists() bool {
	lister, ok := c.top.(flow.Lister)
	return ok && lister.Lists() && !c.unknown && !c.view.KeepsRows()
}

func (c changes) All(visit flow.Visit) { c.top.(flow.Lister).All(visit) }
