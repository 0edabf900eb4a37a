//go:build integration

package aggfunc_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Wherever one of these picks a row, the order leaves no tie between different values.
var compared = strings.Split(`count(DISTINCT x); sum(DISTINCT n); avg(DISTINCT x) FILTER (WHERE n > 0); count(*) FILTER (WHERE n)
	; max(w) FILTER (WHERE x < 1); stddev(x); stddev_pop(n); variance(DISTINCT n); var_pop(x); covar_pop(y, x); covar_samp(y, n)
	; corr(y, x); corr(DISTINCT y, n); regr_count(y, x); regr_avgx(y, x); regr_avgy(y, x); regr_sxx(y, x); regr_syy(y, x); regr_sxy(y, x)
	; regr_slope(y, x); regr_intercept(y, x); regr_r2(y, x); regr_slope(y, epoch(ts) - 1800000000); bool_and(n > -2); bool_or(x > 2)
	; count_if(x > 1); countif(DISTINCT x > 1); median(x); median(n); median(ts); median(w); median(ts::DATE); median(n > 0); median(DISTINCT n)
	; median(to_days(n)); quantile_cont(x, 0.9); quantile_cont(n, -0.3); quantile_cont(ts, 0.37); quantile_cont(x, 0); quantile_cont(x, 1)
	; quantile_disc(x, 0.7); quantile(n, 0); quantile_disc(w, 1); quantile_disc(n, -0.2); quantile_disc(x, 5 / 6)
	; percentile_cont(0.25) WITHIN GROUP (ORDER BY x DESC); percentile_disc(0.6) WITHIN GROUP (ORDER BY n); mode(g) FILTER (WHERE n > 2)
	; arg_min(x, x * 2); max_by(-n, n); arg_max(w || 'x', w); arg_min_null(nullif(n, -2), n); arg_max_null(nullif(n, 4), n)
	; first(x ORDER BY ts, x); last(x ORDER BY ts, x); first(w ORDER BY n DESC, w DESC); last(n ORDER BY w DESC NULLS FIRST, n)
	; any_value(x ORDER BY n NULLS FIRST, x); any_value(g); string_agg(w ORDER BY ts DESC, w); listagg(n, ' - ' ORDER BY n)
	; string_agg(DISTINCT w, '' ORDER BY w DESC); string_agg(w, NULL ORDER BY w); avg(ts); avg(ts::DATE); avg(to_months(n * 720720))
	; avg(to_hours(n * 1001)); fsum(x); favg(n); sum(n ORDER BY x); stddev(NULL); median(NULL::DOUBLE)`, ";")

func TestMatchesDuckDB(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	script := "SET TimeZone = 'UTC'; CREATE TABLE s (g BIGINT, ts TIMESTAMP, x DOUBLE, y DOUBLE, n BIGINT, w TEXT); INSERT INTO s VALUES "
	var rows []tuple
	for range 1500 {
		r := randomRow(rng, 400, false)
		rows = append(rows, r)
		script += strings.ReplaceAll(fmt.Sprintf("('%v', '%v', '%v', '%v', '%v', '%v'),", r[0], r[1], r[2], r[3], r[4], r[5]), "'NULL'", "NULL")
	}
	for _, rest := range []string{"GROUP BY g ORDER BY g", "WHERE g < 0"} {
		text := "SELECT " + strings.Join(compared, ", ") + " FROM s " + rest
		got, err := ask(t, text, rows)
		must(t, err)
		want := duckDB(t, script+";"+text+";")
		if len(got) != len(want) {
			t.Fatalf("got %d rows, want %d", len(got), len(want))
		}
		for c, call := range compared {
			for i := range got {
				if !agrees(got[i][c], want[i][c]) {
					t.Errorf("%s in row %d: got %v, want %s", strings.TrimSpace(call), i, got[i][c], want[i][c])
					break
				}
			}
		}
	}
}

func duckDB(t *testing.T, script string) [][]string {
	cmd := exec.Command("duckdb", "-bail", "-csv", "-noheader", "-nullvalue", "NULL")
	cmd.Stdin = strings.NewReader(script)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb: %v\n%s", err, out)
	}
	records, err := csv.NewReader(strings.NewReader(string(out))).ReadAll()
	must(t, err)
	return records
}

func agrees(got row.Value, want string) bool {
	switch got.Type {
	case row.Float:
		x, err := strconv.ParseFloat(strings.Replace(want, "-nan", "nan", 1), 64)
		return err == nil && strings.ContainsAny(want, ".en") && (near(got, row.FloatValue(x), 1e-9) || math.Abs(got.Float()-x) < 1e-12)
	case row.Timestamp:
		return got.String() == strings.Replace(want, " ", "T", 1)+"Z"
	}
	return got.String() == want
}
