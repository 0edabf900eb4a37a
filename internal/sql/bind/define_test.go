package bind_test

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// stacked has readers before what they read.
const stacked = `CREATE MATERIALIZED VIEW top AS SELECT max(n) AS n FROM plain;
	CREATE VIEW plain AS SELECT n FROM hourly, t WHERE k = n;
	CREATE MATERIALIZED VIEW hourly AS SELECT time_bucket(INTERVAL '1 hour', ts) AS hour, count(*) AS n FROM r GROUP BY hour
		WITH (retention = '1 day');
	CREATE ALERT high ON r WHEN x > 1 PUBLISH TO 'high';
	CREATE STREAM r (x INT, ts TIMESTAMP EVENT TIME) WITH (topic = 'r', lateness = '1 second', retention = '1 day');
	CREATE TABLE t (k INT PRIMARY KEY, s TEXT DEFAULT 1, d DATE) WITH (file = 't.csv', day_first = true);`

func loadText(text string) (*catalog.Catalog, error) {
	return sql.Load([]sql.Source{{Name: "/etc/edge/a.sql", Text: text}})
}

func stackedDB(t *testing.T) *listDB {
	t.Helper()
	db := newListDB(t, "")
	var err error
	if db.catalog, err = loadText(stacked); err != nil {
		t.Fatal(err)
	}
	return db
}

func scanned(n plan.Node) (names []string) {
	for _, scan := range plan.Scans(n) {
		names = append(names, scan.Relation)
	}
	return names
}

func TestViewsTakeInWhatTheyRead(t *testing.T) {
	db := stackedDB(t)
	top := db.catalog.Views[1].Plan
	if got := scanned(top); !slices.Equal(got, []string{"r", "t"}) {
		t.Fatalf("top scans %v", got)
	}
	if got := *plan.Scans(top)[0].Timing; got != (plan.Timing{EventTime: 1, Arrival: 2, Lateness: 1e6}) {
		t.Errorf("timing %+v", got)
	}
	plan.Walk(top, func(n plan.Node) {
		if _, ok := n.(*plan.Retain); ok {
			t.Error("top took in the retention of hourly")
		}
	})
	if err := db.run("SELECT n FROM HOURLY"); err != nil {
		t.Fatal(err)
	}
	if got := scanned(db.last.(*catalog.Select).Query.Root); !slices.Equal(got, []string{"hourly"}) {
		t.Errorf("a query scans %v", got)
	}
}

func TestTableLoadsAgainFromItsSQL(t *testing.T) {
	db := stackedDB(t)
	if err := db.run(`CREATE TABLE c AS SELECT count(*), 'a' AS "from" FROM t`); err != nil {
		t.Fatal(err)
	}
	if got := db.catalog.Tables[0].File; got.Path != "/etc/edge/t.csv" || got.Options["day_first"] != "true" {
		t.Errorf("file %+v", got)
	}
	for _, table := range db.catalog.Tables {
		if again, err := loadText(table.SQL); err != nil || !reflect.DeepEqual(again.Tables[0], table) {
			t.Errorf("%s differs: %v", table.SQL, err)
		}
	}
}

func TestExplainTargets(t *testing.T) {
	db := stackedDB(t)
	hourly := db.catalog.Views[0]
	for text, own := range map[string]bool{
		"hourly": true, "VIEW hourly": true, "MATERIALIZED VIEW Hourly": true, "SELECT * FROM hourly": true, "FROM hourly": true,
		"SELECT * FROM hourly WHERE n > 1": false, "SELECT * EXCLUDE (n) FROM hourly": false, "SELECT * FROM hourly ORDER BY n LIMIT 3": false,
	} {
		if err := db.run("EXPLAIN " + text); err != nil {
			t.Fatal(err)
		}
		e, limited := db.last.(*catalog.Explain), false
		plan.Walk(e.Plan, func(n plan.Node) {
			_, ok := n.(*plan.TopK)
			limited = limited || ok
		})
		if (e.View == hourly && e.Plan == hourly.Plan) != own || scanned(e.Plan)[0] != "r" || limited != strings.Contains(text, "LIMIT") {
			t.Errorf("EXPLAIN %s gave %+v", text, e)
		}
	}
}

func TestDefineSharesWhatStays(t *testing.T) {
	db := stackedDB(t)
	before := db.catalog
	if err := db.run(`DROP TABLE t CASCADE; DROP VIEW IF EXISTS top; CREATE STREAM IF NOT EXISTS r (other INT);
		CREATE TABLE t (dt DATE) WITH (file = 'x.csv'); CREATE STREAM s (n INT);
		CREATE VIEW v AS FROM t; CREATE OR REPLACE VIEW v AS FROM s; CREATE OR REPLACE TABLE t (dt INT) WITH (file = 'y.csv')`); err != nil {
		t.Fatal(err)
	}
	c := db.catalog
	if !slices.Equal(c.Views, before.Views[:1]) || c.Streams[0] != before.Streams[0] || c.Alerts[0] != before.Alerts[0] ||
		len(c.Macros) != 1 || c.Tables[0].File.Path != "y.csv" || c.Streams[1].Lateness != plan.NoLimit || c.Warnings != nil {
		t.Errorf("got %+v", c)
	}
	if !reflect.DeepEqual(before, stackedDB(t).catalog) {
		t.Error("the old catalog changed")
	}
}

func requireRefusal(t *testing.T, text string, err error, want string) {
	t.Helper()
	if e, ok := errors.AsType[*sql.Error](err); !ok || !strings.Contains(e.Summary(), want) {
		t.Errorf("%.200s:\n got %.300v\nwant %s", text, err, want)
	}
}

func TestRefusedCommands(t *testing.T) {
	for text, want := range map[string]string{
		"INSERT INTO t VALUES (1, 'a')":                                         "1:22: there are 2 values for 3 columns of t",
		"INSERT INTO t (k) VALUES (1), ('x')":                                   `1:32: the column "k" cannot take this value`,
		"INSERT INTO t (k) VALUES (9223372036854775807 + 1)":                    "cannot take this value",
		"INSERT INTO t (k) VALUES (sum(1))":                                     "aggregate",
		"INSERT INTO t (k) VALUES (k)":                                          `unknown column "k"`,
		"INSERT INTO t (d) SELECT true":                                         `the column "d" cannot take`,
		"INSERT INTO t (k, K) VALUES (1, 2)":                                    "named twice",
		"INSERT INTO r (_arrival) VALUES (now())":                               "cannot be set",
		"INSERT INTO top VALUES (1)":                                            "takes no INSERT",
		"INSERT OR REPLACE INTO r (x) VALUES (1)":                               "has no primary key",
		"INSERT INTO t (k) VALUES (1) ON CONFLICT (s) DO NOTHING":               "the columns of the primary key",
		"INSERT INTO t (k) VALUES (1) ON CONFLICT DO UPDATE SET s = 'a'":        `that computes "s"`,
		"INSERT INTO t (k) VALUES (1) ON CONFLICT DO UPDATE SET s = excluded.s": `that leaves "d" unchanged`,
		"UPDATE r SET x = 1":                                                    "append-only",
		"UPDATE t SET k = sum(k)":                                               "aggregate",
		"DELETE FROM t USING t AS o WHERE k = 1":                                "ambiguous",
		"DELETE FROM t RETURNING k":                                             "RETURNING is not supported",
		"SELECT * FROM high":                                                    "is an alert",
		"EXPLAIN DELETE FROM t":                                                 "EXPLAIN of DELETE",
		"CREATE UNIQUE INDEX i ON t (k)":                                        "views index themselves",
		"CREATE TABLE T (a INT)":                                                `the table "t" already exists`,
		"DROP STREAM r":                                                         "read by high, hourly; add CASCADE",
		"DROP TABLE top":                                                        "it takes DROP VIEW",
		"DROP VIEW nothing":                                                     "unknown view",
		"CREATE OR REPLACE VIEW plain AS SELECT 1":                              `cannot replace "plain", which is read by top`,
		"CREATE OR REPLACE VIEW top AS FROM top":                                "in terms of itself",
		"CREATE TABLE c (a INT); CREATE OR REPLACE TABLE c AS FROM c":           "a query that reads it",
	} {
		requireRefusal(t, text, stackedDB(t).run(text), want)
	}
}

func TestRefusedDeclarations(t *testing.T) {
	for text, want := range map[string]string{
		"CREATE VIEW a AS FROM b; CREATE VIEW b AS FROM c; CREATE VIEW c AS FROM a": "a reads b reads c reads a",
		"CREATE VIEW a AS FROM latter; CREATE VIEW later AS SELECT 1":               `did you mean "later"`,
		"CREATE VIEW a AS SELECT 1 REFRESH WHEN PENDING > 1":                        "a plain view stores nothing",
		"INSERT INTO t VALUES (1)":                                                  "run it with crocoedge query",
		"CREATE TABLE t AS SELECT 1":                                                "does not belong",
		"CREATE STREAM s (a INT)":                                                   "has no topic",
		"CREATE TABLE t (dt DATE)":                                                  "reserved",
		"CREATE TABLE t (PRIMARY KEY (a))":                                          "has no columns",
		"CREATE TABLE t (a INT PRIMARY KEY, b INT PRIMARY KEY)":                     "write PRIMARY KEY (a, b)",
		"CREATE TABLE t (a INT UNIQUE)":                                             "a UNIQUE constraint",
		"CREATE TABLE t (a TIMESTAMP DEFAULT now())":                                "must be a constant",
		"CREATE TABLE t (a INT FROM TOPIC(1))":                                      "has no topic",
		"CREATE TABLE t (a INT) WITH (topic = 'a')":                                 "needs a primary key",
		"CREATE TABLE t (a INT FROM TOPIC(2) PRIMARY KEY) WITH (topic = 'a')":       "has no level 2",
		"CREATE TABLE t (a INT) WITH (topic = 'a', file = 'a')":                     "not from both",
		"CREATE TABLE t (a INT) WITH (header = true)":                               "needs a file",
		"CREATE TABLE t (a INT) WITH (file = 'a', date_format = 'DD/MM/YYYY')":      "needs a year",
		viewChain(10_000, false):                                                    "stacked more than 64 deep",
		viewChain(10_000, true):                                                     "stacked more than 64 deep",
	} {
		_, err := loadText(text)
		requireRefusal(t, text, err, want)
	}
	for _, reversed := range []bool{false, true} {
		if _, err := loadText(viewChain(64, reversed)); err != nil {
			t.Error(err)
		}
	}
	requireRefusal(t, "one more", newListDB(t, viewChain(64, false)).run("CREATE VIEW w AS FROM v64"), "stacked more than")
}

func viewChain(length int, reversed bool) string {
	statements := []string{"CREATE TABLE v0 (a INT)"}
	for i := range length {
		statements = append(statements, fmt.Sprintf("CREATE VIEW v%d AS FROM v%d", i+1, i))
	}
	if reversed {
		slices.Reverse(statements)
	}
	return strings.Join(statements, ";\n")
}

func TestTablesManualLoads(t *testing.T) {
	page, err := os.ReadFile("../../../docs/tables.md")
	if err != nil {
		t.Fatal(err)
	}
	c, err := loadText(string(regexp.MustCompile("(?s)```sql(.*?)```").FindSubmatch(page)[1]))
	if err != nil || !slices.Equal(c.Tables[0].Key, []int{0, 1}) || len(c.Tables[1].Payload.Columns) != 3 {
		t.Errorf("got %+v, %v", c, err)
	}
	db := newListDB(t, string(regexp.MustCompile("(?s)<<'SQL'(.*?)\nSQL").FindSubmatch(page)[1]))
	if got := db.sorted("power"); got != "[north 4]" {
		t.Error(got)
	}
}

func BenchmarkLoadViewsAndAlerts(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, "CREATE ALERT a%d ON r WHEN x > %[1]d PUBLISH TO 'a'; CREATE MATERIALIZED VIEW v%[1]d AS FROM hourly WHERE n > %[1]d;\n", i)
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if _, err := loadText(text.String() + stacked); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
