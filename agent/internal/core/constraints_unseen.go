package core

import (
	"slices"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// unseenRows works out one query's unseen_bounds. It is nil if the query gets none.
type unseenRows struct {
	silences []*impact.Silence
	query    *plan.Query
	// If the query aggregates a stream itself, twin gets the same rows, and held waits for it.
	twin   *ivm.View
	stream *source
	held   []*heldBlock
}

func (s *source) constrained() bool { return len(s.constraints.monitors) > 0 }

// watchUnseen runs at the moment of a query's snapshot.
func (c *Core) watchUnseen(bound *plan.Query, views []*view, sources []*source) *unseenRows {
	if !slices.ContainsFunc(sources, (*source).constrained) || len(views) == 0 && !impact.Aggregates(bound) {
		return nil
	}
	u := &unseenRows{query: bound}
	for _, s := range sources {
		if s.constrained() {
			u.silences = append(u.silences, impact.NewSilence(s.constraints.monitors, c.now.Wall))
		}
	}
	if len(views) > 0 {
		return u
	}
	twin, err := ivm.NewView(bound.Root)
	if err != nil {
		return nil
	}
	u.twin, u.stream, u.held = twin, sources[0], slices.Clone(sources[0].held.blocks)
	return u
}

// needs adds the twin's columns to those that the query reads.
func (u *unseenRows) needs(input ivm.Input) []bool {
	if u == nil || u.twin == nil {
		return input.Needs
	}
	needs := slices.Clone(input.Needs)
	for column, needed := range u.twin.Inputs()[0].Needs {
		needs[column] = needs[column] || needed
	}
	return needs
}

func (u *unseenRows) push(relation string, b *row.Batch) {
	if u != nil && u.twin != nil {
		u.twin.Push(relation, b)
	}
}

// annotateUnseen needs the views locked, and the result's rows.
func (c *Core) annotateUnseen(j *job, seen snapshot, inputs []ivm.Input, views []*view, result *report.Result, now int64) error {
	switch u := seen.unseen; {
	case u == nil:
		return nil
	case u.twin != nil:
		u.silences[0].AnnotateAdHoc(u.query, u.twinPending(now), result, now)
		return nil
	case impact.Follows(u.query, views[0].def.Plan):
		err := c.track(j, views[0])
		u.silences[0].AnnotateUnseen(u.query, map[string]*impact.Pending{views[0].def.Name: views[0].pending}, result, now)
		return err
	}
	return c.annotateByCopies(j, seen, inputs, views, result, now)
}

// annotateByCopies works out each view's bounds a second time, with the missing rows among those that wait.
func (c *Core) annotateByCopies(j *job, seen snapshot, inputs []ivm.Input, views []*view, result *report.Result, now int64) error {
	var copies []*view
	for _, v := range views {
		second := *v
		second.pending, second.tracked, second.copies = impact.NewPending(v.def.Plan, v.state), false, tableCopies{}
		if err := c.track(j, &second); err != nil {
			return err
		}
		if second.pending.AddUnseen(seen.unseen.silences); second.withdrawals != v.withdrawals {
			second.pending.AddUnknown()
		}
		copies = append(copies, &second)
	}
	widened := *result
	impact.Annotate(seen.unseen.query, c.boundSources(j, copies, inputs, seen), &widened, now)
	result.Bounded, result.Unseen = widened.Bounded, widened.Bounds
	// Rows missing from a stream that the query reads beside its views are not followed.
	if slices.ContainsFunc(inputs, func(in ivm.Input) bool { return c.viewNamed(j, in.Relation) == nil && seen.tables[in.Relation] == nil }) {
		for _, bounds := range result.Unseen {
			clear(bounds)
		}
	}
	return j.err()
}

func (u *unseenRows) twinPending(now int64) *impact.Pending {
	u.twin.Commit(now, nil)
	p := impact.NewPending(u.query.Root, u.twin)
	for _, h := range u.held {
		if h.doubtful {
			p.AddUnknown()
		} else {
			p.AddSummary(u.stream.def.Name, &h.summary)
		}
	}
	return p
}
