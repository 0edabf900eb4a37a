package impact

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/impact/internal/flow"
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
	startUnseen(q, views, result)
	scan, nodes := flow.Chain(q.Root)
	if scan == nil || lookUp(views, scan.Relation) == nil {
		return
	}
	if items, err := s.items(lookUp(views, scan.Relation), nodes); err == nil {
		fillUnseen(q, items, result, now)
	}
}

// Aggregates reports whether a query aggregates a stream or table in a way that AnnotateAdHoc can follow.
func Aggregates(q *plan.Query) bool {
	scan, nodes := flow.Chain(q.Root)
	return scan != nil && flow.FirstAggregate(nodes) < len(nodes)
}

// AnnotateAdHoc is AnnotateUnseen for a query on the stream itself. p is that of a view of q.Root which got the same rows.
func (s *Silence) AnnotateAdHoc(q *plan.Query, p *Pending, result *report.Result, now int64) {
	startUnseen(q, nil, result)
	if items, err := s.items(p, nil); err == nil {
		fillUnseen(q, items, result, now)
	}
}

// startUnseen leaves every cell unbounded.
func startUnseen(q *plan.Query, views map[string]*Pending, result *report.Result) {
	result.Bounded = nil
	for c, isKey := range groupKeys(q.Root, views)[:q.Width] {
		if !isKey && q.Root.Schema()[c].Type.Numeric() {
			result.Bounded = append(result.Bounded, c)
		}
	}
	result.Unseen = make([][]report.Bound, result.Rows.Len())
	for i := range result.Unseen {
		result.Unseen[i] = make([]report.Bound, len(result.Bounded))
	}
}

func fillUnseen(q *plan.Query, items flow.Flow, result *report.Result, now int64) {
	if len(result.Bounded) == 0 {
		return
	}
	shown, _, err := rerun(q, items, result.Bounded, now)
	if err != nil || !sameRows(shown, result.Rows, q.Width) {
		return
	}
	for i, bounds := range result.Unseen {
		for k := range bounds {
			bounds[k] = report.Bound{Low: shown.Cols[q.Width+1+2*k].Value(i), High: shown.Cols[q.Width+2+2*k].Value(i)}
		}
	}
}

// items is the flow of p's view and then of some nodes, with the missing rows added to those that wait.
func (s *Silence) items(p *Pending, then []plan.Node) (flow.Flow, error) {
	scan, nodes := flow.Chain(p.root)
	if scan == nil || p.unknown || !strings.EqualFold(scan.Relation, s.relation) {
		return nil, errNoBounds
	}
	at := flow.FirstAggregate(nodes)
	below := slices.Clone(nodes[:at])
	if at < len(nodes) {
		below = append(below, ivm.Arguments(nodes[at].(*plan.Aggregate)))
	}
	feed := unseen.NewFeed(&s.stream, below)
	switch {
	case feed == nil:
		return nil, errNoBounds
	case at == len(nodes):
		return feed.Rows(p.eachRow).Through(then)
	}
	return feed.Groups(p.groups).Through(slices.Concat(nodes[at+1:], then))
}
