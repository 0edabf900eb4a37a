package impact_test

import (
	"fmt"
	"testing"

	"github.com/crocoedge/crocoedge/impact"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql"
)

func TestCalmRanges(t *testing.T) {
	for when, want := range map[string]string{
		"x > 30":                   "x:[,30]",
		"30 > x":                   "x:[30,]",
		"n >= 3":                   "n:[,2.9999999999999996]",
		"x NOT BETWEEN 2 AND 8":    "x:[2,8]",
		"x > 30 OR n < 0":          "x:[,30]n:[0,]",
		"abs(n) = 4 AND x < -18.5": "x:[-18.5,]",
		"abs(n) = 4 OR x < -18.5":  "",
	} {
		schema, err := sql.Load([]sql.Source{{Text: "CREATE STREAM s (x DOUBLE, n BIGINT) WITH (topic = 's'); CREATE ALERT a ON s WHEN " + when + " PUBLISH TO 'a'"}})
		if err != nil {
			t.Fatal(err)
		}
		columns, got := schema.Streams[0].Columns, ""
		calm := impact.CalmRanges([]*expr.Expr{schema.Alerts[0].When}, columns)
		for i, column := range columns {
			if ends, found := calm[i]; found {
				got += fmt.Sprintf("%s:[%s,%s]", column.Name, end(ends[0]), end(ends[1]))
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", when, got, want)
		}
	}
}

func end(limit *float64) string {
	if limit == nil {
		return ""
	}
	return fmt.Sprint(*limit)
}
