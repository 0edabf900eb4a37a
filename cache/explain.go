package cache

import (
	"fmt"

	"github.com/crocoedge/crocoedge/cache/internal/shape"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Explain says what a query would be answered from now.
func (c *Cache) Explain(store Store, query *plan.Query) []string {
	r := c.newRun(store, query.Root, explaining)
	r.rewrite(query.Root)
	return r.lines
}

func (r *run) explainEntry(e *entry, m *shape.Match) {
	r.lines = append(r.lines, fmt.Sprintf("cache: reads %s (%d bytes, %d rows to catch up)%s", e.shape, e.record.Bytes, r.pending(e), edgesOf(m)))
}

func (r *run) explainView(v View, m *shape.Match) {
	r.lines = append(r.lines, fmt.Sprintf("cache: reads the view %s, and the %d rows pending for it%s", v.Name, v.Pending, edgesOf(m)))
}

func edgesOf(m *shape.Match) string {
	return [...]string{"", "; rows for the one bucket that the range cuts", "; rows for the two buckets that the range cuts"}[m.Edges()]
}
