package core

import (
	"fmt"

	"github.com/crocoedge/crocoedge/deltastore/base"
	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// summariesPerSlice bounds a slice of work on base tables of which nothing is read.
const summariesPerSlice = 256

// pruning returns the filter for a query's scan of a stream's base tables, or nil if it needs every row.
func pruning(j *job, q *ivm.Query, stream string, now int64) *base.Filter {
	pruner := impact.NewPruner(q.Plan(), stream, now)
	if pruner == nil {
		return nil
	}
	judged := 0
	return &base.Filter{Excludes: func(s *row.Summary) bool {
		if judged++; judged%summariesPerSlice == 0 {
			j.pause()
		}
		return pruner.Excludes(s)
	}}
}

// explainPruning says how much of each stream's base tables a query would read now. It reads only footers.
func (c *Core) explainPruning(j *job, bound *plan.Query) (lines []string, err error) {
	if bound == nil {
		return nil, nil
	}
	q, err := ivm.NewQuery(bound, 0)
	if err != nil {
		return nil, err
	}
	for _, input := range q.Inputs() {
		s := findSource(c.sources, input.Relation)
		if s == nil || s.isTable() || c.tables.Through(s.def.Name) == 0 {
			continue
		}
		filter := pruning(j, q, s.def.Name, c.now.Wall)
		if filter == nil {
			lines = append(lines, fmt.Sprintf("base tables of %s: reads every file, as some scan of it has no condition of its own", s.def.Name))
			continue
		}
		rows := 0
		for b, err := range c.tables.ScanWith(s.def.Name, s.def.Columns, nil, 0, c.store.Head(), base.ScanOptions{Filter: filter}) {
			if err == nil { // The query itself will meet the damage.
				rows += b.Len()
			}
			if j.pause(); j.err() != nil {
				return nil, j.err()
			}
		}
		lines = append(lines, fmt.Sprintf("base tables of %s: reads %d of %d files, and %d of their %d row groups (%d rows)",
			s.def.Name, filter.Files-filter.FilesSkipped, filter.Files, filter.Groups-filter.GroupsSkipped, filter.Groups, rows))
	}
	return lines, nil
}
