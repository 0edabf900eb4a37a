//go:build integration

package core_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/mqtt"
)

// Each pair of types is a column that changes from one to the other. Another column goes, and another comes.
func TestDuckDBReadsAcrossChangedColumns(t *testing.T) {
	types := []struct{ name, value string }{
		{"BOOLEAN", "true"}, {"BIGINT", "7"}, {"DOUBLE", "1.5"}, {"TEXT", `"word"`},
		{"TIMESTAMP", `"2026-03-01T10:00:00Z"`},
	}
	g := newGateway(t, readings)
	for era, only := range []string{"lost", "gained"} {
		columns, fields := only+" BIGINT", fmt.Sprintf(`%q:1`, only)
		for i := range len(types) * len(types) {
			kind := types[[]int{i / len(types), i % len(types)}[era]]
			columns, fields = columns+fmt.Sprintf(", c%d %s", i, kind.name), fields+fmt.Sprintf(`,"c%d":%s`, i, kind.value)
		}
		g.schema = "CREATE STREAM s (" + columns + ") WITH (topic = 't');"
		g.restart()
		g.deliver(mqtt.Message{Topic: "t", Payload: []byte("{" + fields + "}")})
		g.check(g.Sync(t.Context()))
	}
	query := fmt.Sprintf(`CREATE TABLE s AS FROM read_parquet('%s/up/s/**/*.parquet', union_by_name = true);
		SELECT count(*), count(lost), count(gained), count(c7), count(c9), count(c9_time) FROM s;
		SELECT count(*) FROM (UNPIVOT (SELECT COLUMNS('^c')::TEXT FROM s) ON COLUMNS(*));`, g.dir)
	out, err := exec.CommandContext(t.Context(), "duckdb", "-csv", "-noheader", "-c", query).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	want(t, "the counts, and all values", strings.Join(strings.Fields(string(out)), " "), "2,1,1,2,1,1 50")
}
