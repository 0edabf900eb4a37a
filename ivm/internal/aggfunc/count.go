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
	for i, g := range groups {
		if len(args) == 0 || !args[0].IsNull(i) {
			c.n[g] += weights[i]
		}
	}
}

func (c *count) Append()                           { c.n = append(c.n, 0) }
func (c *count) Result(g int32) (row.Value, error) { return row.IntValue(c.n[g]), nil }
func (c *count) Clear(g int32)                     { c.n[g] = 0 }
func (c *count) Bytes() int64                      { return 8 * int64(cap(c.n)) }
func (c *count) Save(to *saved.Writer, g int32)    { to.Int(c.n[g]) }
func (c *count) Load(from *saved.Reader, g int32)  { c.n[g] = from.Int() }
