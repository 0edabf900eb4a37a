package engines_test

import (
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/engines"
)

const schema = `
CREATE STREAM "in-put" (room TEXT, ts TIMESTAMP EVENT TIME, "a""b` + "`" + `c" DOUBLE) WITH (topic = 'r');
CREATE STREAM private (x DOUBLE) WITH (topic = 'p', sync = false);
CREATE MATERIALIZED VIEW mean AS SELECT avg(x) AS m FROM private;
CREATE MATERIALIZED VIEW mean_fleet AS SELECT x FROM private;
CREATE MATERIALIZED VIEW middle AS SELECT median(x) AS m FROM private;
CREATE MATERIALIZED VIEW few AS SELECT room, count(*) AS n FROM "in-put" WHERE room <> 'it''s ${x};' GROUP BY room HAVING n < 3;
CREATE MATERIALIZED VIEW spans AS SELECT max(ts) - min(ts) AS span FROM "in-put";
CREATE MATERIALIZED VIEW common AS SELECT mode(room) AS m FROM "in-put";`

func TestScriptsQuoteAndSayWhatTheyCannotDo(t *testing.T) {
	declared, err := sql.Load([]sql.Source{{Text: schema}})
	if err != nil {
		t.Fatal(err)
	}
	for engine, parts := range map[engines.Engine][]string{
		engines.DuckDB: {`'s3://b/it''s [[]1]/in-put/dt=*/*.parquet'`, `"a""b` + "`" + `c"`, `VIEW "mean_fleet_2"`, `mode("room")`},
		engines.Spark:  {`'s3a://b/it\'s \\[1\\]/in-put'`, "`a\"b``c` DOUBLE", "VIEW `in_put`", `'it\'s \u0024{x}\u003B'`, "column span is left out"},
		engines.Trino:  {`'s3://b/it''s [1]/in-put'`, `('crocoedge', 'in_put', 'ADD')`, "common has no fleet-wide version"},
	} {
		script, err := engines.Script(engine, declared, "S3://b/it's [1]/")
		if err != nil {
			t.Fatal(err)
		}
		for _, part := range append(parts, "private is not synced", "mean over the whole fleet, merged", "few over the whole fleet, from the raw rows",
			"middle has no fleet-wide version. Its files cannot be merged, since a median") {
			if !strings.Contains(script, part) {
				t.Errorf("%s lacks %s:\n%s", engine, part, script)
			}
		}
	}
	if _, err := engines.Script(engines.DuckDB, declared, "https://user:secret@host/x"); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("an HTTP upstream: got %v", err)
	}
}
