//go:build integration

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestDuckDBReadsAnExport(t *testing.T) {
	file := filepath.Join(t.TempDir(), "out.parquet")
	run(t, 0, "", "query", "--scratch", "--output", file,
		`SELECT range AS n, range / 2 AS "N", 'ü' || range AS t, TIMESTAMP '2026-03-01 12:00:00' AS at, nullif(range % 2 = 0, true) AS odd FROM range(70000)`)
	got, err := exec.CommandContext(t.Context(), "duckdb", "-csv", "-noheader", "-c", fmt.Sprintf(
		`SELECT count(*), sum(n), max(N_1), count(DISTINCT t), min(epoch("at")), count(odd) FROM '%s'; SELECT value FROM parquet_kv_metadata('%[1]s') WHERE key = 'crocoedge.exact'`, file)).CombinedOutput()
	if want := "70000,2449965000,34999.5,70000,1772366400.0,35000\ntrue\n"; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
