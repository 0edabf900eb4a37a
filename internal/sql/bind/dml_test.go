package bind_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm"
)

const preparedAt = 1772366400_000000 // 2026-03-01 12:00 UTC

// listDB applies commands to plain lists of rows.
type listDB struct {
	catalog *catalog.Catalog
	rows    map[string][][]row.Value
	last    catalog.Command
}

func newListDB(t testing.TB, script string) *listDB {
	t.Helper()
	db := &listDB{rows: map[string][][]row.Value{}}
	if err := db.run(script); err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return db
}

func (db *listDB) run(script string) (err error) {
	for _, s := range sql.Split(sql.Source{Text: script}) {
		if db.last, err = sql.Prepare(db.catalog, s, preparedAt); err == nil {
			err = db.apply(db.last)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (db *listDB) apply(command catalog.Command) error {
	switch c := command.(type) {
	case *catalog.Define:
		if db.catalog = c.Catalog; c.Fill != nil {
			return db.apply(c.Fill)
		}
	case *catalog.Insert:
		return db.each(c.Rows, func(r []row.Value) {
			rows := db.rows[c.Relation]
			// The key is always the first column here.
			at := slices.IndexFunc(rows, func(old []row.Value) bool { return old[0] == r[0] })
			if at < 0 || c.OnConflict == catalog.Fail {
				db.rows[c.Relation] = append(rows, r)
			} else if c.OnConflict == catalog.Replace {
				rows[at] = r
			}
		})
	case *catalog.Update:
		return db.each(c.Rows, func(r []row.Value) {
			db.remove(c.Table, r[:len(r)/2])
			db.rows[c.Table] = append(db.rows[c.Table], r[len(r)/2:])
		})
	case *catalog.Delete:
		return db.each(c.Rows, func(r []row.Value) { db.remove(c.Table, r) })
	}
	return nil
}

func (db *listDB) remove(table string, r []row.Value) {
	at := slices.IndexFunc(db.rows[table], func(old []row.Value) bool { return slices.Equal(old, r) })
	db.rows[table] = slices.Delete(db.rows[table], at, at+1)
}

func (db *listDB) each(q *plan.Query, visit func([]row.Value)) error {
	query, err := ivm.NewQuery(q, 0)
	if err != nil {
		return err
	}
	query.Advance(preparedAt)
	pushed := map[string]bool{}
	for _, scan := range plan.Scans(q.Root) {
		batch := row.NewBatch(scan.Columns)
		for _, r := range db.rows[scan.Relation] {
			batch.AppendRow(r, 1)
		}
		if !pushed[scan.Relation] {
			pushed[scan.Relation], _ = true, query.Push(scan.Relation, batch) // Finish repeats any error.
		}
	}
	result, err := query.Finish(preparedAt)
	for i := 0; err == nil && i < result.Len(); i++ {
		visit(result.Row(i, nil))
	}
	return err
}

func (db *listDB) sorted(relation string) string {
	var lines []string
	for _, r := range db.rows[relation] {
		lines = append(lines, fmt.Sprint(r))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

const changeSetup = `CREATE TABLE t (k INTEGER PRIMARY KEY, s VARCHAR(9) DEFAULT 'z', d DATE);
	INSERT INTO t VALUES (1, 'a', '2026-01-01'), (2, 'b', NULL);
	CREATE TABLE u (k INT, v TEXT); INSERT INTO u VALUES (1, 'x'), (1, 'x'), (3, 'y');`

// changes gives the rows of t after each script.
var changes = map[string]string{
	"TRUNCATE t; INSERT INTO t VALUES (2.5, 7, TIMESTAMP '2026-02-01 10:00:00'), ('4', DEFAULT, NULL)":            "[3 7 2026-02-01][4 z NULL]",
	"DELETE FROM t; INSERT INTO t (d, k) VALUES (NULL, -1 + 2)":                                                   "[1 z NULL]",
	"DELETE FROM t; INSERT INTO t SELECT k * 2, v, NULL FROM u ORDER BY -k LIMIT 1":                               "[6 y NULL]",
	"DELETE FROM t; INSERT INTO t BY NAME SELECT '2026-02-01' AS d, 5 AS k":                                       "[5 z 2026-02-01]",
	"DELETE FROM t; INSERT INTO t VALUES (1, 'a', NULL), ((SELECT max(k) FROM u), DEFAULT, NULL)":                 "[1 a NULL][3 z NULL]",
	"INSERT OR IGNORE INTO t (k) VALUES (1), (3)":                                                                 "[1 a 2026-01-01][2 b NULL][3 z NULL]",
	"INSERT INTO t (k) VALUES (1) ON CONFLICT (k) DO NOTHING":                                                     "[1 a 2026-01-01][2 b NULL]",
	"INSERT OR REPLACE INTO t VALUES (1, 'n', NULL)":                                                              "[1 n NULL][2 b NULL]",
	"INSERT OR REPLACE INTO t (k, d) VALUES (1, NULL), (3, NULL)":                                                 "[1 a NULL][2 b NULL][3 z NULL]",
	"INSERT INTO t (k) VALUES (1) ON CONFLICT DO UPDATE SET d = excluded.d, s = excluded.s":                       "[1 z NULL][2 b NULL]",
	"UPDATE t SET s = k, k = k + 10, d = NULL WHERE s < 'b'":                                                      "[11 1 NULL][2 b NULL]",
	"UPDATE t AS x SET s = DEFAULT, d = '2026-05-05' WHERE x.k NOT IN (SELECT k FROM u)":                          "[1 a 2026-01-01][2 z 2026-05-05]",
	"UPDATE t SET s = (SELECT max(v) FROM u WHERE u.k = t.k)":                                                     "[1 x 2026-01-01][2 NULL NULL]",
	"UPDATE t SET s = s || v, d = NULL FROM u WHERE u.k = t.k":                                                    "[1 ax NULL][2 b NULL]",
	"DELETE FROM t USING u WHERE u.k = t.k":                                                                       "[2 b NULL]",
	"DELETE FROM t WHERE k > (SELECT avg(k) FROM t)":                                                              "[1 a 2026-01-01]",
	"DELETE FROM t; CREATE TABLE c AS SELECT k + 1 AS k, v FROM u; INSERT INTO t (k, s) SELECT DISTINCT * FROM c": "[2 x NULL][4 y NULL]",
}

func TestChanges(t *testing.T) {
	for script, want := range changes {
		db := newListDB(t, changeSetup)
		if err := db.run(script); err != nil || db.sorted("t") != want {
			t.Errorf("%s:\n got %s, %v\nwant %s", script, db.sorted("t"), err, want)
		}
	}
}

func TestEqualRowsChangeOnceEach(t *testing.T) {
	db := newListDB(t, changeSetup+"UPDATE u SET v = s FROM t WHERE t.k = u.k; INSERT INTO u DEFAULT VALUES")
	if got := db.sorted("u"); got != "[1 a][1 a][3 y][NULL NULL]" {
		t.Error(got)
	}
	if err := db.run("UPDATE t SET s = v FROM u"); err == nil {
		t.Error("a row took one of several values")
	}
}

func TestInsertIntoStream(t *testing.T) {
	db := newListDB(t, `CREATE STREAM r (n INT, ts TIMESTAMP EVENT TIME) WHERE n > 0;
		INSERT INTO r VALUES (1, NULL), (0, NULL), (2, '2026-01-01'); INSERT INTO r (n) VALUES (3);
		INSERT INTO r (n) SELECT * FROM (VALUES (4), (0), (5)) v (n) ORDER BY n LIMIT 2`)
	want := strings.ReplaceAll("[1 @ @][2 2026-01-01T00:00:00Z @][3 @ @][4 @ @]", "@", "2026-03-01T12:00:00Z")
	if got := db.sorted("r"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func longInsert(rows int) sql.Statement {
	return sql.Statement{Text: "INSERT INTO t VALUES " + strings.Repeat("(-1 + 2, 'text', '2026-01-01'),", rows)}
}

func TestLongValuesAreOneNode(t *testing.T) {
	command, err := sql.Prepare(newListDB(t, changeSetup).catalog, longInsert(30_000), preparedAt)
	if err != nil {
		t.Fatal(err)
	}
	if values, ok := command.(*catalog.Insert).Rows.Root.(*plan.Values); !ok || len(values.Rows) != 30_000 {
		t.Error("the rows are not one list")
	}
}

func BenchmarkInsert10000Rows(b *testing.B) {
	c, s := newListDB(b, changeSetup).catalog, longInsert(10_000)
	for b.Loop() {
		if _, err := sql.Prepare(c, s, preparedAt); err != nil {
			b.Fatal(err)
		}
	}
}

// FuzzPrepare checks that any statement gives a command, or an error with a place.
func FuzzPrepare(f *testing.F) {
	for script := range changes {
		f.Add(script)
	}
	f.Add("EXPLAIN t; CREATE OR REPLACE VIEW v AS FROM t; DROP TABLE t CASCADE")
	c := newListDB(f, changeSetup).catalog
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range sql.Split(sql.Source{Text: text}) {
			if command, err := sql.Prepare(c, s, preparedAt); command == nil {
				requireRefusal(t, text, err, "")
			}
		}
	})
}
