package sql_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

// inDuckDB follows a query of answers.txt that DuckDB cannot run, before one that means the same.
const inDuckDB = " -- DuckDB: "

// tables is a schema with each relation's rows, in the order of their insertion.
type tables struct {
	catalog *catalog.Catalog
	rows    map[string]*row.Batch
}

func fixture(t *testing.T) (db *tables, script string) {
	data, err := os.ReadFile("testdata/fixture.sql")
	if err != nil {
		t.Fatal(err)
	}
	db = &tables{rows: map[string]*row.Batch{}}
	db.execute(t, string(data))
	return db, string(data)
}

// execute runs CREATE and INSERT statements.
func (db *tables) execute(t *testing.T, script string) {
	for _, s := range sql.Split(sql.Source{Text: script}) {
		command, err := sql.Prepare(db.catalog, s, now)
		if err != nil {
			t.Fatal(err)
		}
		if define, ok := command.(*catalog.Define); ok {
			db.catalog = define.Catalog
			continue
		}
		insert := command.(*catalog.Insert)
		added, err := db.run(insert.Rows)
		if err != nil {
			t.Fatal(err)
		}
		if db.rows[insert.Relation] == nil {
			db.rows[insert.Relation] = row.NewBatch(insert.Rows.Schema())
		}
		db.rows[insert.Relation].AppendBatch(added)
	}
}

func (db *tables) run(q *plan.Query) (*row.Batch, error) {
	query, err := ivm.NewQuery(q, 0)
	if err != nil {
		return nil, err
	}
	query.Advance(now)
	for _, input := range query.Inputs() {
		if rows := db.rows[input.Relation]; rows != nil {
			if err := query.Push(input.Relation, rows); err != nil {
				return nil, err
			}
		}
	}
	return query.Finish(now)
}

// answer returns a query's rows, sorted unless it has an order of its own.
func (db *tables) answer(text string) (*plan.Query, []string, error) {
	q, err := sql.Bind(db.catalog, sql.Statement{Text: text}, now)
	if err != nil {
		return nil, nil, err
	}
	rows, err := db.run(q)
	if err != nil {
		return nil, nil, err
	}
	lines := rowLines(rows)
	if q.Order == nil {
		slices.Sort(lines)
	}
	return q, lines, nil
}

func rowLines(b *row.Batch) (lines []string) {
	for i, weight := range b.Weights {
		var fields []string
		for _, v := range b.Row(i, nil) {
			fields = append(fields, v.String())
		}
		lines = append(lines, slices.Repeat([]string{strings.Join(fields, "|")}, int(weight))...)
	}
	return lines
}

// TestAnswers holds queries to the rows that TestAnswersMatchDuckDB has confirmed.
func TestAnswers(t *testing.T) {
	db, _ := fixture(t)
	golden(t, "answers.txt", func(text string) (string, error) {
		_, lines, err := db.answer(text)
		return fmt.Sprintf("[%s]", strings.Join(lines, "; ")), err
	})
}

// TestViewsAgreeWithQueries gives a view every row twice while time passes, and takes one copy back.
func TestViewsAgreeWithQueries(t *testing.T) {
	db, _ := fixture(t)
	inputs, _ := script(t, "answers.txt")
	for _, text := range inputs {
		text, _, _ = strings.Cut(text, inDuckDB)
		q, want, err := db.answer(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		view := db.view(t, text, q.Width)
		for i, weight := range []int64{1, 1, -1} {
			for _, input := range view.Inputs() {
				if rows := db.rows[input.Relation]; rows != nil {
					view.Push(input.Relation, &row.Batch{Cols: rows.Cols, Weights: slices.Repeat([]int64{weight}, rows.Len())})
				}
			}
			view.Commit(now-int64(2-i)*13*row.Hour, nil)
		}
		var got []string
		for rows := range view.Rows() {
			got = append(got, rowLines(rows)...)
		}
		slices.Sort(got)
		slices.Sort(want)
		if failed, cause := view.Failures(); failed != 0 || !slices.Equal(got, want) {
			t.Errorf("%s\nthe view has  %q %s\nthe query has %q", text, got, cause, want)
		}
	}
}

func (db *tables) view(t *testing.T, text string, width int) *ivm.View {
	var names []string
	for i := range width {
		names = append(names, fmt.Sprint("c", i))
	}
	create := fmt.Sprintf("CREATE MATERIALIZED VIEW tested (%s) AS %s", strings.Join(names, ", "), text)
	command, err := sql.Prepare(db.catalog, sql.Statement{Text: create}, now)
	if err != nil {
		t.Fatal(err)
	}
	root := command.(*catalog.Define).Catalog.Views[0].Plan
	checkPlan(t, root)
	view, err := ivm.NewView(root)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return view
}

func TestScalarSubqueryOfSeveralRowsFails(t *testing.T) {
	db, _ := fixture(t)
	for _, text := range []string{"SELECT (SELECT k FROM c)", "SELECT (SELECT y FROM b WHERE b.k = c.k) FROM c"} {
		if _, lines, err := db.answer(text); err == nil || !strings.Contains(err.Error(), "more than one row") {
			t.Errorf("%s gave %q, %v", text, lines, err)
		}
	}
}
