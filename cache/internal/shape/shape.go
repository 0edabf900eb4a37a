// Package shape describes subplans in one normal form, proposes generalisations of them that are worth
// keeping, and rewrites a subplan to read what is kept. It holds no rows.
//
// A rewritten subplan gives the same rows, to the bit and in the same order, or else fails. So a
// filter or projection that can fail is never taken apart, and only exact states are merged.
package shape

import (
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// Kind says what is kept of a shape, and how it is brought up to date.
type Kind uint8

const (
	// Rows is some columns of a stream's rows, in their order. New rows are appended.
	Rows Kind = iota
	// Rollup is partial states of a stream's groups. The states of new rows are appended, so a group may have several.
	Rollup
	// Maintained is the groups of anything else, such as a join, kept as a view is.
	Maintained
)

// Shape is the product of Leaves, filtered by Where and Range, and grouped by Keys.
// Expressions read the leaves' columns end to end.
type Shape struct {
	Kind Kind
	// Leaves has streams first.
	Leaves []*Leaf
	Where  []*expr.Expr
	// Range bounds the first leaf's event time.
	Range Range
	// Keys are the columns that are kept, in a shape of Rows.
	Keys  []*expr.Expr
	Calls []plan.Call
	// factored means that how its sums are rounded depends on its filters and all its calls.
	factored bool
}

// Leaf is a scan, or a subplan that is not taken apart.
type Leaf struct {
	Node plan.Node
	id   string
}

// ID is equal for leaves that give the same rows.
func (l *Leaf) ID() string {
	if scan, ok := l.Node.(*plan.Scan); ok && l.id == "" {
		l.id = strings.ToLower(scan.Relation)
	} else if l.id == "" {
		l.id = "/" + ivm.Fingerprint(l.Node)
	}
	return l.id
}

// Stream returns the leaf if it is the scan of a stream.
func (l *Leaf) Stream() *plan.Scan {
	if scan, ok := l.Node.(*plan.Scan); ok && scan.Timing != nil {
		return scan
	}
	return nil
}

// Time returns the first leaf's event time, or nil.
func (s *Shape) Time() *expr.Expr {
	if stream := s.Leaves[0].Stream(); stream != nil {
		return expr.Column(stream.Timing.EventTime, row.Timestamp)
	}
	return nil
}

// input returns the leaves' columns.
func (s *Shape) input() (columns row.Schema) {
	if len(s.Leaves) == 1 {
		return s.Leaves[0].Node.Schema()
	}
	for _, l := range s.Leaves {
		columns = append(columns, l.Node.Schema()...)
	}
	return columns
}

// Schema returns the columns of what is kept. Those of Rows are the stream's.
func (s *Shape) Schema() row.Schema {
	if s.Kind == Rows {
		return s.input()
	}
	columns := make(row.Schema, 0, len(s.Keys)+len(s.Calls))
	for _, key := range s.Keys {
		columns = append(columns, row.Column{Name: "key", Type: key.Type})
	}
	for _, call := range s.Calls {
		columns = append(columns, row.Column{Name: call.Func, Type: call.Type})
	}
	return columns
}

// Kept marks the columns of Schema that are kept, and returns the one that holds times, or -1.
func (s *Shape) Kept() (kept []bool, time int) {
	if s.Kind != Rows {
		time, _ = s.bucket()
		return slices.Repeat([]bool{true}, len(s.Keys)+len(s.Calls)), time
	}
	return columnsRead(len(s.input()), s.Keys...), s.Time().Column
}

// Input computes the rows that meet the shape's filters.
func (s *Shape) Input() plan.Node {
	leaves := make([]plan.Node, len(s.Leaves))
	for i, l := range s.Leaves {
		leaves[i] = l.Node
	}
	return Filtered(product(leaves), slices.Concat(s.Where, s.Range.conditions(s.Time())))
}

// Plan computes what is kept. A plan of Rows has NULL for the columns that are not.
func (s *Shape) Plan() plan.Node {
	input := s.Input()
	if s.Kind != Rows {
		return &plan.Aggregate{Input: input, Keys: s.Keys, Calls: s.Calls, Columns: s.Schema()}
	}
	narrow := &plan.Project{Input: input, Columns: s.Schema(), Exprs: columnsOf(s.Schema(), 0)}
	kept, _ := s.Kept()
	for c, column := range narrow.Columns {
		if !kept[c] {
			narrow.Exprs[c] = null(column.Type)
		}
	}
	return narrow
}

// Source returns the shape of the rows that a Rollup is made from.
func (s *Shape) Source() *Shape {
	rows := &Shape{Leaves: s.Leaves[:1], Where: s.Where, Range: s.Range}
	used := columnsRead(len(rows.input()), slices.Concat(s.Keys, s.Where, argumentsOf(s.Calls), []*expr.Expr{rows.Time()})...)
	for c, column := range columnsOf(rows.input(), 0) {
		if used[c] {
			rows.Keys = append(rows.Keys, column)
		}
	}
	return rows
}

// Relations lists the streams and tables that the shape reads.
func (s *Shape) Relations() (names []string) {
	for _, l := range s.Leaves {
		for _, scan := range plan.Scans(l.Node) {
			if !slices.Contains(names, scan.Relation) {
				names = append(names, scan.Relation)
			}
		}
	}
	return names
}

// ReadsStream reports whether one of its Relations is a stream.
func (s *Shape) ReadsStream(relation string) bool {
	return slices.ContainsFunc(s.Leaves, func(l *Leaf) bool {
		return slices.ContainsFunc(plan.Scans(l.Node), func(scan *plan.Scan) bool { return scan.Relation == relation && scan.Timing != nil })
	})
}

// family spells all that two shapes must share for one to be widened to serve both.
func (s *Shape) family() string {
	parts := make([]string, 0, len(s.Where)+len(s.Keys))
	for _, test := range s.Where {
		parts = append(parts, "?"+test.String())
	}
	if s.Kind != Rows {
		for _, key := range s.Keys {
			parts = append(parts, key.String())
		}
	}
	slices.Sort(parts)
	for _, l := range s.Leaves {
		parts = append(parts, l.ID())
	}
	return strconv.Itoa(int(s.Kind)) + strings.Join(parts, "\n")
}
