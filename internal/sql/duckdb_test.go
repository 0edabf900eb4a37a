//go:build integration

package sql_test

import (
	"encoding/csv"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

// TestQueriesMatchDuckDB compares the names and rows of each golden plan with DuckDB's.
func TestQueriesMatchDuckDB(t *testing.T) {
	db := &tables{catalog: load(t, schema), rows: map[string]*row.Batch{}}
	setup := "CREATE TABLE r (room TEXT, ts TIMESTAMPTZ, temp DOUBLE, n BIGINT, ok BOOLEAN);" +
		"CREATE VIEW v AS SELECT room, max(temp) AS peak FROM r GROUP BY room;"
	db.rows["r"] = row.NewBatch(db.catalog.Streams[0].Columns)
	for i := range int64(9) {
		room := []row.Value{row.TextValue("kitchen"), row.TextValue("hall"), {}, row.TextValue("kitchen")}[i%4]
		ts := row.TimestampValue(now + i*25*row.Minute)
		values := []row.Value{room, ts, row.FloatValue(18.5 + float64(i*7%9)), row.IntValue(i), row.BoolValue(i%3 == 0), ts}
		if i == 5 {
			values[3], values[4] = row.Value{}, row.Value{}
		}
		db.rows["r"].AppendRow(values, 1)
		setup += strings.ReplaceAll(fmt.Sprintf("INSERT INTO r VALUES ('%v', '%v', %v, %v, %v);", room, ts, values[2], values[3], values[4]), "'NULL'", "NULL")
	}
	peaks, _, err := db.answer("SELECT room, max(temp) FROM r GROUP BY room")
	if err == nil {
		db.rows["v"], err = db.run(peaks)
	}
	if err != nil {
		t.Fatal(err)
	}
	inputs, _ := script(t, "queries.txt")
	for _, text := range inputs {
		db.compare(t, text, setup+text, true)
	}
}

func TestAnswersMatchDuckDB(t *testing.T) {
	db, setup := fixture(t)
	clock := strings.NewReplacer("now()", "TIMESTAMPTZ '2026-03-01 12:00:00'", "current_date", "DATE '2026-03-01'")
	inputs, _ := script(t, "answers.txt")
	for _, text := range inputs {
		ours, theirs, differs := strings.Cut(text, inDuckDB)
		if !differs {
			theirs = ours
		}
		db.compare(t, ours, clock.Replace(setup+theirs), false)
	}
}

func (db *tables) compare(t *testing.T, text, script string, withNames bool) {
	q, got, err := db.answer(text)
	if err != nil {
		t.Errorf("%s: %v", text, err)
		return
	}
	records, err := duckDB(script)
	if err != nil {
		t.Errorf("%s: %v", text, err)
		return
	}
	var want []string
	for _, record := range records[1:] {
		want = append(want, strings.Join(record, "|"))
	}
	if q.Order == nil {
		slices.Sort(want)
	}
	if withNames {
		// DuckDB quotes these words in a column's name, and we do not.
		want = append(want, strings.NewReplacer(`"temp"`, "temp", `"DATE"`, "DATE").Replace(strings.Join(records[0], "|")))
		got = append(got, strings.Join(q.Schema().Names(), "|"))
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s\ngot  %q\nwant %q", text, got, want)
	}
}

// duckDB returns the names and then the rows of a script's result, with values spelled as ours are.
func duckDB(script string) ([][]string, error) {
	out, err := exec.Command("duckdb", "-csv", "-nullvalue", "NULL", "-c", "SET TimeZone = 'UTC'; SET threads = 1;"+script).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("duckdb: %w\n%s", err, out)
	}
	records, err := csv.NewReader(strings.NewReader(string(out))).ReadAll()
	if err != nil || len(records) == 0 {
		return [][]string{nil}, err
	}
	for _, record := range records {
		for i, field := range record {
			if f, err := strconv.ParseFloat(field, 64); err == nil && strings.Contains(field, ".") {
				record[i] = row.FloatValue(f).String()
			} else if at, ok := strings.CutSuffix(field, "+00"); ok {
				record[i] = strings.Replace(at, " ", "T", 1) + "Z"
			}
		}
	}
	return records, nil
}
