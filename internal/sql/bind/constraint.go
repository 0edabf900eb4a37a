package bind

import (
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// maxConstraints limits a stream's constraints, since each row and each group of an answer is held against them all.
const maxConstraints = 256

func (b *binder) constraint(e *syntax.CreateConstraint) *catalog.Constraint {
	b.refuseBuiltin(e.On)
	entry := b.entry(e.On)
	stream, isStream := entry.(*catalog.Stream)
	if !isStream {
		b.failHint(e.On, "a constraint describes the rows that devices send", "the %s %q is not a stream", fold(kindOf(entry)), e.On.Text)
	}
	b.limitConstraints(e.Name, stream)
	on := clause{scope: b.from(&syntax.TableRef{Name: e.On}).scope, name: "a constraint"}
	c := &catalog.Constraint{
		Name: e.Name.Text, SQL: strings.Clone(b.source.Text), Stream: stream,
		Where: b.condition(on, e.Where), Check: b.condition(on, e.Check),
	}
	if e.MaxRows == nil {
		return c
	}
	if c.MaxRows = b.constant(e.MaxRows, row.Int, "AT MOST").I; c.MaxRows < 0 {
		b.fail(e.MaxRows, "AT MOST cannot be negative")
	}
	span := b.constant(e.Period, row.Interval, "PER").Span()
	if span.Months != 0 {
		b.failHint(e.Period, "write it in days", "PER needs a fixed length, which months and years do not have")
	}
	c.Period = b.duration(e.Period, span, "PER").Microseconds()
	return c
}

func (b *binder) limitConstraints(at syntax.Name, stream *catalog.Stream) {
	count := 0
	for _, other := range b.catalog.Constraints {
		if other.Stream == stream {
			count++
		}
	}
	if count >= maxConstraints {
		b.failHint(at, "let one constraint cover several devices", "the stream %q has more than %d constraints", stream.Name, maxConstraints)
	}
}
