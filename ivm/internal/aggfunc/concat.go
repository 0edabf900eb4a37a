package aggfunc

import (
	"fmt"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

const concatBytesMax = 1 << 20

var errConcatSize = fmt.Errorf("the result of string_agg is longer than %d bytes", concatBytesMax)

// concat is string_agg. The separator is the call's last Param.
type concat struct {
	sortedRows
	separator row.Value
}

func newConcat(call plan.Call, _ bool) State {
	s, ok := newSorter(call, 0)
	if !ok || call.Args[0].Type != row.Text || len(call.Params) != len(s.order)+1 {
		return nil
	}
	return &concat{sortedRows{keyValues(), s}, call.Params[len(s.order)]}
}

func (c *concat) Result(g int32) (row.Value, error) {
	if c.sets[g].total() == 0 || c.separator.IsNull() {
		return row.Value{}, nil
	}
	// Every piece starts with the separator, and the first one is cut off.
	var text strings.Builder
	limit := concatBytesMax + len(c.separator.S)
	for entry, weight := range c.sets[g].all {
		value := c.sorter.decode(entry).S
		for ; weight > 0 && len(value)+len(c.separator.S) > 0; weight-- {
			if text.Len()+len(c.separator.S)+len(value) > limit {
				return row.Value{}, errConcatSize
			}
			text.WriteString(c.separator.S)
			text.WriteString(value)
		}
	}
	return row.TextValue(strings.TrimPrefix(text.String(), c.separator.S)), nil
}
