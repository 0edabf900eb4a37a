//go:build integration

package bind_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestDuckDBMakesTheSameChanges(t *testing.T) {
	const show = `; SELECT coalesce(string_agg(r, '' ORDER BY r), '') FROM
		(SELECT '[' || k || ' ' || coalesce(s, 'NULL') || ' ' || coalesce(d::TEXT, 'NULL') || ']' AS r FROM t)`
	for script, want := range changes {
		out, err := exec.CommandContext(t.Context(), "duckdb", "-list", "-noheader", "-c", changeSetup+script+show).CombinedOutput()
		if got := strings.TrimSpace(string(out)); err != nil || got != want {
			t.Errorf("%s:\nDuckDB %s, %v\nwant   %s", script, got, err, want)
		}
	}
}
