package ivm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
)

// Explain shows the operators that would maintain root, a line each with its inputs indented
// under it, then the cost class of an update and what grows without limit.
func Explain(root plan.Node) ([]string, error) {
	v, err := NewView(root)
	if err != nil {
		return nil, err
	}
	var lines []string
	worst := operator.Constant
	eachStep(v.graph.Root, func(step *operator.Step, depth int, again bool) {
		line := strings.Repeat("  ", depth) + step.Title
		if again {
			line += " (shared; see above)"
		} else if step.State != "" {
			line += fmt.Sprintf(" [keeps %s; update: %s]", step.State, step.Cost)
		}
		lines, worst = append(lines, line), max(worst, step.Cost)
	})
	lines = append(lines, "cost of an update: "+worst.String())
	for _, cause := range v.Growth() {
		lines = append(lines, "state grows without limit: "+cause)
	}
	return lines, nil
}

// Growth gives each reason why the view's state grows for as long as its streams run, with the remedy.
func (v *View) Growth() []string {
	var causes []string
	eachStep(v.graph.Root, func(step *operator.Step, _ int, _ bool) {
		if step.Grows != "" && !slices.Contains(causes, step.Grows) {
			causes = append(causes, step.Grows)
		}
	})
	return causes
}

func eachStep(root *operator.Step, visit func(step *operator.Step, depth int, again bool)) {
	seen := map[*operator.Step]bool{}
	var walk func(*operator.Step, int)
	walk = func(step *operator.Step, depth int) {
		visit(step, depth, seen[step])
		if !seen[step] {
			seen[step] = true
			for _, input := range step.Inputs {
				walk(input, depth+1)
			}
		}
	}
	walk(root, 0)
}
