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
	"slices"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/impact/internal/tally"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// newGroupsMax is the most groups that are tracked one by one before the view holds them.
const newGroupsMax = 1024

// Pending is what waits for one view over one stream. It reads the view, which
// must be at rest during every call. Reset must follow each change to the view.
type Pending struct {
	root plan.Node
	view *ivm.View
	// scan is nil if the plan has an operator without a rule.
	scan *plan.Scan
	// unknown means that something waits of which nothing can be said.
	unknown bool

	// pipe and below take rows and boxes up to the first aggregate or, without one, to the root.
	pipe  *ivm.Pipe
	below flow.Steps
	// groups is nil if there is no aggregate. Then added holds the rows that may join the view.
	groups *flow.Groups
	added  ranges.Box
	above  []plan.Node

	watches []*watch
	summary flow.Item
	cols    []ranges.Range
}

// NewPending returns an empty Pending for a view of root.
func NewPending(root plan.Node, view *ivm.View) *Pending {
	p := &Pending{root: root, view: view}
	scan, nodes := flow.Chain(root)
	if scan == nil {
		return p
	}
	at, top, sink := flow.FirstAggregate(nodes), root, p.addOutputRows
	if at < len(nodes) {
		node := nodes[at].(*plan.Aggregate)
		ledger := tally.NewLedger(node, view.Groups(), newGroupsMax)
		ledger.Touched = p.touched
		p.groups, p.above = &flow.Groups{Node: node, Stored: view.Groups(), Ledger: ledger}, nodes[at+1:]
		top, sink = ivm.Arguments(node), ledger.AddRows
	}
	if pipe, err := ivm.NewPipe(top, sink); err == nil {
		p.scan, p.pipe, p.below = scan, pipe, flow.NewSteps(nodes[:at])
	}
	p.added.Cols, p.cols = make([]ranges.Range, len(root.Schema())), make([]ranges.Range, 0, len(scan.Columns))
	return p
}

// Needs marks the stream's columns that AddRows and AddSummary read.
func (p *Pending) Needs(relation string) []bool {
	if p.scan != nil {
		return p.pipe.Inputs()[0].Needs
	}
	if inputs := p.view.Inputs(); len(inputs) > 0 {
		return make([]bool, len(inputs[0].Needs))
	}
	return nil
}

// AddRows adds decoded rows of the stream. A retraction makes the view unbounded.
func (p *Pending) AddRows(relation string, b *row.Batch) {
	switch {
	case b.Len() == 0:
	case p.scan == nil || slices.ContainsFunc(b.Weights, func(w int64) bool { return w <= 0 || w >= ranges.Many }):
		p.unknown = true
	default:
		p.pipe.Push(p.scan.Relation, b)
	}
}

// AddSummary adds rows that are known only by their summary.
func (p *Pending) AddSummary(relation string, s *row.Summary) {
	if p.scan == nil {
		p.unknown = p.unknown || s.Rows != 0
		return
	}
	p.summary = flow.Item{Touched: true, Box: ranges.Summarised(s, p.scan.Columns, p.cols)}
	if !p.below.Apply(&p.summary) {
		return
	}
	box := p.summary.Box
	if p.groups != nil {
		p.groups.Ledger.AddBox(box)
		return
	}
	p.added.Rows = p.added.Rows.Plus(box.Rows)
	for c, r := range box.Cols {
		p.added.Cols[c] = p.added.Cols[c].Union(r)
	}
}

func (p *Pending) addOutputRows(b *row.Batch) {
	for i, weight := range b.Weights {
		p.added.Rows = p.added.Rows.Plus(ranges.Count{Low: weight, High: weight})
		for c := range b.Cols {
			if r, v := &p.added.Cols[c], b.Cols[c].Value(i); r.Exact || !r.Contains(v) {
				*r = r.Union(ranges.Point(v))
			}
		}
	}
}

// Reset forgets all that was added.
func (p *Pending) Reset() {
	p.unknown, p.added.Rows = false, ranges.Count{}
	clear(p.added.Cols)
	if p.groups != nil {
		p.groups.Ledger.Reset()
	}
	for _, w := range p.watches {
		w.reset()
	}
}

// items returns the flow of the view's rows.
func (p *Pending) items() (flow.Flow, error) {
	if p.groups != nil && !p.unknown {
		return flow.Flow(p.groups.Each).Through(p.above)
	}
	return p.eachRow, nil
}

// eachRow is the flow of a view whose stored rows either all stay or are all in doubt.
func (p *Pending) eachRow(visit func(*flow.Item)) {
	unknown := ranges.Unknown(len(p.root.Schema()))
	doubtful := ranges.Box{Rows: ranges.Count{High: 1}, Cols: unknown.Cols}
	var it flow.Item
	var values []row.Value
	for b := range p.view.Rows() {
		for i, weight := range b.Weights {
			values = b.Row(i, values)
			for range weight {
				it = flow.Item{Stored: true, Old: values, Touched: p.unknown, Box: doubtful}
				visit(&it)
			}
		}
	}
	if it = (flow.Item{Touched: true, Box: p.added}); p.unknown {
		it.Box = unknown
	}
	visit(&it)
}
