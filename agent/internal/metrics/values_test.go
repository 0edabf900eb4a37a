package metrics

import (
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/agent/internal/latest"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
)

func TestOddKeysGiveDistinctSeries(t *testing.T) {
	schema, err := sql.Load([]sql.Source{{Text: `CREATE STREAM s (k TEXT, ts TIMESTAMP EVENT TIME, x DOUBLE) WITH (topic = 's');
		CREATE MATERIALIZED VIEW v AS SELECT k AS "1 Key", ts::DATE AS day, sum(x) AS x FROM s GROUP BY ALL`}})
	if err != nil {
		t.Fatal(err)
	}
	table := latest.New(schema.Views[0])
	rows, long := row.NewBatch(table.Columns), strings.Repeat("é", 999)
	add := func(key, day row.Value, x float64) {
		for i, v := range []row.Value{key, day, row.FloatValue(x)} {
			rows.Cols[i].Append(v)
		}
		rows.Weights = append(rows.Weights, 1)
	}
	for _, key := range []row.Value{{}, row.TextValue(""), row.TextValue("\xff"), row.TextValue("\xfe"), row.TextValue(long), row.TextValue(long + "x"), row.TextValue("a")} {
		add(key, row.DateValue(1), 1)
		add(key, row.DateValue(3), math.Inf(-1))
		add(key, row.DateValue(2), 2)
		add(key, row.Value{}, 9)
	}
	table.Add(rows)
	text := string((&Sample{Status: &report.Status{}, Views: []*latest.Table{table}, MaxSeries: 99}).Text())
	seen := map[string]bool{}
	for line := range strings.Lines(text) {
		if seen[line] || !utf8.ValidString(line) || len(line) > 400 {
			t.Errorf("repeated, invalid or long: %q", line)
		}
		seen[line] = true
	}
	if !seen[`crocoedge_view_value{view="v",key_1_key="a",column="x"} -Inf`+"\n"] || !seen[`crocoedge_view_bucket_timestamp_seconds{view="v",key_1_key="a"} 259200`+"\n"] ||
		strings.Count(text, "\ncrocoedge_view_value{") != 6 {
		t.Error(text)
	}
}
