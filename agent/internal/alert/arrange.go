package alert

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/predicate"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// arrange builds, from the top: for each stream an input for each way of joining it; for each input
// a family for each form of WHERE; and for each family the groups.
func (s *Set) arrange(defs []*catalog.Alert) (inputs []*input, sets []*expected, err error) {
	byPlan := map[string]*expected{}
	for _, sameInput := range partition(defs, func(_ int, d *catalog.Alert) string { return d.Stream.Name + " " + fingerprint(d.Join) }) {
		in, err := s.newInput(sameInput)
		if err != nil {
			return nil, nil, fmt.Errorf("alert %s: %w", sameInput[0].Name, err)
		}
		for _, members := range groupsOf(sameInput) {
			g := s.newGroup(in, members)
			if g.def.Expect == nil {
				continue
			}
			id := fingerprint(g.def.Expect)
			if byPlan[id] == nil {
				if byPlan[id], err = s.newExpected(g.def.Expect); err != nil {
					return nil, nil, fmt.Errorf("alert %s: %w", g.def.Name, err)
				}
				sets = append(sets, byPlan[id])
			}
			g.expected = byPlan[id]
			g.expected.groups = append(g.expected.groups, g)
		}
		in.formFamilies()
		inputs = append(inputs, in)
	}
	return inputs, sets, nil
}

// groupsOf divides alerts that have the same input.
func groupsOf(defs []*catalog.Alert) (groups [][]*catalog.Alert) {
	for _, alike := range partition(defs, func(_ int, d *catalog.Alert) string { return sharedParts(d) }) {
		when, clear := predicate.Classes(each(alike, whenOf)), predicate.Classes(each(alike, clearOf))
		groups = append(groups, partition(alike, func(i int, _ *catalog.Alert) string { return when[i] + "\x00" + clear[i] })...)
	}
	return groups
}

func whenOf(d *catalog.Alert) *expr.Expr  { return d.When }
func clearOf(d *catalog.Alert) *expr.Expr { return d.Clear }

// sharedParts spells what the members of a group must have in common, besides the form of their conditions.
func sharedParts(d *catalog.Alert) string {
	return fmt.Sprint(shapeOf(d), d.Per, d.Where, varyingHold(d), fingerprint(d.Expect))
}

// shapeOf says what an alert's keys mean. Saved keys suit any alert of the same
// name and shape, so that editing a threshold does not forget what is firing.
func shapeOf(d *catalog.Alert) string {
	shape := d.Relation
	if d.Stream != nil {
		shape = fmt.Sprintf("%s silent=%t", d.Stream.Name, d.When == nil)
	}
	for _, column := range d.Per {
		shape += fmt.Sprintf(" %q %s", d.Columns[column].Name, d.Columns[column].Type)
	}
	return strings.ToLower(shape)
}

// varyingHold returns FOR unless it is a constant.
func varyingHold(d *catalog.Alert) *expr.Expr {
	if d.For == nil || d.For.Kind == expr.KindConst {
		return nil
	}
	return d.For
}

func fingerprint(root plan.Node) string {
	if root == nil {
		return ""
	}
	return ivm.Fingerprint(root)
}

func (s *Set) newGroup(in *input, defs []*catalog.Alert) *group {
	def := defs[0]
	g := &group{
		set: s, input: in, def: def, shape: shapeOf(def), keys: map[string]*key{},
		where: compile(def.Where), hold: compile(varyingHold(def)), shown: shownColumns(def),
	}
	for _, d := range defs {
		a := &Alert{def: d, group: g, length: d.SilentFor, shown: g.shown}
		if d.For != nil && g.hold == nil {
			a.length = holdLength(d.For.Value)
		}
		g.members = append(g.members, a)
	}
	g.rankMembers()
	s.groups, in.groups = append(s.groups, g), append(in.groups, g)
	return g
}

func shownColumns(def *catalog.Alert) []int {
	read := make([]bool, len(def.Columns))
	for _, e := range []*expr.Expr{def.When, def.Clear, def.For} {
		e.MarkColumns(read)
	}
	return marked(read)
}

func (g *group) rankMembers() {
	ranked := func(condition func(*catalog.Alert) *expr.Expr) (*predicate.Ladder, []*Alert) {
		l := predicate.NewLadder(each(g.members, func(a *Alert) *expr.Expr { return condition(a.def) }))
		return l, each(l.Order, func(i int) *Alert { return g.members[i] })
	}
	if g.silent() {
		order.Stable(g.members, func(a, b *Alert) int { return cmp.Compare(a.length, b.length) })
	} else {
		g.when, g.members = ranked(whenOf)
	}
	if g.byClear = g.members; g.def.Clear != nil {
		g.clear, g.byClear = ranked(clearOf)
	}
	for rank := range g.everyone().to {
		g.members[rank].rank, g.byClear[rank].clearRank = rank, rank
	}
}

func compile(e *expr.Expr) *expr.Program {
	if e == nil {
		return nil
	}
	return expr.Compile(e)
}

// partition gathers items of the same class, and keeps their order.
func partition[T any](items []T, classOf func(int, T) string) (parts [][]T) {
	places := map[string]int{}
	for i, item := range items {
		class := classOf(i, item)
		at, found := places[class]
		if !found {
			at, places[class], parts = len(parts), len(parts), append(parts, nil)
		}
		parts[at] = append(parts[at], item)
	}
	return parts
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func marked(marks []bool) (columns []int) {
	for column, isMarked := range marks {
		if isMarked {
			columns = append(columns, column)
		}
	}
	return columns
}

func pick(b *row.Batch, i int, columns []int) []row.Value {
	return each(columns, func(column int) row.Value { return b.Cols[column].Value(i) })
}
