package aggfunc

import (
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// count counts rows or, given an argument, those where it is not NULL.
type count struct{ n []int64 }

func newCount(call plan.Call, _ bool) State {
	if len(call.Args) > 1 {
		return nil
	}
	return new(count)
}

func (c *count) Add(groups []int32, args []row.Vector, weights []int64) {
	var nulls []bool
	if len(args) > 0 {
		nulls = args[0].Nulls
	}
	addCounts(c.n, groups, nulls, weights)
}

// addCounts adds to counts the weights of the rows that are not NULL.
func addCounts(counts []int64, groups []int32, nulls []bool, weights []int64) {
	weights = weights[:len(groups)]
	for i, g := range groups {
		if i >= len(nulls) || !nulls[i] {
			counts[g] += weights[i]
		}
	}
}

func (c *count) addRuns(runs []Run, _ []row.Vector) {
	for _, run := range runs {
		c.n[run.Group] += run.Len()
	}
}

func (c *count) Append()                           { c.n = append(c.n, 0) }
func (c *count) Result(g int32) (row.Value, error) { return row.IntValue(c.n[g]), nil }
func (c *count) Clear(g int32)                     { c.n[g] = 0 }
func (c *count) Bytes() int64                      { return 8 * int64(cap(c.n)) }
func (c *count) Save(to *saved.Writer, g int32)    { to.Int(c.n[g]) }
func (c *count) Load(from *saved.Reader, g int32)  { c.n[g] = from.Int() }
