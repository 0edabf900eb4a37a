package aggfunc

import (
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/lanes"
)

// leastMeanRun is the length from which runs are folded faster whole than a row at a time.
const leastMeanRun = 12

// Run is neighbouring rows of one group, each of weight 1. A device's block makes one, as does a query with no GROUP BY.
type Run struct {
	Group      int32
	First, End int32
}

// Len returns the number of rows.
func (r Run) Len() int64 { return int64(r.End - r.First) }

// FindRuns cuts a batch into runs, in buf's memory. It returns none if they would be short, or a weight is not 1.
func FindRuns(buf []Run, groups []int32, weights []int64) []Run {
	runs := buf[:0]
	weights = weights[:len(groups)]
	for first := 0; first < len(groups); {
		end, limit := first, min(len(groups), first+lanes.MaxValues)
		for group := groups[first]; end < limit && groups[end] == group && weights[end] == 1; {
			end++
		}
		if end == first || len(runs) >= len(groups)/leastMeanRun {
			return runs[:0]
		}
		runs, first = append(runs, Run{groups[first], int32(first), int32(end)}), end
	}
	return runs
}

// runFolder is a State that can fold a run at once. Its argument, if it has one, is never NULL.
type runFolder interface {
	addRuns(runs []Run, args []row.Vector)
}

// Add is State.Add, given also what FindRuns made of the batch.
func Add(s State, runs []Run, groups []int32, args []row.Vector, weights []int64) {
	if a, ok := s.(*avg); ok {
		s = a.State
	}
	if folder, ok := s.(runFolder); ok && len(runs) > 0 && (len(args) == 0 || len(args[0].Nulls) == 0) {
		folder.addRuns(runs, args)
	} else {
		s.Add(groups, args, weights)
	}
}
