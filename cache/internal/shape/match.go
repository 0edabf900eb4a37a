package shape

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Match is a way to answer one shape from another that is held.
type Match struct {
	// Range and Tests say which of the held rows are wanted. They read the held columns.
	Range Range
	Tests []*expr.Expr
	// Merges means that a group may have several held rows.
	Merges bool

	asked, held *Shape
	// width is that of the held leaves, and bucket the held key that is the start of a bucket of bucketWidth.
	width, bucket int
	bucketWidth   int64
	// keys and joining read the held columns, and then those of the leaves that are not held.
	keys, joining []*expr.Expr
	// edges are the ends of the range that cut a bucket, whose rows must come from the stream.
	edges []Range
}

// Find returns nil unless held can answer asked. No held row has an event time after newest.
func Find(asked, held *Shape, newest int64) *Match {
	if (asked.Kind == Rows) != (held.Kind == Rows) || !held.Range.Covers(asked.Range) || !held.leads(asked) {
		return nil
	}
	for _, wide := range held.Where {
		if !slices.ContainsFunc(asked.Where, func(narrow *expr.Expr) bool { return implies(narrow, wide) }) {
			return nil
		}
	}
	m := &Match{Range: asked.Range, asked: asked, held: held, width: len(held.input())}
	if held.Kind == Rows {
		if m.Tests = asked.Where; slices.ContainsFunc(asked.Keys, func(c *expr.Expr) bool { return indexOf(held.Keys, c) < 0 }) {
			return nil
		}
		return m
	}
	m.bucket, m.bucketWidth = held.bucket()
	if !m.cutRange(newest) || !m.expressAll() {
		return nil
	}
	if asked.factored || held.factored {
		if asked.factored == held.factored && m.onePartEach() && held.has(asked.Calls) && asked.has(held.Calls) && m.picksOnly() {
			return m
		}
		return nil
	}
	states, mergeable := allStates(asked.Calls)
	if m.Merges = mergeable && held.has(states); m.Merges || m.onePartEach() && held.has(asked.Calls) {
		return m
	}
	return nil
}

// leads reports whether s has the same leaves as another shape, or is its first stream alone.
func (s *Shape) leads(other *Shape) bool {
	if len(s.Leaves) != len(other.Leaves) && (len(s.Leaves) > 1 || s.Leaves[0].Stream() == nil) {
		return false
	}
	for i, l := range s.Leaves {
		if (l.Stream() == nil) != (other.Leaves[i].Stream() == nil) || l.ID() != other.Leaves[i].ID() {
			return false
		}
	}
	return true
}

func (s *Shape) has(calls []plan.Call) bool {
	return !slices.ContainsFunc(calls, func(c plan.Call) bool { return IndexOfCall(s.Calls, c) < 0 })
}

// cutRange parts the range into whole buckets and edges. What is held may have whole buckets outside its range, left from a wider one.
func (m *Match) cutRange(newest int64) bool {
	asked, held := m.asked.Range, m.held.Range
	if m.Range = Always; m.bucket < 0 {
		return asked == held
	}
	if m.Range = asked.Outward(m.bucketWidth); m.Range.From != asked.From && asked.From != held.From {
		m.Range.From += m.bucketWidth
		m.edges = append(m.edges, Range{asked.From, m.Range.From})
	}
	if m.Range.To != asked.To && asked.To != held.To && asked.To <= newest {
		m.Range.To -= m.bucketWidth
		m.edges = append(m.edges, Range{m.Range.To, asked.To})
	}
	if m.edges == nil {
		return true
	}
	// The edges may not overlap, nor reach past the other end.
	whole := Range{ceiling(asked.From, m.bucketWidth), floor(asked.To, m.bucketWidth)}
	return len(m.held.Leaves) == 1 && whole.From <= whole.To
}

func (m *Match) expressAll() bool {
	for _, test := range m.asked.Where {
		if indexOf(m.held.Where, test) >= 0 {
			continue
		}
		switch e := m.express(test, false); {
		case e == nil:
			return false
		case readsWithin(test, 0, m.width):
			m.Tests = append(m.Tests, e)
		default:
			m.joining = append(m.joining, e)
		}
	}
	for _, key := range m.asked.Keys {
		m.keys = append(m.keys, m.express(key, true))
	}
	// Without keys, a shape has a row even where there was none to fold.
	return !slices.Contains(m.keys, nil) && (len(m.held.Keys) > 0 || len(m.keys) == 0 && len(m.held.Leaves) == len(m.asked.Leaves))
}

// express returns e over the held keys and the other leaves, or nil. A key stands for all the values that equal
// it, such as 0 and -0, so one of a type that has such values will do only if e is compared and not computed with.
func (m *Match) express(e *expr.Expr, compared bool) *expr.Expr {
	if i := indexOf(m.held.Keys, e); i >= 0 && (compared || e.Type != row.Float && e.Type != row.Interval) {
		return expr.Column(i, e.Type)
	}
	switch {
	case e.Kind == expr.KindConst:
		return e
	case e.Kind == expr.KindColumn && e.Column >= m.width:
		return expr.Column(e.Column-m.width+len(m.held.Keys)+len(m.held.Calls), e.Type)
	case e.Kind == expr.KindColumn:
		return nil
	}
	changed := *e
	changed.Args = slices.Clone(e.Args)
	if w, _ := grain(e, m.held.Time()); w != 0 && m.bucket >= 0 && w%m.bucketWidth == 0 {
		changed.Args[len(e.Args)-1] = expr.Column(m.bucket, row.Timestamp)
		return &changed
	}
	for i, arg := range e.Args {
		if changed.Args[i] = m.express(arg, mirrored[e.Func] != ""); changed.Args[i] == nil {
			return nil
		}
	}
	return &changed
}

// onePartEach reports whether every group that is asked for is one held group.
func (m *Match) onePartEach() bool {
	if m.edges != nil || m.held.Kind == Rollup || len(m.held.Leaves) != len(m.asked.Leaves) {
		return false
	}
	return !slices.ContainsFunc(m.held.Keys, func(key *expr.Expr) bool {
		return indexOf(m.asked.Keys, key) < 0 && !slices.ContainsFunc(m.asked.Where, func(test *expr.Expr) bool { return expr.Equal(pinned(test), key) })
	})
}

// pinned returns what a test equates with a constant, or nil.
func pinned(test *expr.Expr) *expr.Expr {
	if subject, op, _ := comparison(test); op == "=" {
		return subject
	}
	return nil
}

// Edges counts the ends of the range whose rows must come from the stream.
func (m *Match) Edges() int { return len(m.edges) }

// Conditions returns the Tests, and the Range as tests.
func (m *Match) Conditions() []*expr.Expr {
	time := m.held.Time()
	if m.held.Kind != Rows {
		time = expr.Column(m.bucket, row.Timestamp)
	}
	return slices.Concat(m.Tests, m.Range.conditions(time))
}

// Plan returns the asked groups, with the given columns, from the held rows that meet the Conditions.
// edge gives the rows of a shape of Rows, and other a leaf that is not held.
func (m *Match) Plan(rows plan.Node, columns row.Schema, edge func(*Shape) plan.Node, other func(plan.Node) plan.Node) plan.Node {
	if m.edges != nil {
		parts := []plan.Node{rows}
		for _, r := range m.edges {
			parts = append(parts, m.edge(r, edge))
		}
		rows = &plan.Union{Parts: parts, Columns: m.held.Schema()}
	}
	parts := []plan.Node{rows}
	for _, l := range m.asked.Leaves[len(m.held.Leaves):] {
		parts = append(parts, other(l.Node))
	}
	groups := newMerger(Filtered(product(parts), m.joining), m.keys, m.held)
	result := &plan.Project{Input: groups.Aggregate, Exprs: columnsOf(groups.Columns, 0), Columns: columns}
	for _, c := range m.asked.Calls {
		if m.Merges {
			result.Exprs = append(result.Exprs, groups.result(c))
		} else {
			result.Exprs = append(result.Exprs, groups.only(c))
		}
	}
	return result
}

// edge returns rows with the held columns for part of a bucket. What the answer does not read is NULL.
func (m *Match) edge(r Range, source func(*Shape) plan.Node) plan.Node {
	part := Shape{Kind: Rollup, Leaves: m.asked.Leaves[:1], Range: r}
	part.Calls, _ = allStates(m.asked.Calls)
	for _, test := range m.asked.Where {
		if readsWithin(test, 0, m.width) {
			part.Where = append(part.Where, test)
		}
	}
	schema := m.held.Schema()
	wide := &plan.Project{Columns: schema}
	read := columnsRead(len(schema)+len(m.asked.input()), slices.Concat(m.keys, m.joining)...)
	read[m.bucket] = true // With a key, no rows give no group.
	for i, key := range m.held.Keys {
		if wide.Exprs = append(wide.Exprs, null(key.Type)); read[i] {
			wide.Exprs[i], part.Keys = expr.Column(len(part.Keys), key.Type), append(part.Keys, key)
		}
	}
	for _, c := range m.held.Calls {
		value := null(c.Type)
		if i := IndexOfCall(part.Calls, c); i >= 0 {
			value = expr.Column(len(part.Keys)+i, c.Type)
		}
		wide.Exprs = append(wide.Exprs, value)
	}
	wide.Input = &plan.Aggregate{Input: source(part.Source()), Keys: part.Keys, Calls: part.Calls, Columns: part.Schema()}
	return wide
}
