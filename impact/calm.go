package impact

import (
	"math"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// calm gives some columns a closed range.
type calm map[int][2]float64

// CalmRanges returns, for some numeric columns, a closed range (nil is no limit) such that a row
// within them all meets none of the conditions. It leaves out a condition that no such ranges rule out.
func CalmRanges(conditions []*expr.Expr, columns row.Schema) map[int][2]*float64 {
	all := calm{}
	for _, condition := range conditions {
		if ranges, ok := calmFor(condition, columns, true); ok {
			all.narrow(ranges)
		}
	}
	result := map[int][2]*float64{}
	for column, limits := range all {
		var ends [2]*float64
		for i, limit := range limits {
			if !math.IsInf(limit, 0) {
				ends[i] = &limit
			}
		}
		result[column] = ends
	}
	return result
}

func (c calm) narrow(by calm) {
	for column, limits := range by {
		if old, known := c[column]; known {
			limits = [2]float64{max(old[0], limits[0]), min(old[1], limits[1])}
		}
		c[column] = limits
	}
}

// calmFor returns ranges within which e never has the value avoid.
func calmFor(e *expr.Expr, columns row.Schema, avoid bool) (calm, bool) {
	switch {
	case e.Func == "not":
		return calmFor(e.Args[0], columns, !avoid)
	case e.Func != "and" && e.Func != "or":
		return calmForComparison(e, columns, avoid)
	}
	// Keeping one part of an AND from being true is enough; an OR needs every part kept from it.
	oneIsEnough, all := (e.Func == "and") == avoid, calm{}
	for _, arg := range e.Args {
		ranges, ok := calmFor(arg, columns, avoid)
		if ok == oneIsEnough {
			return ranges, ok
		}
		all.narrow(ranges)
	}
	return all, !oneIsEnough
}

func calmForComparison(e *expr.Expr, columns row.Schema, avoid bool) (calm, bool) {
	if e.Func != "<" && e.Func != "<=" && e.Func != ">" && e.Func != ">=" {
		return nil, false
	}
	column, constant, above := e.Args[0], e.Args[1], e.Func[0] == '>'
	if column.Kind == expr.KindConst {
		column, constant, above = constant, column, !above
	}
	if column.Kind == expr.KindCast && column.Type == row.Float {
		column = column.Args[0]
	}
	if column.Kind != expr.KindColumn || column.Column >= len(columns) || !column.Type.Numeric() ||
		constant.Kind != expr.KindConst || !constant.Value.Type.Numeric() || math.IsNaN(constant.Value.Float()) {
		return nil, false
	}
	limits, side := [2]float64{math.Inf(-1), math.Inf(1)}, 0
	if above == avoid {
		side = 1
	}
	limits[side] = constant.Value.Float()
	if limitIsAvoided := (len(e.Func) == 2) == avoid; limitIsAvoided {
		limits[side] = math.Nextafter(limits[side], limits[1-side])
	}
	return calm{column.Column: limits}, true
}
