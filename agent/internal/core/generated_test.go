package core_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/sqlgen"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
)

var (
	caseCount = flag.Uint64("cases", 0, "how many generated cases to run (default: a quick share)")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first generated case")
)

// seeds returns the range that the flags ask for.
func seeds(quick uint64) (first, end uint64) {
	if *caseCount > 0 {
		return *firstSeed, *firstSeed + *caseCount
	}
	return *firstSeed, *firstSeed + fewerIfShort(quick)
}

func fewerIfShort[N int | uint64](cases N) N {
	if testing.Short() {
		return max(1, cases/5)
	}
	return cases
}

func TestGeneratedViewsEqualTheirSelects(t *testing.T) {
	var seen coverage
	first, end := seeds(200)
	for seed := first; seed < end; seed++ {
		seen.add(playCase(t, seed))
	}
	seen.require(t)
}

// played is a case that has run, with what each of its reads gave.
type played struct {
	*sqlgen.Case
	reads []read
}

type read struct {
	step    int
	columns row.Schema
	rows    [][]row.Value
	// gated lists the streams whose late rows the view left out.
	gated []string
	// bounds counts the finite bounds that a stale read gave just before.
	bounds int
}

func (p *played) fail(t *testing.T, step int, err error) {
	t.Helper()
	t.Errorf("seed %d, step %d: %v\nRun it again with -seed %[1]d -cases 1, or give this to `crocoedge query --scratch`:\n%[4]s", p.Seed, step, err, p.Script(step))
}

// playCase runs a case on a live core, up to its first failure.
func playCase(t *testing.T, seed uint64) *played {
	p := &played{Case: sqlgen.Generate(seed)}
	t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
		at := 0
		defer func() {
			if cause := recover(); cause != nil {
				p.fail(t, at, fmt.Errorf("panic: %v", cause))
			}
		}()
		g := &gateway{t: t, dir: t.TempDir(), schema: p.Schema(), wall: sqlgen.Start.UnixMicro(), percent: 100}
		g.settings = []string{"gateway=gw", "maintenance.mode=" + p.Mode}
		g.start()
		defer g.kill()
		for at = range p.Steps {
			if err := p.play(g, at); err != nil {
				p.fail(t, at, err)
				return
			}
		}
	})
	return p
}

func (p *played) play(g *gateway, at int) (err error) {
	switch step := p.Steps[at]; step.Action {
	case sqlgen.Change:
		for _, m := range step.Messages {
			g.deliver(mqtt.Message{Topic: m.Topic, Payload: []byte(m.Payload)})
		}
		if step.Messages == nil {
			_, err = g.attempt(step.SQL, core.Fresh)
		}
	case sqlgen.Wait:
		g.wait(step.Now.Sub(time.UnixMicro(g.wall)))
	case sqlgen.Restart:
		g.restart()
	case sqlgen.Crash:
		g.crash()
	case sqlgen.Read:
		err = p.read(g, at)
	}
	return err
}

func (g *gateway) attempt(text string, freshness core.Freshness) (*report.Result, error) {
	return g.Query(g.t.Context(), sql.Split(sql.Source{Name: "query", Text: text})[0], freshness)
}

// read takes a view stale and then fresh, and holds both against its SELECT.
func (p *played) read(g *gateway, at int) error {
	step := p.Steps[at]
	stale, staleErr := g.attempt("SELECT * FROM "+step.View.Name, core.Stale)
	fresh, err := g.attempt("SELECT * FROM "+step.View.Name, core.Fresh)
	if err := errors.Join(staleErr, err); err != nil {
		return err
	}
	if i := slices.IndexFunc(fresh.Warnings, func(w string) bool { return !strings.HasSuffix(w, "too late") }); i >= 0 {
		return errors.New(fresh.Warnings[i])
	}
	late := g.Core.Status().Views[step.View.Name].LateRows
	err = fmt.Errorf("late_rows is %d, but the streams' late rows are %v", late, step.Late)
	for _, gated := range streamsWithLateRows(step.Late, late) {
		var scratch *report.Result
		if scratch, err = g.attempt(p.Select(step.View, gated), core.Fresh); err != nil {
			return fmt.Errorf("the SELECT: %w", err)
		}
		r := read{step: at, columns: fresh.Columns, rows: rowsOf(fresh), gated: gated}
		if err = sameRows(r.rows, rowsOf(scratch), 0); err != nil {
			err = fmt.Errorf("the view is not its SELECT without the late rows of %v: %w", gated, err)
			continue
		}
		r.bounds, err = boundsHold(step.View, stale, r.rows)
		p.reads = append(p.reads, r)
		break
	}
	return err
}

// streamsWithLateRows lists the sets of streams that have so many late rows in all. The
// plan decides on which streams a view relies, and it must leave out all their late rows.
func streamsWithLateRows(late map[string]int64, total int64) (sets [][]string) {
	names := slices.Sorted(maps.Keys(late))
	for mask := range 1 << len(names) {
		var set []string
		var sum int64
		for i, name := range names {
			if mask>>i&1 == 1 {
				set, sum = append(set, name), sum+late[name]
			}
		}
		if sum == total {
			sets = append(sets, set)
		}
	}
	return sets
}

func rowsOf(result *report.Result) [][]row.Value {
	rows := make([][]row.Value, result.Rows.Len())
	for i := range rows {
		rows[i] = result.Rows.Row(i, nil)
	}
	return rows
}

// sameRows compares two bags of rows. The tolerance is for DOUBLEs, and is relative above 1.
func sameRows(got, wanted [][]row.Value, tolerance float64) error {
	near := func(a, b row.Value) bool {
		return a.Type == b.Type && (row.Compare(a, b) == 0 ||
			a.Type == row.Float && math.Abs(a.Float()-b.Float()) <= tolerance*max(1, min(math.Abs(a.Float()), math.Abs(b.Float()))))
	}
	sorted := func(rows [][]row.Value) [][]row.Value {
		return slices.SortedFunc(slices.Values(rows), func(a, b []row.Value) int { return slices.CompareFunc(b, a, row.Compare) })
	}
	var extra [][]row.Value
	missing := sorted(wanted)
	for _, r := range sorted(got) {
		if i := slices.IndexFunc(missing, func(m []row.Value) bool { return slices.EqualFunc(r, m, near) }); i >= 0 {
			missing[i], missing = missing[0], missing[1:]
		} else {
			extra = append(extra, r)
		}
	}
	if len(extra)+len(missing) > 0 {
		return fmt.Errorf("%d rows for %d; extra %v, missing %v", len(got), len(wanted), extra[:min(len(extra), 8)], missing[:min(len(missing), 8)])
	}
	return nil
}

// boundsHold checks a stale answer against the fresh one, and counts its finite bounds.
func boundsHold(v *sqlgen.View, stale *report.Result, fresh [][]row.Value) (finite int, err error) {
	rows := rowsOf(stale)
	if stale.Exact {
		if err := sameRows(rows, fresh, 0); err != nil {
			return 0, fmt.Errorf("a stale read claims to be exact: %w", err)
		}
		return 0, nil
	}
	if !stale.RowsMayChange && len(rows) != len(fresh) {
		return 0, fmt.Errorf("a stale read says that its %d rows cannot change, but they became %d", len(rows), len(fresh))
	}
	for i, old := range rows {
		// Without a key, any fresh row may be what this one became.
		heirs := slices.DeleteFunc(slices.Clone(fresh), func(r []row.Value) bool {
			return slices.ContainsFunc(v.Key, func(c int) bool { return row.Compare(r[c], old[c]) != 0 })
		})
		if stale.RowsMayChange && (!v.Keyed || len(heirs) == 0) {
			continue
		}
		if !slices.ContainsFunc(heirs, func(r []row.Value) bool { return within(r, stale.Bounded, stale.Bounds[i]) }) {
			return 0, fmt.Errorf("the stale row %v, with bounds %v on columns %v, became one of %v", old, stale.Bounds[i], stale.Bounded, heirs)
		}
		for _, b := range stale.Bounds[i] {
			if !b.Low.IsNull() && !b.High.IsNull() {
				finite++
			}
		}
	}
	return finite, nil
}

// within passes over NULL, of which bounds say nothing.
func within(values []row.Value, columns []int, bounds []report.Bound) bool {
	for k, b := range bounds {
		if v := values[columns[k]]; !v.IsNull() && (!b.Low.IsNull() && row.Compare(v, b.Low) < 0 || !b.High.IsNull() && row.Compare(v, b.High) > 0) {
			return false
		}
	}
	return true
}

// coverage counts what the cases reached, so that the generator cannot go blunt unnoticed.
type coverage struct{ cases, changed, reads, filled, gated, bounds int }

func (c *coverage) add(p *played) {
	c.cases++
	changed, previous := false, map[*sqlgen.View][][]row.Value{}
	for _, r := range p.reads {
		c.reads, c.filled, c.gated, c.bounds = c.reads+1, c.filled+min(len(r.rows), 1), c.gated+min(len(r.gated), 1), c.bounds+r.bounds
		v := p.Steps[r.step].View
		before, again := previous[v]
		changed, previous[v] = changed || again && sameRows(r.rows, before, 0) != nil, r.rows
	}
	if changed {
		c.changed++
	}
}

func (c *coverage) require(t *testing.T) {
	t.Logf("%d cases, in %d of which a view changed between reads; %d reads, %d with rows, %d without late rows; %d finite bounds",
		c.cases, c.changed, c.reads, c.filled, c.gated, c.bounds)
	if c.cases >= 200 && !t.Failed() && (c.filled < c.reads*2/3 || c.changed < c.cases*2/3 || c.gated == 0 || c.bounds == 0) {
		t.Error("too many cases are trivial")
	}
}
