package cache

import (
	"strconv"

	"github.com/crocoedge/crocoedge/cache/internal/shape"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// rewrite returns a node with as much of it as can be read from held results. Those are brought up to date as it goes.
func (r *run) rewrite(node plan.Node) plan.Node {
	if done := r.rewritten[node]; done != nil {
		return done
	}
	var done plan.Node
	if groups, ok := node.(*plan.Aggregate); ok {
		done = r.rewriteGroups(groups)
	}
	if done == nil {
		if reads := shape.Reads(node); reads != nil && !r.flattener.Shared(node.Inputs()[0]) {
			r.rewriteScans(node.Inputs()[0], reads)
		} else {
			r.rewriteScans(node, nil)
		}
		if done = r.rewritten[node]; done == nil {
			done = ivm.WithInputs(node, r.rewrite)
		}
	}
	r.rewritten[node] = done
	return done
}

func (r *run) rewriteGroups(groups *plan.Aggregate) plan.Node {
	scans := plan.Scans(groups)
	if len(scans) == 0 {
		return nil
	}
	asked := r.flattener.Grouped(groups)
	if asked == nil {
		return nil
	}
	rows, m := r.serve(asked, max(1, streamsAmong(scans)), false)
	if m == nil {
		return nil
	}
	return m.Plan(rows.filtered(), groups.Columns, r.rewriteEdge, r.rewrite)
}

func streamsAmong(scans []*plan.Scan) (streams int) {
	for _, scan := range scans {
		if scan.Timing != nil {
			streams++
		}
	}
	return streams
}

// rewriteScans deals with the scans of streams that lie under only filters, projections and inner joins from a node.
func (r *run) rewriteScans(top plan.Node, reads []*expr.Expr) {
	if r.inRegion[top] || r.rewritten[top] != nil {
		return
	}
	region := r.flattener.Region(top)
	for _, n := range region.Inner {
		r.inRegion[n] = true
	}
	for _, asked := range region.Scans(reads) {
		// The filters of one reader say nothing of what the others need.
		if scan := asked.Leaves[0].Node; scan == top || !r.flattener.Shared(scan) {
			r.rewritten[scan] = scan
			if rows, m := r.serve(asked, 0, false); m != nil {
				r.rewritten[scan] = rows.Scan // Its filters are still above it.
			}
		}
	}
}

func (r *run) rewriteEdge(asked *shape.Shape) plan.Node {
	if rows, m := r.serve(asked, 0, true); m != nil {
		return rows.filtered()
	}
	return shape.WithoutLateness(asked.Input()) // That is a copy. A scan with two readers would keep its filters from pruning.
}

// standIn is a scan of held rows, and the tests that those have yet to pass.
type standIn struct {
	*plan.Scan
	untested []*expr.Expr
}

func (s standIn) filtered() plan.Node { return shape.Filtered(s.Scan, s.untested) }

// serve finds or builds a result that answers a shape, and returns a scan of it. The match is nil if there is none.
func (r *run) serve(asked *shape.Shape, scans int, edge bool) (standIn, *shape.Match) {
	guess, _ := r.estimate(asked)
	e := r.find(asked, guess)
	missed := miss{scans: scans}
	if e == nil && r.mode == answering {
		e, missed.candidates = r.keep(asked, guess, edge)
	}
	if e == nil {
		before := r.cost
		rows, m := r.serveFromView(asked, guess)
		missed.viewCost = r.cost - before
		r.misses = append(r.misses, missed)
		return rows, m
	}
	m := shape.Find(asked, e.shape, e.newest)
	if m == nil {
		return standIn{}, nil
	} else if r.mode == explaining {
		r.explainEntry(e, m)
		return r.standIn(e.shape, nil, nil), m
	}
	rows, untested, err := r.open(e, m)
	if err != nil {
		return standIn{}, nil
	}
	return r.standIn(e.shape, rows, untested), m
}

func (r *run) standIn(s *shape.Shape, rows source, untested []*expr.Expr) standIn {
	if r.sources == nil {
		r.sources = map[string]source{}
	}
	name := "cache/" + strconv.Itoa(len(r.sources)) // No relation has a slash in its name.
	r.sources[name] = rows
	return standIn{&plan.Scan{Relation: name, Columns: s.Schema(), AppendOnly: true}, untested}
}

// find returns the held result that answers a shape from the fewest rows, brought up to date; or nil.
func (r *run) find(asked *shape.Shape, guess float64) (best *entry) {
	least := 0.0
	for _, e := range r.cache.entries {
		if e.busy || e == r.avoided || e.cut > r.store.Cut() {
			continue
		}
		if m := shape.Find(asked, e.shape, e.newest); m != nil {
			if cost := float64(e.record.Bytes) + float64(m.Edges())*scanCost; best == nil || cost < least {
				best, least = e, cost
			}
		}
	}
	if best == nil || r.mode == explaining {
		return best
	}
	before := r.cost
	if !r.catchUp(best) {
		return nil
	}
	if r.mode == answering {
		r.note(best.candidate, asked, guess)
		best.record.Guess = guess
		r.uses = append(r.uses, use{best, r.cost - before})
	}
	return best
}

// catchUp evicts a result instead if that would cost more than building it again, or than it is expected to save.
func (r *run) catchUp(e *entry) bool {
	c := r.cache
	if pending := r.pending(e); pending > row.BatchRows {
		cost := catchUpCost(e.shape, float64(pending))
		anew, rows := r.estimate(e.shape)
		if !c.policy.WorthKeeping(e.record, cost, r.upkeep(e.candidate)) || cost > 2*(anew+rows*buildCosts[e.shape.Kind]) {
			c.evict(e)
			return false
		}
	}
	if err := r.advance(e); err != nil {
		c.evict(e)
		r.failed(e.candidate, err)
	}
	return e.candidate.entry == e
}
