package core_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// prunedSchemas differ in n's type, in a column, and in which column is the event time.
var prunedSchemas = []string{
	`CREATE STREAM log (ts TIMESTAMP, seen TIMESTAMP EVENT TIME, n TEXT, x DOUBLE, room TEXT, ok BOOLEAN) WITH (topic = 'log');`,
	`CREATE STREAM log (ts TIMESTAMP EVENT TIME, seen TIMESTAMP, n BIGINT, x DOUBLE, room TEXT, ok BOOLEAN, added BIGINT) WITH (topic = 'log');
	 CREATE VIEW lately AS SELECT * FROM log WHERE ts > now() - INTERVAL '3 days';`,
}

// prunedGateways returns two gateways with the same rows: one has them in base files, a day each, and the other only in its log.
func prunedGateways(t *testing.T, r *rand.Rand, days int) (pruned, plain *gateway) {
	pruned, plain = newGateway(t, prunedSchemas[0], "upstream.url="), newGateway(t, prunedSchemas[0], "upstream.url=")
	plain.charge(5)
	for day := range days {
		pick := func(options ...string) string { return options[r.IntN(len(options))] }
		insert := fmt.Sprintf(`INSERT INTO log (ts, seen, n, x, room, ok) SELECT now() - i * INTERVAL '1 minute', now() - INTERVAL '5 days', %d + i %% 7, %s, %s, %s FROM (VALUES (0), (1), (5), (6), (700)) v(i)`,
			day*3, pick("i / 4", "-0.0", "NULL", "CASE WHEN i = 5 THEN 'NaN'::DOUBLE ELSE 1 END", "CASE WHEN i > 0 THEN -i END"),
			pick("'hall'", "'attic' || i", "''", "NULL", "CASE WHEN i = 1 THEN '' ELSE 'b' END", "repeat('z', 5000)", "'12'"), pick("true", "false", "i > 1", "NULL"))
		for _, g := range []*gateway{pruned, plain} {
			if day == days/3 {
				g.schema = prunedSchemas[1]
				g.restart()
			}
			g.wait(24 * time.Hour)
			g.query(insert, core.Fresh)
			g.sealLog(rand.New(rand.NewPCG(1, 1)))
		}
	}
	return pruned, plain
}

// sealLog fills the active log file with a message that holds no row.
func (g *gateway) sealLog(r *rand.Rand) {
	for sealed := g.store.Head(); g.store.Sealed() < sealed; g.settle() {
		padding := make([]byte, 17<<10)
		for i := range padding {
			padding[i] = byte(r.Uint32())
		}
		g.store.Append(deltastore.Record{Kind: deltastore.KindRows, Payload: padding})
		g.check(g.Core.Commit())
	}
}

func (g *gateway) outcome(text string) string {
	result, err := g.Query(g.t.Context(), sql.Split(sql.Source{Name: "query", Text: text})[0], core.Fresh)
	if err != nil {
		return "error: " + err.Error()
	}
	return show(result.Rows)
}

func randomCondition(r *rand.Rand, depth int) string {
	if depth > 0 && r.IntN(2) == 0 {
		return fmt.Sprintf([]string{"(%s AND %s)", "(%s AND %s)", "(%s OR %s)", "(%s AND NOT %s)"}[r.IntN(4)], randomCondition(r, depth-1), randomCondition(r, depth-1))
	}
	conditions := []string{
		"ts OP now() - K * INTERVAL '12 hours'", "seen OP now() - K * INTERVAL '1 day'", "ts BETWEEN now() - K * INTERVAL '1 day' AND now() - INTERVAL '2 days'",
		"ts::DATE OP DATE '2026-03-01' + K", "date_trunc('day', ts) OP TIMESTAMP '2026-03-05'", "time_bucket(INTERVAL '6 hours', ts) OP TIMESTAMP '2026-03-08 12:00:00'",
		"hour(ts) OP K", "n OP K", "n IN (K, 30, NULL)", "n NOT IN (K, 3)", "x OP K", "x OP 0", "x OP 'NaN'::DOUBLE", "-x OP K", "1 / x OP 0", "x IS NULL", "isnan(x)",
		"room OP 'hall'", "room OP ''", "room IN ('attic5', 'b')", "room LIKE 'zz%'", "room IS NOT NULL", "ok", "ok IS NULL", "added IS NULL", "added OP K", "coalesce(added, n) OP K",
		"room::BIGINT OP K", "x::BIGINT > 1000", "n * 400000000000000000 < 0", "sqrt(x) < 0",
	}
	op := []string{"<", "<=", "=", ">=", ">", "<>"}[r.IntN(6)]
	return "(" + strings.NewReplacer("OP", op, " K", fmt.Sprint(" ", r.IntN(20)), "(K", fmt.Sprint("(", r.IntN(40))).Replace(conditions[r.IntN(len(conditions))]) + ")"
}

func TestPruningChangesNoAnswerAndNoError(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 0))
	pruned, plain := prunedGateways(t, r, 12)
	want(t, "base files of the oracle", len(plain.baseFiles("log")), 0)
	shapes := []string{
		"SELECT ts, n, x FROM log WHERE $1 AND $2",
		"SELECT count(*), sum(n) FROM (SELECT *, n + 1 AS m FROM log WHERE $1) WHERE $2 AND m > 9",
		"SELECT count(*) FROM (SELECT *, x::BIGINT AS m FROM log) WHERE $1 AND m IS NOT NULL",
		"SELECT n FROM log WHERE $1 UNION ALL SELECT n FROM log WHERE $2 ORDER BY 1",
		"SELECT count(*), count(b.n) FROM (FROM log WHERE $1) a LEFT JOIN (FROM log WHERE $2) b ON a.n = b.n + 3",
		"SELECT count(*) FROM log WHERE $1 AND n > (SELECT avg(n) FROM log)",
		"WITH w AS (FROM log WHERE $1) SELECT (SELECT count(*) FROM w WHERE $2), (SELECT count(*) FROM w)",
		"SELECT n, k FROM (SELECT *, row_number() OVER (ORDER BY ts) AS k FROM log) WHERE $1 ORDER BY k",
		"SELECT count(*) FROM lately WHERE $1",
	}
	readsAll := regexp.MustCompile(`reads every file|reads 12 of 12 files, and 12 of`)
	skipping, failing := 0, 0
	const queries = 400
	for range queries {
		text := strings.NewReplacer("$1", randomCondition(r, 2), "$2", randomCondition(r, 1)).Replace(shapes[r.IntN(len(shapes))])
		got, wanted := pruned.outcome(text), plain.outcome(text)
		// Which bad row is named may depend on where batches end.
		if strings.HasPrefix(wanted, "error: cannot") && strings.HasPrefix(got, "error: cannot") {
			failing++
		} else if got != wanted || strings.HasPrefix(got, "error") {
			t.Fatalf("%s\n got %.300s\nwant %.300s", text, got, wanted)
		}
		if plan := pruned.outcome("EXPLAIN " + text); strings.Contains(plan, "base tables of log") && !readsAll.MatchString(plan) {
			skipping++
		}
	}
	if skipping < queries/4 || failing == 0 || failing > queries/3 {
		t.Errorf("%d queries skipped something, and %d failed", skipping, failing)
	}
}

func (g *gateway) baseFiles(stream string) []string {
	return must(filepath.Glob(filepath.Join(g.dir, "data", "base", stream, "*.parquet")))
}

func TestPrunedFilesAreNotOpened(t *testing.T) {
	g, _ := prunedGateways(t, rand.New(rand.NewPCG(1, 0)), 9)
	for condition, reads := range map[string]string{
		"ts > now() - INTERVAL '1 day'":                      "4 of 9 files, and 1 of their 4 row groups (5 rows)",
		"ts::DATE = '2026-03-07'":                            "4 of 9 files, and 1 of their 4 row groups",
		"date_trunc('day', ts) = '2026-03-07'":               "4 of 9 files, and 1 of their 4 row groups",
		"time_bucket(INTERVAL '1 day', ts) >= '2026-03-09'":  "5 of 9 files, and 2 of their 5 row groups",
		"n IN (30, 99)":                                      "9 of 9 files, and 4 of their 9 row groups",
		"added = 1":                                          "9 of 9 files, and 0 of their 9 row groups",
		"ts > now() AND n < (SELECT max(n) FROM log)":        "every file",
		"ts > now() AND seen > now() - INTERVAL '100 years'": "3 of 9 files, and 0 of their 3 row groups",
	} {
		if plan := g.rows("EXPLAIN SELECT n FROM log WHERE " + condition); !strings.Contains(plan, "base tables of log: reads "+reads) {
			t.Errorf("%s: want %q in %s", condition, reads, plan)
		}
	}
	for _, path := range g.baseFiles("log")[3:8] {
		g.check(os.Truncate(path, 0))
	}
	result := g.query("SELECT count(*) FROM log WHERE ts > now() - INTERVAL '1 day'", core.Fresh)
	want(t, "rows", show(result.Rows), "5")
	want(t, "losses noticed", len(result.Warnings)+len(g.status().Store.Lost), 0)
}

func TestSmallBaseFilesAreMergedWithinADay(t *testing.T) {
	g, r := newGateway(t, readings, "upstream.url="), rand.New(rand.NewPCG(1, 0))
	for hour := range 37 { // from noon to the second midnight
		g.measure("hall", hour)
		g.sealLog(r)
		g.wait(time.Hour)
	}
	want(t, "files", len(g.baseFiles("readings")), 3)
	g.crash()
	want(t, "rows", g.rows("SELECT count(*), sum(temp) FROM readings"), "37 666")
	if plan := g.rows("EXPLAIN SELECT temp FROM readings WHERE ts::DATE = '2026-03-02'"); !strings.Contains(plan, "reads 1 of 3 files, and 1 of their 1 row groups (24 rows)") {
		t.Error(plan)
	}
}

func TestADamagedFileDoesNotStopMerging(t *testing.T) {
	g, r := newGateway(t, readings, "upstream.url="), rand.New(rand.NewPCG(1, 0))
	for n := range 9 {
		g.measure("hall", n)
		if g.sealLog(r); n == 2 {
			g.check(os.Truncate(g.baseFiles("readings")[2], 10))
		}
	}
	want(t, "files", len(g.baseFiles("readings")), 1)
	want(t, "losses", len(g.status().Store.Lost), 1)
	want(t, "rows", g.rows("SELECT count(*), sum(temp) FROM readings"), "8 34")
}

func TestATableIsRecoveredWithoutReadingTheQuietLog(t *testing.T) {
	g, r := newGateway(t, readings+"CREATE TABLE limits (n BIGINT); CREATE TABLE unused (n BIGINT);"), rand.New(rand.NewPCG(1, 0))
	g.charge(5)
	var quiet []string
	for n := range 2 {
		g.query(fmt.Sprintf("INSERT INTO limits VALUES (%d)", n), core.Fresh)
		g.sealLog(r)
		logs := must(filepath.Glob(filepath.Join(g.dir, "data", "log", "*.db")))
		for range 2000 {
			g.store.Append(deltastore.Record{Kind: deltastore.KindRows})
		}
		g.sealLog(r)
		g.sealLog(r)
		quiet = append(quiet, must(filepath.Glob(filepath.Join(g.dir, "data", "log", "*.db")))[len(logs)])
	}
	g.kill()
	for _, path := range quiet {
		g.check(os.Truncate(path, 0))
	}
	g.start()
	want(t, "rows", g.rows("SELECT n FROM limits ORDER BY n"), "0; 1")
	want(t, "losses noticed", len(g.store.Lost()), 0)
}
