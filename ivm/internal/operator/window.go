package operator

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
	"github.com/crocoedge/crocoedge/ivm/internal/window"
)

// over joins a window.Window to the graph.
type over struct {
	graph   *Graph
	window  *window.Window
	closing *closing
	// floor is that of the first ORDER BY column, if old rows are forgotten.
	floor *floor
	out   *partialRows
}

func (g *Graph) buildWindow(n *plan.Window, needs []bool, out Sink) (output, error) {
	o, width := &over{graph: g, out: newPartialRows(n.Schema(), needs, out)}, len(n.Input.Schema())
	input, reads, calls := windowArguments(n, withSortColumns(needs[:width], n.Partition, n.Order))
	var push Sink
	below, err := g.build(input, reads, func(b *row.Batch) { push(b) })
	if err != nil {
		return output{}, err
	}
	var partition []int
	o.closing, partition = newClosing(input.Schema(), n.Partition, below)
	o.window, err = window.New(window.Config{
		Input: input.Schema(), Codec: g.newSortCodec(input.Schema(), reads, partition, n.Order),
		Order: n.Order, Calls: calls, Once: g.mode == Once, Fault: g.Faults.add,
		Send: func(values, results []row.Value, weight int64) {
			copy(o.out.values, values[:width])
			copy(o.out.values[width:], results)
			o.out.add(weight)
		},
		Visit: func() {
			g.Lookups++
			g.work(1)
		},
	})
	if err != nil {
		return output{}, err
	}
	g.stateful = append(g.stateful, o)
	built := output{appendOnly: g.mode == Once, endless: below.endless, floors: partitionFloors(len(needs), n.Partition, below)}
	if len(n.Order) > 0 && !n.Order[0].Descending && !n.Order[0].NullsFirst {
		o.followFloor(below.floor(n.Order[0].Column), &built.floors[n.Order[0].Column])
	}
	outlastsTime := func(c plan.WindowCall) bool {
		return c.Frame.Unit != plan.RangeFrame || c.Frame.Start.Kind == plan.UnboundedPreceding
	}
	ends := o.closing != nil || o.floor != nil && !slices.ContainsFunc(n.Calls, outlastsTime)
	push = g.limitPartitions(input.Schema(), partition, below, ends, o.push)
	o.explain(g.step, n, below)
	return built, nil
}

// windowArguments makes each argument and filter a constant or a column, which it computes
// below the window if need be. It returns that input, the columns to read from it, and the calls on them.
func windowArguments(n *plan.Window, reads []bool) (plan.Node, []bool, []plan.WindowCall) {
	input := n.Input.Schema()
	project := &plan.Project{Input: n.Input, Columns: slices.Clone(input)}
	for c, column := range input {
		project.Exprs = append(project.Exprs, expr.Column(c, column.Type))
	}
	asColumn := func(e *expr.Expr) *expr.Expr {
		if e == nil || e.Kind == expr.KindConst {
			return e
		}
		e.MarkColumns(reads)
		at := slices.IndexFunc(project.Exprs, func(other *expr.Expr) bool { return expr.Equal(e, other) })
		if at < 0 {
			at, reads = len(reads), append(reads, true)
			project.Exprs, project.Columns = append(project.Exprs, e), append(project.Columns, row.Column{Type: e.Type})
		}
		return expr.Column(at, e.Type)
	}
	calls := slices.Clone(n.Calls)
	for i := range calls {
		call := &calls[i]
		call.Args = slices.Clone(call.Args)
		for a, arg := range call.Args {
			if call.Filter != nil && arg.CanFault() { // it must not fail on a row that the filter rejects
				arg = &expr.Expr{Kind: expr.KindCase, Type: arg.Type, Args: []*expr.Expr{call.Filter, arg, {Kind: expr.KindConst, Type: arg.Type}}}
			}
			call.Args[a] = asColumn(arg)
		}
		call.Filter = asColumn(call.Filter)
	}
	if len(project.Exprs) == len(input) {
		return n.Input, reads, calls
	}
	return project, reads, calls
}

// followFloor uses the floor, if any, of a rising first ORDER BY column, and says what is left of it in the output.
func (o *over) followFloor(below *floor, above **floor) {
	if below == nil {
		return
	}
	if o.window.Obstacle() == "" {
		o.floor = below
		below.arm()
		o.window.AllowForgetting()
	}
	if distance, ok := o.window.Lookahead(); ok && *above == nil {
		*above = &floor{arm: below.arm, value: func() int64 { return max(below.value(), NoFloor+distance) - distance }}
	}
}

func (o *over) explain(step *Step, n *plan.Window, below output) {
	input, calls := n.Input.Schema(), make([]string, len(n.Calls))
	for i, call := range n.Calls {
		calls[i] = call.Func + "(" + spell(input, call.Args...) + ")"
	}
	step.Title = "window " + strings.Join(calls, ", ") + spellSort(input, n.Partition, n.Order)
	step.State, step.Cost = "every row with its results, in order", PerMatch
	if o.floor != nil {
		step.State = "the rows within the stream's lateness, and the earlier ones that they read"
	}
	step.State += o.closing.explain()
	if whole, suffix := o.window.Unbounded(); whole || suffix && o.floor == nil {
		step.Cost = Linear
	}
	switch obstacle := o.window.Obstacle(); {
	case !below.endless || o.closing != nil:
	case obstacle != "":
		step.Grows = "this " + obstacle + " needs every row of its partition; give it a bounded frame, " + partitionRemedy
	case o.floor == nil:
		step.Grows = "it keeps every row; order it first by the rising event time of a stream that has a lateness, or add a rolling WHERE"
	case partitionsByTime(input, n.Partition, below):
		step.Grows = "it keeps rows for every time that it is partitioned by; " + partitionRemedy
	}
}

func (o *over) push(b *row.Batch) {
	o.graph.wake(o)
	o.window.Push(b)
}

func (o *over) flush(int64) {
	o.window.Flush()
	o.out.flush()
	o.window.Close(o.closing.bound())
	if o.floor != nil {
		o.window.Forget(o.floor.value())
	}
}

func (o *over) bytes() int64            { return o.window.Bytes() }
func (o *over) save(to *saved.Writer)   { o.window.Save(to) }
func (o *over) load(from *saved.Reader) { o.window.Load(from) }
