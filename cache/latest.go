package cache

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm"
)

// latestBytes bounds what is kept of the log beside the results.
const latestBytes = 32 << 10

// latest is the few rows that an entry last caught up on. Those of a dashboard all want the same, one after another.
type latest struct {
	input    ivm.Input
	from, to uint64
	rows     *row.Batch
}

// readLatest is read for at most a batch of rows, which it loads with the columns that any entry at that position needs.
func (r *run) readLatest(input ivm.Input, from uint64, _ *ivm.Query, take func(*row.Batch) error) error {
	c := r.cache
	l := c.latest
	if l.input.Relation != input.Relation || l.from != from || l.to != r.store.Cut() || !covers(l.input.Needs, input.Needs) {
		l = latest{input: ivm.Input{Relation: input.Relation, Needs: slices.Clone(input.Needs)}, from: from, to: r.store.Cut()}
		for _, e := range c.entries {
			if e.cut == from && e.input.Relation == input.Relation {
				for column, needed := range e.input.Needs {
					l.input.Needs[column] = l.input.Needs[column] || needed
				}
			}
		}
		forgettings := c.forgettings
		err := r.read(l.input, from, nil, func(b *row.Batch) error {
			if l.rows == nil {
				l.rows = &row.Batch{Cols: make([]row.Vector, len(b.Cols))}
			}
			for column, needed := range l.input.Needs {
				if l.rows.Cols[column].Type = b.Cols[column].Type; needed {
					l.rows.Cols[column].AppendVector(&b.Cols[column])
				}
			}
			l.rows.Weights = append(l.rows.Weights, b.Weights...)
			return nil
		})
		if err != nil || l.rows == nil {
			return err
		}
		if c.forgettings == forgettings && l.rows.Bytes() <= latestBytes {
			c.latest = l
		}
	}
	return take(l.rows)
}

func covers(loaded, needs []bool) bool {
	for column, needed := range needs {
		if needed && !loaded[column] {
			return false
		}
	}
	return true
}
