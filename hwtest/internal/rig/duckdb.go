//go:build linux

package rig

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// Quote makes an SQL string.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// DuckDB runs a SELECT in the DuckDB CLI, in UTC.
func DuckDB(t T, sql string) (rows []map[string]any) {
	t.Helper()
	out := Start(t, "duckdb", "-init", os.DevNull, "-json", "-bail", "-c",
		"SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'; "+sql).Output()
	// Some versions print no rows as nothing, and some as "[{]".
	if out = strings.TrimSpace(out); out != "" && out != "[{]" {
		Must(t, json.Unmarshal([]byte(out), &rows))
	}
	return rows
}

// SameRows requires two DuckDB tables to hold the same rows, each as often, and not to be empty.
func SameRows(t T, what, columns, got, want string) {
	t.Helper()
	requireNone(t, what, fmt.Sprintf(`
		WITH got AS MATERIALIZED (SELECT %[1]s FROM %[2]s), want AS MATERIALIZED (SELECT %[1]s FROM %[3]s)
		SELECT 'extra ' || x::TEXT AS fault FROM (FROM got EXCEPT ALL FROM want) x
		UNION ALL SELECT 'missing ' || x::TEXT FROM (FROM want EXCEPT ALL FROM got) x
		UNION ALL SELECT 'nothing to compare' WHERE NOT EXISTS (FROM want)`, columns, got, want))
}

// SameGroups requires one row for each key in both tables, with equal exact columns and floats
// that agree to 1e-9.
func SameGroups(t T, what string, keys, exact, floats []string, got, want string) {
	t.Helper()
	differs := []string{"g.present IS NULL", "w.present IS NULL"}
	for _, c := range exact {
		differs = append(differs, fmt.Sprintf("g.%[1]s IS DISTINCT FROM w.%[1]s", c))
	}
	for _, c := range floats {
		differs = append(differs, fmt.Sprintf("(abs(g.%[1]s - w.%[1]s) <= 1e-9 * greatest(1, abs(w.%[1]s))) IS NOT TRUE", c))
	}
	requireNone(t, what, fmt.Sprintf(`
		WITH got AS MATERIALIZED (SELECT *, true AS present FROM %[1]s), want AS MATERIALIZED (SELECT *, true AS present FROM %[2]s)
		SELECT concat('got ', g::TEXT, ', want ', w::TEXT) AS fault FROM got g FULL JOIN want w USING (%[3]s) WHERE %[4]s
		UNION ALL SELECT concat_ws(' ', 'doubled', %[3]s) FROM got GROUP BY %[3]s HAVING count(*) > 1
		UNION ALL SELECT 'nothing to compare' WHERE NOT EXISTS (FROM want)`,
		got, want, strings.Join(keys, ", "), strings.Join(differs, " OR ")))
}

func requireNone(t T, what, faults string) {
	t.Helper()
	if rows := DuckDB(t, "SELECT count(*) OVER () AS faults, fault FROM ("+faults+") LIMIT 5"); len(rows) > 0 {
		t.Fatalf("%s: %v faults, among them %v", what, rows[0]["faults"], rows)
	}
}
