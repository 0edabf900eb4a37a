package cache

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/cache/internal/shape"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

const (
	leastAsksAdvised = 3
	mostAdvice       = 8
	// mostAdviceBytes bounds a statement, and so the saved file.
	mostAdviceBytes = 2048
	// adviceLasts is for how long after its last query advice is given.
	adviceLasts = 30 * row.Day
	// A view's group takes about groupBytes, and a held state stateBytes.
	groupBytes, stateBytes = 150, 16
)

// Advice is a view that would have paid for itself.
type Advice struct {
	// Statement is a CREATE MATERIALIZED VIEW.
	Statement string
	// Queries could have used it, the last of them at LastAt.
	Queries, LastAt int64
	// Saves is what they would have gained over reading the store, and Costs what building and refreshing it would have taken, in estimated nanoseconds.
	Saves, Costs int64
	Bytes        int64
}

// Schema is what advice must fit into.
type Schema struct {
	// Bind returns the plan of a CREATE MATERIALIZED VIEW, or nil if that cannot be added.
	Bind func(statement string) plan.Node
	// Views are the plans of those that there are.
	Views []plan.Node
}

// Advise lists views that would have paid for themselves and that the schema lacks, the best first.
func (c *Cache) Advise(store Store, schema Schema) (advised []Advice) {
	r := &run{cache: c, store: store}
	var all []Advice
	for _, k := range c.candidates {
		if a, ok := r.adviceFor(k, schema); ok {
			all = append(all, a)
		}
	}
	all = append(all, c.earlierAdvice...)
	var have []*viewShape
	for _, root := range schema.Views {
		if s := newViewShape(root); s != nil {
			have = append(have, s)
		}
	}
	declared := len(have)
	for len(all) > 0 && len(advised) < mostAdvice {
		best := 0
		for i, a := range all {
			if a.Saves-a.Costs > all[best].Saves-all[best].Costs {
				best = i
			}
		}
		a := all[best]
		all = slices.Delete(all, best, best+1)
		root := schema.Bind(a.Statement)
		if root == nil || store.Now()-a.LastAt > adviceLasts {
			continue
		}
		s := newViewShape(root)
		// A view that is wider than one that has been taken would count the same queries again, unless more have come since.
		if s != nil && !slices.ContainsFunc(have, func(other *viewShape) bool {
			return other.answers(s) || s.answers(other) && (a.LastAt <= c.redefinedAt || slices.Index(have, other) >= declared)
		}) {
			a.Statement = nameApart(a.Statement, advised, schema)
			advised, have = append(advised, a), append(have, s)
		}
	}
	return advised
}

const createView = "CREATE MATERIALIZED VIEW "

// nameApart numbers a view whose name is taken.
func nameApart(statement string, advised []Advice, schema Schema) string {
	name, rest, _ := strings.Cut(strings.TrimPrefix(statement, createView), " AS\n")
	for n, head := 2, createView+name+" AS\n"; n < 100; n++ {
		if !slices.ContainsFunc(advised, func(a Advice) bool { return strings.HasPrefix(a.Statement, head) }) && schema.Bind(head+rest) != nil {
			return head + rest
		}
		head = createView + syntax.QuoteName(fmt.Sprint(strings.Trim(name, `"`), "_", n)) + " AS\n"
	}
	return statement
}

func (s *viewShape) answers(other *viewShape) bool {
	return shape.Find(other.asked(), s.Shape, shape.Ends) != nil
}

// asked returns what the view's own SELECT asks for.
func (s *viewShape) asked() *shape.Shape {
	own := *s.Shape
	own.Calls = s.calls
	return &own
}

func (r *run) adviceFor(k *candidate, schema Schema) (a Advice, ok bool) {
	d, whole := &k.demand, *k.shape
	if whole.Kind == shape.Rows || d.asks < leastAsksAdvised || k.grid == 0 && whole.Range != shape.Always {
		return a, false
	}
	whole.Range = shape.Always
	build, rows := r.estimate(&whole)
	bytes := rows * k.bytesPerRow
	if whole.Kind == shape.Rollup {
		bytes *= groupBytes / stateBytes
	}
	refreshes := float64(min(d.lastCount-d.firstCount, (d.lastAt-d.firstAt)/row.Hour))
	a = Advice{
		Queries: d.asks, LastAt: d.lastAt, Bytes: int64(bytes),
		Saves: int64(d.cost - float64(d.asks)*(planCost+viewCost(int64(bytes)))),
		Costs: int64(build + rows*buildCosts[whole.Kind] + refreshes*scanCost + catchUpCost(&whole, float64(d.lastCount-d.firstCount))),
	}
	if a.Saves <= a.Costs {
		return a, false
	}
	text, keys := whole.Select()
	name := strings.Join(whole.Relations(), "_") + "_totals"
	if len(keys) > 0 {
		name = strings.Join(whole.Relations(), "_") + "_by_" + strings.Join(keys[:min(len(keys), 3)], "_")
	}
	a.Statement = createView + syntax.QuoteName(strings.ReplaceAll(name, `"`, "")) + " AS\n  " + text + "\n  REFRESH WHEN INTERVAL '1 hour' WITH (sync = false);"
	if len(a.Statement) > mostAdviceBytes {
		return a, false
	}
	a.Statement = nameApart(a.Statement, nil, schema)
	// The text must mean what the shape does.
	root := schema.Bind(a.Statement)
	if root == nil {
		return a, false
	}
	s := newViewShape(root)
	if s == nil {
		return a, false
	}
	own := *s.asked()
	whole.Calls, own.Calls = nil, nil
	return a, len(own.Where) == len(whole.Where) && shape.Find(&whole, &own, shape.Ends) != nil
}
