package operator

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

const partitionRemedy = "partition by a bucket of the event time of a stream that has a lateness, or add a rolling WHERE"

// closing tells a window or a top-k which partitions can change no more, since one of their columns is below its floor.
type closing struct {
	floor  *floor
	column row.Column
}

// newClosing returns nil if no partition column has a floor. Otherwise it puts
// that column first, so that the closed partitions have the least keys.
func newClosing(input row.Schema, partition []int, below output) (*closing, []int) {
	at := slices.IndexFunc(partition, func(column int) bool { return below.floor(column) != nil })
	if at < 0 {
		return nil, partition
	}
	partition = slices.Clone(partition)
	partition[0], partition[at] = partition[at], partition[0]
	c := &closing{below.floor(partition[0]), input[partition[0]]}
	c.floor.arm()
	return c, partition
}

// bound returns a key that only closed partitions are below.
func (c *closing) bound() string {
	if c == nil {
		return ""
	}
	return string(row.AppendKey(nil, row.Value{Type: c.column.Type, I: c.floor.value()}))
}

func (c *closing) explain() string {
	if c == nil {
		return ""
	}
	return ", until the stream's lateness has passed the partition"
}

func partitionsByTime(input row.Schema, partition []int, below output) bool {
	return slices.ContainsFunc(partition, func(c int) bool {
		return input[c].Type == row.Timestamp || input[c].Type == row.Date || below.floor(c) != nil
	})
}

// partitionFloors passes on the floors of the partition's columns: a change reaches no other partition.
func partitionFloors(width int, partition []int, below output) []*floor {
	floors := make([]*floor, width)
	for _, column := range partition {
		floors[column] = below.floor(column)
	}
	return floors
}

func spellSort(input row.Schema, partition []int, order []plan.SortKey) (text string) {
	name := func(column int) string { return spell(input, expr.Column(column, input[column].Type)) }
	var per, by []string
	for _, column := range partition {
		per = append(per, name(column))
	}
	for _, key := range order {
		if by = append(by, name(key.Column)); key.Descending {
			by[len(by)-1] += " DESC"
		}
	}
	if len(per) > 0 {
		text += " per " + strings.Join(per, ", ")
	}
	if len(by) > 0 {
		text += " by " + strings.Join(by, ", ")
	}
	return text
}

// partialRows gathers rows into batches in which only the needed columns are loaded.
type partialRows struct {
	// values is the row that add takes.
	values []row.Value
	needs  []bool
	emitter
}

func newPartialRows(schema row.Schema, needs []bool, out Sink) *partialRows {
	return &partialRows{make([]row.Value, len(schema)), needs, emitter{row.NewBatch(schema), out}}
}

func (p *partialRows) add(weight int64) {
	for c, needed := range p.needs {
		if needed {
			p.batch.Cols[c].Append(p.values[c])
		}
	}
	if p.batch.Weights = append(p.batch.Weights, weight); p.batch.Len() >= row.BatchRows {
		p.flush()
	}
}
