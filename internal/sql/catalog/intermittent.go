package catalog

import (
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Intermittent is a standing query.
type Intermittent struct {
	Snapshot bool
	// Own keeps the query's state. It is nil if materialized views do that already.
	Own *View
	// Query gives a result. If there is an Own, it reads only that.
	Query *plan.Query
	// Memory is the budget for Own's state between refreshes, or negative if it has none of its own.
	Memory int64
	// Every, After and Refreshes are 0, and Until is nil, where the statement leaves them out.
	Every, After time.Duration
	Refreshes    int64
	// Until reads the columns of a result.
	Until *expr.Expr
}

func (*Intermittent) isCommand() {}
