package sql_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

const (
	now    = 1772366400_000000 // 2026-03-01 12:00 UTC
	schema = `CREATE STREAM r (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE, n BIGINT, ok BOOLEAN)
		WITH (topic = 's/+/env');
		CREATE MATERIALIZED VIEW v AS SELECT room, max(temp) AS peak FROM r GROUP BY room`
)

func load(t testing.TB, text string) *catalog.Catalog {
	t.Helper()
	c, err := sql.Load([]sql.Source{{Name: "schema.sql", Text: text}})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// script reads a golden file: each case is a line of SQL, and its output on indented lines.
func script(t testing.TB, name string) (inputs []string, whole string) {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "\t") {
			inputs = append(inputs, strings.TrimSuffix(line, "\n"))
		}
	}
	return inputs, string(data)
}

func golden(t *testing.T, name string, run func(string) (string, error)) {
	inputs, want := script(t, name)
	var all strings.Builder
	for _, input := range inputs {
		output, err := run(input)
		if err != nil {
			output = "error " + asError(t, err).Summary()
		}
		got := input + "\n\t" + strings.ReplaceAll(strings.TrimSpace(output), "\n", "\n\t") + "\n"
		if all.WriteString(got); !*update && !strings.Contains(want, got) {
			t.Errorf("differs from testdata/%s:\n%s", name, got)
		}
	}
	if *update {
		if err := os.WriteFile("testdata/"+name, []byte(all.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !t.Failed() && all.String() != want {
		t.Errorf("testdata/%s expects further lines", name)
	}
}

func asError(t testing.TB, err error) *sql.Error {
	t.Helper()
	e, ok := errors.AsType[*sql.Error](err)
	if !ok || e.Line < 1 || e.Column < 1 || e.Message == "" {
		t.Fatalf("want an SQL error with a place, got %v", err)
	}
	return e
}

func TestQueries(t *testing.T) {
	c := load(t, schema)
	for _, name := range []string{"queries.txt", "refused_queries.txt"} {
		golden(t, name, func(text string) (string, error) {
			q, err := sql.Bind(c, sql.Statement{Text: text}, now)
			if err != nil {
				return "", err
			}
			text = fmt.Sprintf("%v\n%s", describeSchema(q.Schema()), describe(q.Root))
			if q.Order != nil || q.Limit != plan.NoLimit || q.Offset != 0 {
				text += fmt.Sprintf("\norder %v limit %d offset %d", q.Order, q.Limit, q.Offset)
			}
			return text, nil
		})
	}
}

func TestDeclarations(t *testing.T) {
	golden(t, "declarations.txt", func(text string) (string, error) {
		// The case comes before the stream that it reads.
		c, err := sql.Load([]sql.Source{{Text: text}, {Name: "schema.sql", Text: schema}})
		if err != nil {
			return "", err
		}
		var out strings.Builder
		for _, s := range c.Streams[:len(c.Streams)-1] {
			fmt.Fprintf(&out, "%s topic %s where %v\n%v\n", describeRelation(s.Relation), s.Topic, s.Where, s.Payload)
		}
		for _, v := range slices.DeleteFunc(c.Views, func(v *catalog.View) bool { return v.Name == "v" }) {
			fmt.Fprintf(&out, "%s high %v refresh %s\n%s\n", describeRelation(v.Relation), v.HighPriority, describeRefresh(v.Refresh), describe(v.Plan))
		}
		for _, table := range c.Tables {
			fmt.Fprintf(&out, "%s key %v\n", describeRelation(table.Relation), table.Key)
		}
		for _, m := range c.Macros {
			fmt.Fprintf(&out, "%s is %s\n", m.Name, describe(m.Plan))
		}
		for _, a := range c.Alerts {
			on := fmt.Sprint(a.Relation, " missing resolves ", a.ResolveMissing)
			if a.Stream != nil {
				on = a.Stream.Name
			}
			fmt.Fprintf(&out, "%s on %s where %v per %v when %v for %v clear %v silent %v topic %v retained %v\n",
				a.Name, on, a.Where, a.Per, a.When, a.For, a.Clear, a.SilentFor, a.Topic, a.Retained)
		}
		return out.String() + strings.Join(c.Warnings, "\n"), nil
	})
}

func describeSchema(schema row.Schema) string {
	var columns []string
	for _, c := range schema {
		text := c.Name + " " + c.Type.String()
		if c.Hidden {
			text += " hidden"
		}
		columns = append(columns, text)
	}
	return "(" + strings.Join(columns, ", ") + ")"
}

func describeRelation(r catalog.Relation) string {
	return fmt.Sprintf("%s %v time %d sync %v %v", r.Name, describeSchema(r.Columns), r.TimeColumn, r.Sync, r.SyncInterval)
}

func describeRefresh(r *catalog.Refresh) string {
	if r == nil {
		return "on demand"
	}
	var parts []string
	for _, part := range r.Parts {
		parts = append(parts, describeRefresh(part))
	}
	return map[catalog.RefreshKind]string{
		catalog.RefreshAll:      "(" + strings.Join(parts, " and ") + ")",
		catalog.RefreshAny:      "(" + strings.Join(parts, " or ") + ")",
		catalog.RefreshInterval: r.Interval.String(),
		catalog.RefreshChange:   fmt.Sprintf("#%d by %v percent=%v", r.Column, r.Amount, r.Percent),
		catalog.RefreshAt:       fmt.Sprint("at ", r.TimeOfDay, " in ", r.Zone),
		catalog.RefreshPending:  fmt.Sprintf("%d rows", r.Rows),
	}[r.Kind]
}

func describe(n plan.Node) string {
	switch n := n.(type) {
	case *plan.Scan:
		return fmt.Sprintf("scan %s append-only=%v", n.Relation, n.AppendOnly)
	case *plan.Values:
		return fmt.Sprint("values ", n.Rows)
	case *plan.Clock:
		return "clock"
	case *plan.Union:
		var parts []string
		for _, part := range n.Parts {
			parts = append(parts, describe(part))
		}
		return "union (" + strings.Join(parts, "), (") + ")"
	}
	return describe(n.Inputs()[0]) + " | " + describeStep(n)
}

func describeStep(n plan.Node) string {
	switch n := n.(type) {
	case *plan.Filter:
		return fmt.Sprintf("filter %v", n.Condition)
	case *plan.Project:
		return fmt.Sprintf("project %v", n.Exprs)
	case *plan.Aggregate:
		var calls []string
		for _, c := range n.Calls {
			calls = append(calls, fmt.Sprintf("{%s %v %s}", c.Func, c.Args, c.Type))
		}
		return fmt.Sprintf("group %v %v", n.Keys, calls)
	case *plan.Join:
		kind := []string{"inner", "left", "full", "semi", "anti"}[n.Kind]
		return fmt.Sprintf("%s join (%s) on %v", kind, describe(n.Right), n.Condition)
	case *plan.TopK:
		return fmt.Sprintf("top %d after %d per %v by %v", n.Limit, n.Offset, n.Partition, n.Order)
	case *plan.Rolling:
		return fmt.Sprintf("rolling %v %s %v", n.Value, n.Op, n.Bound)
	case *plan.Retain:
		return fmt.Sprintf("retain by #%d", n.Column)
	}
	return fmt.Sprintf("%T", n)
}
