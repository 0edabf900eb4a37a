package core_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
)

func (g *gateway) try(text string) error {
	_, err := g.Query(g.t.Context(), sql.Split(sql.Source{Name: "query", Text: text})[0], core.Fresh)
	return err
}

func (g *gateway) exec(format string, args ...any) {
	g.t.Helper()
	g.check(g.try(fmt.Sprintf(format, args...)))
}

func (g *gateway) refuses(text, because string) {
	g.t.Helper()
	if err := g.try(text); err == nil || !strings.Contains(err.Error(), because) {
		g.t.Errorf("%s: got %v, want an error with %q", text, err, because)
	}
}

func TestStatementsAreAllOrNothing(t *testing.T) {
	g := newGateway(t, `CREATE TABLE t (k BIGINT PRIMARY KEY, v TEXT NOT NULL); CREATE TABLE bag (x BIGINT);`)
	g.exec("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
	g.refuses("INSERT INTO t VALUES (4, 'd'), (2, 'again')", "duplicate primary key k = 2")
	g.refuses("INSERT INTO t VALUES (5, 'e'), (6, NULL)", "v must not be NULL")
	g.refuses("UPDATE t SET k = 3 WHERE k = 1", "duplicate primary key k = 3")
	g.refuses("CREATE TABLE u (x BIGINT)", "--scratch")
	g.exec("UPDATE t SET k = 4 - k")
	g.exec("INSERT OR REPLACE INTO t VALUES (2, 'B'), (7, 'g')")
	g.exec("INSERT OR IGNORE INTO t VALUES (7, 'ignored')")
	g.exec("INSERT INTO bag VALUES (1), (1), (NULL), (2)")
	g.exec("UPDATE bag SET x = x + 1")
	g.exec("DELETE FROM bag WHERE x = 3")
	want(t, "t, in the order of insertion", g.rows("SELECT * FROM t"), "3 a; 2 B; 1 c; 7 g")
	g.crash()
	want(t, "t after a crash", g.rows("SELECT * FROM t ORDER BY k"), "1 c; 2 B; 3 a; 7 g")
	want(t, "by key", g.rows("SELECT v FROM t WHERE k = 3"), "a")
	want(t, "bag", g.rows("SELECT * FROM bag ORDER BY x"), "2; 2; NULL")
}

func TestTableSurvivesEditsOfItsDefinition(t *testing.T) {
	const view = "; CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n, sum(v) AS s FROM t"
	g := newGateway(t, "CREATE TABLE t (v BIGINT, note TEXT)"+view)
	g.exec("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
	for i, step := range []struct{ columns, change, rows, total string }{
		{"v BIGINT", "DELETE FROM t WHERE v = 1", "2; 3", "2 5"},
		{"v BIGINT, note TEXT", "UPDATE t SET v = v + 1", "3 NULL; 4 NULL", "2 7"},
		{"unit TEXT NOT NULL DEFAULT 'C', v DOUBLE", "UPDATE t SET v = v + 0.5", "C 3.5; C 4.5", "2 8"},
		{"unit TEXT NOT NULL DEFAULT 'F', v DOUBLE", "DELETE FROM t WHERE v > 4", "C 3.5", "1 3.5"},
	} {
		g.schema = "CREATE TABLE t (" + step.columns + ")" + view
		g.restart()
		g.exec("%s", step.change)
		for range 2 {
			want(t, fmt.Sprint("rows after edit ", i), g.rows("SELECT * FROM t ORDER BY v"), step.rows)
			want(t, fmt.Sprint("view after edit ", i), g.rows("SELECT * FROM total"), step.total)
			g.crash()
		}
	}
}

func TestTableFromATopic(t *testing.T) {
	g := newGateway(t, `CREATE TABLE rooms (room TEXT FROM TOPIC(2) PRIMARY KEY, floor BIGINT) WITH (topic = 'config/+');`)
	for _, m := range [][2]string{{"a", `{"floor":1}`}, {"b", `{"floor":2}`}, {"a", `{"floor":3}`}, {"b", ""}, {"c", ""}, {"a", "{"}} {
		g.deliver(mqtt.Message{Topic: "config/" + m[0], Payload: []byte(m[1])})
	}
	g.restart()
	want(t, "rows", g.rows("SELECT * FROM rooms"), "a 3")
	want(t, "status", fmt.Sprint(g.status().Tables["rooms"]), "{1 6 1 }")
	g.check(g.Sync(t.Context()))
	want(t, "files upstream", len(g.upstreamFiles("rooms")), 1)
}

func TestTableKeepsItsRowsWhenItsFileIsBad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "limits.csv")
	save := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	save("freezer;limit\na;-18\nb;-20\n")
	g := newGateway(t, `CREATE TABLE limits (freezer TEXT PRIMARY KEY, "limit" DOUBLE) WITH (file = '`+path+`');
		CREATE MATERIALIZED VIEW total AS SELECT sum("limit") AS total FROM limits;`)
	want(t, "at first", g.rows("SELECT * FROM total"), "-38")
	for _, bad := range []string{"", "freezer;limit\na;cold\n"} {
		save(bad)
		g.restart()
		want(t, "with a bad file", g.rows("SELECT * FROM total"), "-38")
		want(t, "status names the file", strings.Contains(g.status().Tables["limits"].LastError, path), true)
	}
	save("freezer;limit\na;-18\nc;-5\n")
	g.restart()
	want(t, "with a new file", g.rows("SELECT * FROM total"), "-23")
}

func TestJoinViewUnderAnyHistory(t *testing.T) {
	const join = "SELECT floor, count(*) AS n, sum(temp) AS total FROM readings JOIN rooms USING (room) GROUP BY floor"
	for seed, mode := range []string{"deferred", "eager", "recompute"} {
		g := newGateway(t, readings+`CREATE TABLE rooms (room TEXT PRIMARY KEY, floor BIGINT);
			CREATE MATERIALIZED VIEW floors AS `+join+` REFRESH WHEN PENDING > 30;`, "maintenance.mode="+mode)
		random := rand.New(rand.NewPCG(uint64(seed), 2))
		floors, temps := map[string]int{}, map[string][]int{}
		for range 700 {
			room, n := string(rune('a'+random.IntN(5))), random.IntN(4)
			switch choice := random.IntN(100); {
			case choice < 55:
				temps[room] = append(temps[room], n)
				g.measure(room, n)
				g.wait(time.Second)
			case choice < 80:
				floors[room] = n
				g.exec("INSERT OR REPLACE INTO rooms VALUES ('%s', %d)", room, n)
			case choice < 88:
				delete(floors, room)
				g.exec("DELETE FROM rooms WHERE room = '%s'", room)
			case choice < 90:
				g.crash()
			case choice < 91:
				g.restart()
			default:
				want(t, mode+" view", g.rows("SELECT * FROM floors ORDER BY floor"), byFloor(floors, temps))
				want(t, mode+" query", g.rows(join+" ORDER BY floor"), byFloor(floors, temps))
			}
		}
		if _, err := os.Stat(filepath.Join(g.dir, "data", "base", "rooms")); err != nil {
			t.Error("the table's changes never reached the base tables")
		}
	}
}

func byFloor(floors map[string]int, temps map[string][]int) string {
	groups := map[int][2]int{}
	for room, floor := range floors {
		for _, temp := range temps[room] {
			groups[floor] = [2]int{groups[floor][0] + 1, groups[floor][1] + temp}
		}
	}
	var rows []string
	for _, floor := range slices.Sorted(maps.Keys(groups)) {
		rows = append(rows, fmt.Sprint(floor, groups[floor][0], groups[floor][1]))
	}
	return strings.Join(rows, "; ")
}

func TestRollingWindowRetractsAsTimePasses(t *testing.T) {
	g := newGateway(t, readings+`CREATE MATERIALIZED VIEW recent AS SELECT count(*) AS n FROM readings
		WHERE ts > now() - INTERVAL '1 hour' REFRESH WHEN INTERVAL '5 minutes' WITH (sync = false);`)
	stale := func() string {
		result := g.query("SELECT * FROM recent", core.Stale)
		return fmt.Sprint(show(result.Rows), " ", result.Exact)
	}
	g.measure("x", 1)
	g.wait(30 * time.Minute)
	g.measure("x", 1)
	g.wait(29 * time.Minute)
	want(t, "at 59 minutes", stale(), "2 true")
	g.restart()
	g.wait(2 * time.Minute)
	want(t, "at 61", stale(), "2 false")
	g.wait(4 * time.Minute)
	want(t, "at 65", stale(), "1 true")
	g.wait(26 * time.Minute)
	want(t, "fresh at 91", g.rows("SELECT * FROM recent"), "0")
	g.wait(time.Hour)
	want(t, "deadline once it is empty", g.Core.Deadline(), core.Never)
}

func TestRetentionDropsOldBucketsButNotUpstream(t *testing.T) {
	g := newGateway(t, readings+`CREATE MATERIALIZED VIEW daily AS SELECT time_bucket(INTERVAL '1 day', ts) AS day, count(*) AS n
		FROM readings GROUP BY day WITH (retention = '2 days');`)
	g.charge(5)
	for range 5 {
		g.measure("x", 1)
		g.wait(24 * time.Hour)
	}
	want(t, "days, while they wait for upload", g.rows("SELECT count(*) FROM daily"), "5")
	g.charge(100)
	want(t, "days, once uploaded", g.rows("SELECT count(*) FROM daily"), "2")
	first := g.upstreamFiles("daily")[0]
	before := must(os.ReadFile(first))

	g.restart()
	g.measureAt("x", noon+row.Minute, 1)
	g.check(g.Sync(t.Context()))
	want(t, "days, after a late row", g.rows("SELECT count(*) FROM daily"), "2")
	want(t, "late rows", g.status().Views["daily"].LateRows, 1)
	want(t, "rows of the stream", g.rows("SELECT count(*) FROM readings"), "6")
	want(t, "the first day's file is untouched", string(must(os.ReadFile(first))) == string(before), true)
}

func TestQueryOverItsMemoryLimitFailsAlone(t *testing.T) {
	g := newGateway(t, readings, "memory.query=1MiB")
	for i := range 300 {
		g.measure("x", i)
	}
	g.refuses("SELECT a.temp, b.temp, c.temp FROM readings a, readings b, readings c", "memory")
	g.measure("x", 1)
	want(t, "rows", g.rows("SELECT count(*) FROM readings"), "301")
}
