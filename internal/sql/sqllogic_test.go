//go:build integration

package sql_test

import (
	"crypto/md5"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// logicCase is a query of a sqllogictest file. Its results are all integers.
type logicCase struct {
	place, text, want string
	sorted            bool
}

// TestSQLLogic holds every query to the result in its file, with no exceptions.
func TestSQLLogic(t *testing.T) {
	total := 0
	for _, name := range []string{"select1.test", "select2.test"} {
		setup, cases := readLogicFile(t, name)
		db := &tables{rows: map[string]*row.Batch{}}
		db.execute(t, setup)
		for _, c := range cases {
			if got := c.spell(db.records(t, c)); got != c.want {
				t.Errorf("%s: %s\ngot  %q\nwant %q", c.place, c.text, got, c.want)
			}
		}
		total += len(cases)
	}
	if total != 2000 {
		t.Errorf("ran %d queries, want 2000", total)
	}
}

func readLogicFile(t *testing.T, name string) (setup string, cases []logicCase) {
	data, err := os.ReadFile(filepath.Join(os.Getenv("CROCOEDGE_TEST_DATA"), "sqllogictest", name))
	if err != nil {
		t.Fatalf("%v: set CROCOEDGE_TEST_DATA as docs/testing.md says", err)
	}
	line := 1
	for record := range strings.SplitSeq(string(data), "\n\n") {
		head, body, _ := strings.Cut(strings.TrimSpace(record), "\n")
		switch {
		case head == "statement ok":
			setup += body + ";"
		case strings.HasPrefix(head, "query"):
			text, want, _ := strings.Cut(body, "----")
			cases = append(cases, logicCase{fmt.Sprintf("%s:%d", name, line), text, strings.TrimSpace(want), strings.Contains(head, "rowsort")})
		}
		line += strings.Count(record, "\n") + 2
	}
	return setup, cases
}

func (db *tables) records(t *testing.T, c logicCase) (records [][]string) {
	q, err := sql.Bind(db.catalog, sql.Statement{Text: c.text}, now)
	if err != nil {
		t.Fatalf("%s: %v", c.place, err)
	}
	rows, err := db.run(q)
	if err != nil {
		t.Fatalf("%s: %v", c.place, err)
	}
	for _, line := range rowLines(rows) {
		records = append(records, strings.Split(line, "|"))
	}
	return records
}

// spell writes a result as the files do: numbers without their fractions, and a hash in the place of many.
func (c logicCase) spell(records [][]string) string {
	for _, record := range records {
		for i, field := range record {
			if f, err := strconv.ParseFloat(field, 64); err == nil {
				record[i] = strconv.FormatInt(int64(f), 10)
			}
		}
	}
	if c.sorted {
		slices.SortFunc(records, slices.Compare)
	}
	values := slices.Concat(records...)
	text := strings.Join(values, "\n")
	if strings.Contains(c.want, "hashing") {
		return fmt.Sprintf("%d values hashing to %x", len(values), md5.Sum([]byte(text+"\n")))
	}
	return text
}
