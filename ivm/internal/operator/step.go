package operator

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Cost is how the work for one changed row depends on the data that is held.
type Cost uint8

const (
	// Constant work does not depend on it.
	Constant Cost = iota
	// Logarithmic work searches an ordered index.
	Logarithmic
	// PerKey work follows the number of partial aggregates that match, however many rows they sum up.
	PerKey
	// PerMatch work follows the number of rows that match, or that change as a result.
	PerMatch
	// Linear work visits a whole input or partition.
	Linear
)

func (c Cost) String() string {
	return [...]string{"constant", "logarithmic", "proportional to the keys matched", "proportional to the rows matched", "linear in the rows held"}[c]
}

// Step explains one operator. Its build function fills in Graph.step.
type Step struct {
	Title string
	// State says what it keeps between refreshes, or is empty.
	State string
	Cost  Cost
	// Relation is what a scan reads. Timed means that time alone can change the output.
	Relation string
	Timed    bool
	// Grows says why that state grows without limit and what would bound it, or is empty.
	Grows string
	// Inputs are filled in by Graph.build. A shared step appears under each of its readers.
	Inputs []*Step
}

var quotedOrColumn = regexp.MustCompile(`'[^']*'|#\d+`)

// spell gives nothing in a query, whose steps no one reads.
func (g *Graph) spell(input row.Schema, exprs ...*expr.Expr) string {
	if g.mode == Once {
		return ""
	}
	return spell(input, exprs...)
}

// spell shows expressions with their columns' names.
func spell(input row.Schema, exprs ...*expr.Expr) string {
	parts := make([]string, len(exprs))
	for i, e := range exprs {
		parts[i] = quotedOrColumn.ReplaceAllStringFunc(e.String(), func(token string) string {
			if c, err := strconv.Atoi(token[1:]); err == nil && c < len(input) && input[c].Name != "" {
				return input[c].Name
			}
			return token
		})
	}
	return strings.Join(parts, ", ")
}

// workPerPause is about a millisecond of work on a small board.
const workPerPause = 4 * row.BatchRows

// work counts rows handled. Output is counted by the graph; an operator that can work
// for long without any calls this itself.
func (g *Graph) work(rows int) {
	g.Worked += int64(rows)
	if g.worked += rows; g.worked >= workPerPause && g.Pause != nil {
		g.worked = 0
		g.Pause()
	}
}
