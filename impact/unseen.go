package impact

import (
	"errors"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/impact/internal/unseen"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// Silence is what one stream's constraints allow for the rows that have not arrived by some moment.
type Silence struct {
	relation string
	stream   unseen.Stream
}

// NewSilence takes the monitors of one stream, at least one, as they are now. Rows that they get later do not change it.
func NewSilence(monitors []*Monitor, now int64) *Silence {
	def := monitors[0].Def.Stream
	s := &Silence{def.Name, unseen.Stream{
		Columns: def.Columns, TimeColumn: def.TimeColumn, NotNull: make([]bool, len(def.Columns)), Where: def.Where, Now: now,
	}}
	for c, column := range def.Payload.Columns {
		s.stream.NotNull[c] = c == def.TimeColumn || column.Source.Kind == payload.FromTopic && column.Type == row.Text
	}
	for _, m := range monitors {
		devices := m.devices
		devices.list = slices.Clone(devices.list)
		s.stream.Claims = append(s.stream.Claims, unseen.Claim{
			Where: m.Def.Where, Check: m.Def.Check, MaxRows: m.Def.MaxRows, Period: m.Def.Period, Heard: devices.heard,
		})
	}
	return s
}

// AnnotateUnseen fills in the Bounded and Unseen of a result, as Annotate does its Bounds.
// It changes nothing that a Pending decides.
func (s *Silence) AnnotateUnseen(q *plan.Query, views map[string]*Pending, result *report.Result, now int64) {
	b, annotated := newQueryBuilder(q, Sources{Views: views}, now), *result
	scan, _ := chainOf(q.Root)
	if scan == nil || b.view(scan.Relation) == nil {
		b.err = errNoBounds
	} else {
		b.instead, b.err = s.node(b.view(scan.Relation))
	}
	b.annotate(q, &annotated)
	result.Bounded, result.Unseen = annotated.Bounded, annotated.Bounds
}

// Follows reports whether AnnotateUnseen can bound a query on one view. Otherwise AddUnseen can, less tightly.
func Follows(q *plan.Query, view plan.Node) bool {
	onView, _ := chainOf(q.Root)
	onStream, _ := chainOf(view)
	return onView != nil && onStream != nil
}

// AddUnseen adds the missing rows of each stream that p reads, which can be any rows if it has no Silence.
// Only a Reset takes them out again, so p should be one that decides nothing.
func (p *Pending) AddUnseen(silences []*Silence) {
	if p.Opaque() {
		p.AddUnknown()
		return
	}
	for _, in := range p.inputs {
		var boxes []ranges.Box
		if i := slices.IndexFunc(silences, func(s *Silence) bool { return strings.EqualFold(s.relation, in.scan.Relation) }); i >= 0 {
			boxes = unseen.NewFeed(&silences[i].stream, nil).Boxes()
		} else if in.scan.AppendOnly {
			boxes = []ranges.Box{ranges.Unknown(len(in.scan.Columns))}
		}
		for _, box := range boxes {
			in.entry.Box(box, false)
		}
	}
}

// Aggregates reports whether a query aggregates a stream or table in a way that AnnotateAdHoc can follow.
func Aggregates(q *plan.Query) bool {
	scan, nodes := chainOf(q.Root)
	return scan != nil && firstAggregate(nodes) < len(nodes)
}

// AnnotateAdHoc is AnnotateUnseen for a query on the stream itself. p is that of a view of q.Root which got the same rows.
func (s *Silence) AnnotateAdHoc(q *plan.Query, p *Pending, result *report.Result, now int64) {
	onView := *q
	onView.Root = &plan.Scan{Columns: q.Root.Schema()}
	s.AnnotateUnseen(&onView, map[string]*Pending{"": p}, result, now)
}

var errNoBounds = errors.New("the query cannot be bounded")

// chainOf returns the scan under root and the operators above it, lowest first. The scan is nil if the plan is no chain.
func chainOf(root plan.Node) (*plan.Scan, []plan.Node) {
	var nodes []plan.Node
	for {
		switch n := root.(type) {
		case *plan.Scan:
			slices.Reverse(nodes)
			return n, nodes
		case *plan.Filter, *plan.Project, *plan.Aggregate, *plan.Retain:
			nodes, root = append(nodes, n), n.Inputs()[0]
		default:
			return nil, nil
		}
	}
}

func firstAggregate(nodes []plan.Node) int {
	for i, n := range nodes {
		if _, ok := n.(*plan.Aggregate); ok {
			return i
		}
	}
	return len(nodes)
}

// node is p's view, with the missing rows added to those that wait.
func (s *Silence) node(p *Pending) (flow.Node, error) {
	scan, nodes := chainOf(p.root)
	if scan == nil || p.unknown || p.Opaque() || !strings.EqualFold(scan.Relation, s.relation) {
		return nil, errNoBounds
	}
	at := firstAggregate(nodes)
	below := slices.DeleteFunc(slices.Clone(nodes[:at]), func(n plan.Node) bool { return !isStep(n) })
	if at < len(nodes) {
		below = append(below, ivm.Arguments(nodes[at].(*plan.Aggregate)))
	}
	feed := unseen.NewFeed(&s.stream, below)
	switch {
	case feed == nil:
		return nil, errNoBounds
	case at == len(nodes):
		return flow.Union{p.top, feed.Rows()}, nil
	}
	return p.above(feed.Groups(p.groups[0]), nodes[at+1:]), nil
}

// above puts the upper nodes of a view that is a chain, which the engine runs as written, on another input.
func (p *Pending) above(top flow.Node, nodes []plan.Node) flow.Node {
	for _, node := range nodes {
		switch n := node.(type) {
		case *plan.Filter:
			top = flow.Above(top, flow.FilterStep(n.Condition, n.Schema()))
		case *plan.Project:
			top = flow.Above(top, flow.ProjectStep(n))
		case *plan.Retain:
			top = flow.Above(top, retainStep(p.view, n))
		case *plan.Aggregate:
			top = &flow.Regroup{Context: &p.context, Input: top, Open: func() *flow.Groups { return newGroups(n, p.view.GroupsOf(n), true, nil) }}
		}
	}
	if p.view.KeepsRows() {
		return flow.Union{top} // which does not list its items, as their order is not the view's
	}
	return top
}
