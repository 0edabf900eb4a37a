//go:build integration

package spool

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/columnar/sample"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/sink"
)

func duckdb(t *testing.T, sql string) []string {
	t.Helper()
	cmd := exec.Command("duckdb", "-bail", "-list", "-noheader", "-nullvalue", "NULL")
	cmd.Stdin = strings.NewReader(sql + ";")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb: %v: %s\n%s", err, out, sql)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

// upload sends everything to a directory, and returns the table expression for a relation.
func upload(t *testing.T, s *Spool, relation string) string {
	dir := t.TempDir()
	to, err := sink.Open(sink.Config{URL: dir})
	check(t, err)
	check(t, sendAll(t.Context(), s, to, nil))
	return fmt.Sprintf("read_parquet('%s/%s/**/*.parquet', union_by_name = true)", dir, relation)
}

// spell writes a value as the SELECT in the next test prints it.
func spell(v row.Value) string {
	switch v.Type {
	case row.Timestamp, row.Date:
		return strconv.FormatInt(v.I, 10)
	case row.Text:
		return strings.ToUpper(hex.EncodeToString([]byte(strings.ToValidUTF8(v.S, "\uFFFD"))))
	case row.Interval:
		return strconv.FormatInt(row.FloorDiv(v.Span().Length(), 1000), 10)
	case row.Float:
		if math.IsNaN(v.Float()) {
			return "nan"
		}
		return strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%.3e", v.Float()), "+"))
	}
	return v.String()
}

func TestDuckDBReadsEveryType(t *testing.T) {
	r, s := rand.New(rand.NewPCG(2, 0)), open(t, t.TempDir())
	var rows [][]row.Value
	for lot := range uint64(60) {
		b := sample.Batch(r, sample.EveryType, []int{1, 9, 300, 2500}[lot%4]+int(lot/59)*30000)
		check(t, stageStream(s, "s", sample.EveryType, 0, lot, lot+1, stream(b)))
		rows = append(rows, sample.Rows(b)...)
	}
	table := upload(t, s, "s")
	types := strings.Join(duckdb(t, "SELECT column_name, column_type FROM (DESCRIBE SELECT * EXCLUDE dt FROM "+table+")"), " ")
	if types != "ts|TIMESTAMP WITH TIME ZONE ok|BOOLEAN n|BIGINT x|DOUBLE Text é|VARCHAR day|DATE span|INTERVAL nothing|INTEGER _gateway|VARCHAR _store|VARCHAR" {
		t.Errorf("types %s", types)
	}
	compares := func(column int, v row.Value, signs ...int) func([]row.Value) bool {
		return func(r []row.Value) bool {
			return !r[column].IsNull() && slices.Contains(signs, row.Compare(r[column], v))
		}
	}
	for filter, keeps := range map[string]func([]row.Value) bool{
		"_gateway = 'gw' AND _store = '9f'": func([]row.Value) bool { return true },
		"ts >= '2026-03-03 00:00:00+00'":    compares(0, row.TimestampValue(sample.Start+2*row.Day), 0, 1),
		"dt = '1969-12-31'":                 compares(0, row.TimestampValue(0), -1),
		"dt IS NULL":                        func(r []row.Value) bool { return DayOf(r[0]) == NullDay },
		"ok":                                compares(1, row.BoolValue(true), 0),
		"n < -900":                          compares(2, row.IntValue(-900), -1),
		"n IS NULL":                         func(r []row.Value) bool { return r[2].IsNull() },
		"x > 1000":                          compares(3, row.FloatValue(1000), 1),
		"x = 'NaN'::DOUBLE":                 compares(3, row.FloatValue(math.NaN()), 0),
		"x = 0":                             compares(3, row.FloatValue(0), 0),
		`"Text é" > 'z'`:                    compares(4, row.TextValue("z"), 1),
		`"Text é" = ''`:                     compares(4, row.TextValue(""), 0),
		"day < DATE '1970-01-01'":           compares(5, row.DateValue(0), -1),
	} {
		var want []string
		for _, r := range rows {
			if keeps(r) {
				var cells []string
				for _, v := range r {
					cells = append(cells, spell(v))
				}
				want = append(want, strings.Join(cells, "|"))
			}
		}
		got := duckdb(t, `SELECT epoch_us(ts), ok, n, printf('%.3e', x), hex("Text é"), day - DATE '1970-01-01', epoch_ms(span), nothing FROM `+table+" WHERE "+filter)
		slices.Sort(got)
		slices.Sort(want)
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				t.Fatalf("%s: got %s, want %s", filter, got[i], want[i])
			}
		}
		if len(got) != len(want) {
			t.Errorf("%s: %d rows, want %d", filter, len(got), len(want))
		}
	}
}

func TestDuckDBReadsEmptiedPartitionsAndChangedColumns(t *testing.T) {
	s := open(t, t.TempDir())
	check(t, s.StageView("v", numbered, 0, []int64{0, 1}, view(rowsOn(7, 1))))
	narrow := rowsOn(0, 2)
	narrow.Cols = narrow.Cols[:1]
	check(t, s.StageView("v", numbered[:1], 0, []int64{2}, view(narrow)))
	got := duckdb(t, "SELECT dt, typeof(dt), n FROM "+upload(t, s, "v")+" ORDER BY dt")
	if !slices.Equal(got, []string{"1970-01-02|DATE|7", "1970-01-03|DATE|NULL"}) {
		t.Errorf("got %v", got)
	}
}

func TestOpenSmartHomeIsSmall(t *testing.T) {
	schema := row.Schema{
		{Name: "ts", Type: row.Timestamp}, {Name: "room", Type: row.Text}, {Name: "metric", Type: row.Text},
		{Name: "value", Type: row.Float}, {Name: "_arrival", Type: row.Timestamp},
	}
	paths, _ := filepath.Glob(filepath.Join(os.Getenv("CROCOEDGE_TEST_DATA"), "open-smart-home/*.csv"))
	if len(paths) == 0 {
		t.Fatal("$CROCOEDGE_TEST_DATA has no open-smart-home")
	}
	var readings [][]row.Value
	for _, path := range paths {
		data, err := os.ReadFile(path)
		check(t, err)
		room, metric, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".csv"), "_")
		for pair := range slices.Chunk(strings.Fields(string(data)), 2) {
			seconds, _ := strconv.ParseInt(pair[0], 10, 64)
			value, _ := strconv.ParseFloat(pair[1], 64)
			at := row.TimestampValue(seconds * row.Second)
			readings = append(readings, []row.Value{at, row.TextValue(room), row.TextValue(metric), row.FloatValue(value), at})
		}
	}
	source := fmt.Sprintf("read_csv('%s/*.csv', delim = '\t', header = false, columns = {s: 'BIGINT', value: 'DOUBLE'})", filepath.Dir(paths[0]))
	want := duckdb(t, "SELECT count(*), sum(hash(s * 1000000, value)) FROM "+source)
	for _, order := range []string{"series", "time"} {
		b, s := row.NewBatch(schema), open(t, t.TempDir())
		for _, r := range readings {
			b.AppendRow(r, 1)
		}
		check(t, stageStream(s, "s", schema, 0, 0, 1, stream(b)))
		files, size := s.Pending()
		perReading := float64(size) / float64(b.Len())
		if t.Logf("in %s order: %d files, %.2f bytes a reading", order, files, perReading); files > 91 || order == "time" && perReading > 3.5 {
			t.Fail()
		}
		table := upload(t, s, "s")
		if got := duckdb(t, "SELECT count(*), sum(hash(epoch_us(ts), value)) FROM "+table); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		slices.SortStableFunc(readings, func(a, b []row.Value) int { return row.Compare(a[0], b[0]) })
	}
}
