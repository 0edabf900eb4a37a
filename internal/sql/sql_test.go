package sql_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

func TestErrorPointsIntoScript(t *testing.T) {
	statements := sql.Split(sql.Source{Name: "q.sql", Text: "SELECT 1; -- one\r\nSELECT 'é',\r\n\t'ü', tmep FROM r;"})
	data, _ := json.Marshal(statements[1])
	var sent sql.Statement
	if err := json.Unmarshal(data, &sent); err != nil {
		t.Fatal(err)
	}
	_, err := sql.Bind(load(t, schema), sent, now)
	want := "q.sql:3:7: unknown column \"tmep\"; did you mean \"temp\"?\n   'ü', tmep FROM r\n        ^"
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

func TestErrorHoldsNoControlCharacters(t *testing.T) {
	_, err := sql.Bind(nil, sql.Statement{Text: "SELECT \"\x1b[2J\""}, now)
	if text := asError(t, err).Error(); strings.Contains(text, "\x1b") {
		t.Errorf("%q", text)
	}
}

func TestLoadReportsEachFaultOnce(t *testing.T) {
	_, err := sql.Load([]sql.Source{
		{Name: "a.sql", Text: "CREATE MATERIALIZED VIEW w AS SELECT nope FROM r;\nCREATE MATERIALIZED VIEW x AS SELECT * FROM unparsed;\nCREATE ALERT a ON unbound WHEN a PUBLISH TO 'a'"},
		{Name: "b.sql", Text: "CREATE STREAM unparsed (a;\nCREATE STREAM unbound (a BOOL);\n" + schema},
	})
	var places []string
	for _, e := range err.(interface{ Unwrap() []error }).Unwrap() {
		places = append(places, fmt.Sprintf("%s:%d", asError(t, e).File, asError(t, e).Line))
	}
	if got := strings.Join(places, " "); got != "a.sql:1 b.sql:1 b.sql:2" {
		t.Errorf("errors at %s:\n%v", got, err)
	}
}

func TestStreamBindsAgainFromItsSQL(t *testing.T) {
	first := load(t, "-- readings\n"+schema).Streams[0]
	if again := load(t, first.SQL).Streams[0]; !reflect.DeepEqual(first, again) {
		t.Errorf("got %+v, want %+v", again, first)
	}
}

func TestClockIsConstant(t *testing.T) {
	q, err := sql.Bind(nil, sql.Statement{Text: "SELECT now(), current_timestamp, current_date"}, -1)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []row.Value{row.TimestampValue(-1), row.TimestampValue(-1), row.DateValue(-1)} {
		if e := q.Root.(*plan.Project).Exprs[i]; e.Kind != expr.KindConst || e.Value != want {
			t.Errorf("column %d is %v, want %v", i, e, want)
		}
	}
}

func TestGrowthIsRefused(t *testing.T) {
	chain := func(first, step string, count int) string {
		text := "SELECT " + first + " AS a0"
		for i := range count {
			text += fmt.Sprintf(", %s AS a%d", strings.ReplaceAll(step, "@", fmt.Sprint("a", i)), i+1)
		}
		return text + " FROM r"
	}
	nest := func(open, inner, close string) string {
		return strings.Repeat(open, 60) + inner + strings.Repeat(close, 60)
	}
	c := load(t, schema)
	for text, want := range map[string]string{
		chain("n", "@ + @", 60):                                                          "terms",
		chain("'text'", "@ || @", 60):                                                    "terms",
		chain("n", "@"+strings.Repeat(" + n", 400), 3):                                   "levels deep",
		"SELECT " + nest("(", "ok", " BETWEEN ok AND ok)") + " FROM r":                   "terms",
		"SELECT " + nest("CASE ", "n", " WHEN 1 THEN 1 WHEN 2 THEN 2 END") + " FROM r":   "terms",
		nest("SELECT *, * FROM (", "SELECT 1", ")"):                                      "1000 columns",
		"SELECT 1 FROM r" + strings.Repeat(", r", 200):                                   "1000 columns",
		"SELECT " + strings.Repeat("(SELECT 1 FROM r) + (SELECT 1 FROM r), ", 600) + "1": "queries and relations",
		"SELECT " + strings.Repeat("(SELECT 1 FROM r), ", 251) + "1":                     "250 subqueries",
		"SELECT * FROM range(60000), range(60000)":                                       "100000 rows",
		"SELECT hop_bucket('1 day', '1 second', ts) FROM r":                              "the limit is 1000",
		"SELECT " + nest("(SELECT max(", "n", ") FROM r)") + " FROM r":                   "queries and relations",
	} {
		if _, err := sql.Bind(c, sql.Statement{Text: text}, now); !strings.Contains(asError(t, err).Message, want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
	// Constants fold away, but the column's name must not grow either.
	q, err := sql.Bind(c, sql.Statement{Text: "SELECT " + nest("CASE ", "1", " WHEN 1 THEN 1 WHEN 2 THEN 2 END")}, now)
	if err != nil || len(q.Schema()[0].Name) > 20_000 {
		t.Errorf("a nested constant CASE failed or has a long name: %v", err)
	}
}

// FuzzSQL checks that any text gives an error with a place, or a plan whose columns and types agree.
func FuzzSQL(f *testing.F) {
	for _, name := range []string{"queries.txt", "refused_queries.txt", "declarations.txt", "answers.txt"} {
		inputs, _ := script(f, name)
		for _, input := range inputs {
			f.Add(input)
		}
	}
	schema := schema + `; CREATE TABLE a (k INT, x INT, s TEXT); CREATE TABLE b (k INT, y INT, s TEXT); CREATE TABLE c (k INT, z DOUBLE);
		CREATE TABLE m (id INT, dev TEXT, ts TIMESTAMP, v DOUBLE); CREATE TABLE p (dev TEXT, ts TIMESTAMP, price INT)`
	c := load(f, schema)
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range sql.Split(sql.Source{Text: text}) {
			if q, err := sql.Bind(c, s, now); err != nil {
				_ = asError(t, err)
			} else {
				checkPlan(t, q.Root)
			}
		}
		loaded, err := sql.Load([]sql.Source{{Text: text}, {Text: schema}})
		if err != nil {
			_ = asError(t, err)
			return
		}
		for _, v := range loaded.Views {
			checkPlan(t, v.Plan)
		}
	})
}

// checkPlan checks that each node's columns and expressions agree with its inputs, and that no placeholder is left.
func checkPlan(t *testing.T, root plan.Node) {
	plan.Walk(root, func(node plan.Node) {
		var read row.Schema
		for _, input := range node.Inputs() {
			read = append(read, input.Schema()...)
		}
		outputs, others := expressions(node)
		for i, e := range outputs {
			if e.Type == row.Null || e.Type != node.Schema()[i].Type {
				t.Fatalf("column %d of %s has type %s", i, describe(node), e.Type)
			}
		}
		for _, e := range slices.Concat(others, outputs) {
			if e != nil && !fits(e, read) {
				t.Fatalf("%s cannot compute %v", describe(node), e)
			}
		}
	})
}

func fits(e *expr.Expr, read row.Schema) bool {
	if e.Kind == expr.KindColumn {
		return e.Column < len(read) && read[e.Column].Type == e.Type
	}
	return !strings.HasPrefix(e.Func, "?") && !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !fits(arg, read) })
}

func expressions(node plan.Node) (outputs, others []*expr.Expr) {
	switch n := node.(type) {
	case *plan.Filter:
		return nil, []*expr.Expr{n.Condition}
	case *plan.Join:
		return nil, []*expr.Expr{n.Condition, n.AsOf}
	case *plan.Rolling:
		return nil, []*expr.Expr{n.Value}
	case *plan.Project:
		return n.Exprs, nil
	case *plan.Aggregate:
		for _, call := range n.Calls {
			others = append(append(others, call.Filter), call.Args...)
		}
		return n.Keys, others
	case *plan.Window:
		for _, call := range n.Calls {
			others = append(append(others, call.Filter), call.Args...)
		}
	}
	return nil, others
}
