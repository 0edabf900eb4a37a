package partial_test

import (
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/sql"
)

func TestOnlyMissingStatesAreAdded(t *testing.T) {
	for query, want := range map[string]string{
		"k, count(*) AS a, sum(x) AS b, min(x) AS c, bool_or(x > 1) AS d FROM r GROUP BY k": "",
		"k, avg(x) AS a, count(x) AS b FROM r GROUP BY k":                                   "",
		"k, avg(x) AS a FROM r GROUP BY k":                                                  "_count_x",
		"sum(x) AS a FROM r GROUP BY k":                                                     "_key_k",
		"round(avg(x), 1) AS a FROM r":                                                      "_count_x _avg_x",
		"stddev(x) AS a, avg(x) AS b, count(x) AS c FROM r":                                 "_avg_rest_x",
		"var_pop(k) AS a, count(k) AS b FROM r":                                             "_avg_k _avg_rest_k",
		"k, arg_max(x, _arrival) AS a FROM r GROUP BY k":                                    "_first_arrival",
		"avg(x) AS a, median(x) AS b FROM r":                                                "",
		"k, avg(x) AS a FROM r GROUP BY k HAVING a > 1":                                     "",
		"avg(x) AS a FROM r WITH (partial_states = false)":                                  "",
	} {
		schema, err := sql.Load([]sql.Source{{Text: "CREATE STREAM r (k BIGINT, x DOUBLE) WITH (topic = 'r'); CREATE MATERIALIZED VIEW v AS SELECT " + query}})
		if err != nil {
			t.Fatal(err)
		}
		columns := schema.Views[0].Columns
		if got := strings.Join(columns[columns.Shown():].Names(), " "); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}
