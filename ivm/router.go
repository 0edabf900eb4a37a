package ivm

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/predicate"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Router deals a relation's rows out to views whose filters differ only in constants.
type Router struct {
	// Members are indexes into the plans that were grouped, in rising order.
	Members []int

	needs   []bool
	index   *predicate.Index
	picks   [][]int32
	touched []int32
	rows    *row.Batch
}

// GroupViews returns a router for each set of two or more plans that read one relation, in one
// place, under filters that compare the same terms with constants. What they then do may differ.
func GroupViews(plans []plan.Node) []*Router {
	type group struct {
		scan       *plan.Scan
		members    []int
		conditions []predicate.Condition
	}
	var groups []*group
	bySignature := map[[2]string]*group{}
	for i, root := range plans {
		scan, filter := filteredScan(root)
		if filter == nil {
			continue
		}
		condition := predicate.Split(filter.Condition)
		signature := [2]string{scan.Relation, condition.Signature()}
		if signature[1] == "" {
			continue
		}
		g := bySignature[signature]
		if g == nil {
			g = &group{scan: scan}
			bySignature[signature], groups = g, append(groups, g)
		}
		g.members, g.conditions = append(g.members, i), append(g.conditions, condition)
	}
	var routers []*Router
	for _, g := range groups {
		if len(g.members) > 1 {
			routers = append(routers, &Router{
				Members: g.members, needs: columnsRead(plans, g.members, g.scan), index: predicate.NewIndex(g.conditions),
				picks: make([][]int32, len(g.members)), rows: row.NewBatch(g.scan.Columns),
			})
		}
	}
	return routers
}

// filteredScan returns a plan's only scan, and the filter that is its only reader if the rows
// which that rejects mean nothing to the plan.
func filteredScan(root plan.Node) (scan *plan.Scan, filter *plan.Filter) {
	reads, mayForget := 0, false
	plan.Walk(root, func(n plan.Node) {
		switch n.(type) {
		case *plan.Join, *plan.Window:
			mayForget = true
		}
		for _, input := range n.Inputs() {
			if s, ok := input.(*plan.Scan); ok {
				scan, reads = s, reads+1
				filter, _ = n.(*plan.Filter)
			}
		}
	})
	// A view that forgets measures lateness from the stream's newest row, whether that passes or not.
	if reads != 1 || mayForget && scan.Timing != nil && scan.Timing.Lateness != plan.NoLimit {
		return nil, nil
	}
	return scan, filter
}

func columnsRead(plans []plan.Node, members []int, scan *plan.Scan) []bool {
	needs := make([]bool, len(scan.Columns))
	for _, member := range members {
		v, err := NewView(plans[member])
		if err != nil {
			return slices.Repeat([]bool{true}, len(needs))
		}
		for _, input := range v.Inputs() {
			for column, needed := range input.Needs {
				needs[column] = needs[column] || needed
			}
		}
		_, filter := filteredScan(plans[member])
		filter.Condition.MarkColumns(needs)
	}
	return needs
}

// Needs marks the columns that the router or any member reads.
func (r *Router) Needs() []bool { return r.needs }

// Route gives each member, named by its index into the plans, at least the rows of b that pass or
// fault its filter, in their order. A member with no rows is not called. Calls must not overlap.
func (r *Router) Route(b *row.Batch, to func(member int, rows *row.Batch)) {
	for _, m := range r.touched {
		r.picks[m] = r.picks[m][:0]
	}
	r.touched = r.touched[:0]
	r.index.Match(b, func(m int32, i int) {
		if len(r.picks[m]) == 0 {
			r.touched = append(r.touched, m)
		}
		r.picks[m] = append(r.picks[m], int32(i))
	})
	slices.Sort(r.touched)
	for _, m := range r.touched {
		rows := b
		if len(r.picks[m]) < b.Len() {
			rows = r.rows
			rows.Truncate(0)
			rows.AppendPicked(b, r.picks[m])
		}
		to(r.Members[m], rows)
	}
}
