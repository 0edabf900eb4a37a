package impact

import (
	"github.com/crocoedge/crocoedge/impact/internal/ranges"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Verdict says for which of some rows a condition is true.
type Verdict uint8

const (
	// Never means for none.
	Never Verdict = iota
	// Possibly means that the summary does not tell.
	Possibly
	// Surely means for all.
	Surely
)

// Classify judges a condition on rows of the given columns that are known only by their summary.
func Classify(condition *expr.Expr, columns row.Schema, s *row.Summary) Verdict {
	var cols [8]ranges.Range
	switch passing := ranges.Summarised(s, columns, cols[:]).Passing(condition); {
	case passing.High == 0:
		return Never
	case passing.Low == s.Rows:
		return Surely
	}
	return Possibly
}
