package operator

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

func (j *join) explain(step *Step, n *plan.Join, both row.Schema) {
	step.Title = [...]string{"inner", "left", "full", "semi", "anti"}[j.kind] + " join"
	conditions := slices.DeleteFunc([]*expr.Expr{n.Condition, n.AsOf}, func(e *expr.Expr) bool { return e == nil })
	if len(conditions) > 0 {
		step.Title += " on " + spell(both, conditions...)
	} else if j.kind == plan.InnerJoin {
		step.Title = "cross join"
	}
	if j.asOf {
		step.Title = "asof " + step.Title
	}
	step.State, step.Cost = j.explainSide(rightSide, "right"), PerMatch
	if j.lookup {
		step.Title = "look-up " + step.Title
	} else {
		step.State = j.explainSide(leftSide, "left") + ", and " + step.State
	}
	if len(j.keys)+len(j.bounds) == 0 && j.check != nil {
		step.Cost = Linear
	}
	step.Grows = j.explainGrowth()
}

func (j *join) explainSide(side int, name string) string {
	s := j.sides[side]
	text := "the " + name + " rows"
	if len(s.terms) == 0 {
		text = "a count of " + text
	}
	if len(j.keys) > 0 {
		text += " by key"
	}
	if len(j.bounds) > 0 {
		text += " in order"
	}
	if j.forgets(side) {
		text += " while they can still match"
	}
	return text
}

func (j *join) forgets(side int) bool {
	return j.sides[side].horizon != nil || j.asOf && !j.looksBack() && j.sides[rightSide].horizon != nil
}

func (j *join) explainGrowth() string {
	for side, s := range j.sides {
		switch {
		case !s.input.endless || j.forgets(side) || j.probes && side == leftSide || !j.gainsRows(side):
		case j.lookup:
			return "a look-up keeps every row of the stream that it looks in; add a rolling WHERE, or look in a table"
		case j.sides[1-side].input.endless:
			return "a join keeps every row of a stream; bound each side's time by the other's in the condition " +
				"and set lateness on the streams, or add a rolling WHERE"
		default:
			return "a join keeps every row of a stream, as the table or aggregate that it is joined to may change; " +
				"add a rolling WHERE, let each aggregate read only one side of the join, " +
				"or aggregate the stream before the join by keys that are not times"
		}
	}
	return ""
}

// gainsRows is false for a side that is only counted by key. As in an aggregate, keys
// other than times are taken to name devices and the like, of which there are only so many.
func (j *join) gainsRows(side int) bool {
	s := j.sides[side]
	for _, key := range j.keys {
		if t := key.exprs[side].Type; t == row.Timestamp || t == row.Date {
			return true
		}
	}
	return slices.ContainsFunc(s.terms, func(t joinTerm) bool {
		return !slices.ContainsFunc(j.keys, func(key joinKey) bool { return expr.Equal(key.exprs[side], t.expr) })
	})
}
