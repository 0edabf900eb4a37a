package base

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/columnar/sample"
	"github.com/crocoedge/crocoedge/internal/row"
)

var numbers = row.Schema{{Name: "n", Type: row.Int}}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func open(t testing.TB, dir string) *Tables {
	tables, err := Open(dir)
	check(t, err)
	return tables
}

func pathOf(tables *Tables, stream string, file int) string {
	d := tables.folder(stream)
	return d.path(d.files[file])
}

// writeNumbers writes rows that hold their own positions.
func writeNumbers(w *Writer, positions ...uint64) error {
	b := row.NewBatch(numbers)
	for _, p := range positions {
		b.AppendRow([]row.Value{row.IntValue(int64(p))}, 1)
	}
	return w.Write(b, positions)
}

func commitNumber(t *testing.T, tables *Tables, stream string, position uint64) {
	w := tables.Create(stream, numbers, position, position+1)
	check(t, errors.Join(writeNumbers(w, position), w.Commit()))
}

func scanAll(tables *Tables, stream string, schema row.Schema) (rows [][]row.Value, errs error) {
	for b, err := range tables.Scan(stream, schema, slices.Repeat([]bool{true}, len(schema)), 0, math.MaxUint64) {
		if errs = errors.Join(errs, err); err == nil {
			rows = append(rows, sample.Rows(b)...)
		}
	}
	return rows, errs
}

func TestScanGivesTheRowsOfAnyRange(t *testing.T) {
	r, dir, schema := rand.New(rand.NewPCG(1, 0)), t.TempDir(), sample.EveryType
	tables := open(t, dir)
	var rows [][]row.Value
	var positions []uint64
	const fileSpan = 50000
	for file := range uint64(3) {
		at := file * fileSpan
		w := tables.Create("Readings", schema, at, at+fileSpan)
		for range 14 {
			b := sample.Batch(r, schema, r.IntN(1200))
			for range b.Len() {
				at += r.Uint64N(3)
				positions = append(positions, at)
			}
			check(t, w.Write(b, positions[len(rows):]))
			rows = append(rows, sample.Rows(b)...)
		}
		check(t, w.Commit())
	}
	reopened := open(t, dir)
	if got := reopened.Through("READINGS"); got != 3*fileSpan || reopened.Through("other") != 0 {
		t.Fatalf("through %d", got)
	}
	for range 30 {
		from, to := positions[r.IntN(len(positions))], positions[r.IntN(len(positions))]+r.Uint64N(2)
		needs := make([]bool, len(schema))
		for i := range needs {
			needs[i] = r.IntN(3) == 0
		}
		next, _ := slices.BinarySearch(positions, from)
		end, _ := slices.BinarySearch(positions, max(from, to))
		for b, err := range reopened.Scan("readings", schema, needs, from, to) {
			check(t, err)
			if b.Len() == 0 || b.Len() > row.BatchRows || slices.Min(b.Weights) != 1 || slices.Max(b.Weights) != 1 {
				t.Fatalf("weights %v", b.Weights)
			}
			for c, v := range b.Cols {
				if needs[c] != (v.Len() > 0) {
					t.Fatalf("column %d has %d values", c, v.Len())
				}
				for i := range v.Len() {
					if v.Value(i) != rows[next+i][c] {
						t.Fatalf("row %d has %v for %v", next+i, v.Value(i), rows[next+i][c])
					}
				}
			}
			next += b.Len()
		}
		if next != end {
			t.Fatalf("from %d to %d ended at row %d, not %d", from, to, next, end)
		}
	}
}

// The fixture is as the first release wrote it. Never write it again.
func TestFormat1IsReadUnderAChangedDefinition(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	schema := row.Schema{
		{Name: "added", Type: row.Text}, {Name: "N", Type: row.Float}, {Name: "x", Type: row.Float}, {Name: "ts", Type: row.Timestamp},
		{Name: "ok", Type: row.Bool}, {Name: "Text é", Type: row.Text}, {Name: "day", Type: row.Date}, {Name: "span", Type: row.Interval},
	}
	rows, err := scanAll(open(t, dir), "readings", schema)
	check(t, err)
	if len(rows) != 100 {
		t.Fatalf("%d rows", len(rows))
	}
	for i, got := range rows {
		n := int64(i)
		want := []row.Value{{}, row.FloatValue(float64(i)), row.FloatValue(float64(i%3) / 2), row.TimestampValue(n * n * row.Second),
			row.BoolValue(i%2 == 0), row.TextValue("hall"), row.DateValue(-n), row.IntervalValue(row.Span{Months: 1, Micros: -n})}
		if i == 7 {
			clear(want)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("row %d is %v, want %v", i, got, want)
		}
	}
}

func TestOnlyCommittedRowsSurvive(t *testing.T) {
	dir := t.TempDir()
	tables := open(t, dir)
	tables.Bytes()
	commitNumber(t, tables, "../s", 1)
	check(t, tables.Create("../s", numbers, 2, 5).Commit())
	crashed, discarded := tables.Create("../s", numbers, 5, 9), tables.Create("../s", numbers, 5, 10)
	for _, w := range []*Writer{crashed, discarded} {
		check(t, writeNumbers(w, slices.Repeat([]uint64{6}, groupBytes/8)...))
	}
	discarded.Discard()
	wantError(t, discarded.Commit(), "discarded")
	if names, _ := filepath.Glob(dir + "/*/*"); len(names) != 2 {
		t.Fatalf("before the restart: %v", names)
	}
	reopened := open(t, dir)
	names, _ := filepath.Glob(dir + "/*/*")
	if rows, err := scanAll(reopened, "../s", numbers); len(names) != 1 || len(rows) != 1 || err != nil || reopened.Through("../s") != 2 {
		t.Fatalf("after it: %v, %v, %v", names, rows, err)
	}
	if info, _ := os.Stat(names[0]); tables.Bytes() != info.Size() || reopened.Bytes() != info.Size() {
		t.Errorf("%d and %d bytes for %d", tables.Bytes(), reopened.Bytes(), info.Size())
	}
}

func TestRowsOutOfPlaceAreRefused(t *testing.T) {
	tables := open(t, t.TempDir())
	overtaken := tables.Create("s", numbers, 0, 9)
	check(t, writeNumbers(overtaken, 3))
	commitNumber(t, tables, "s", 3)
	wantError(t, overtaken.Commit(), "another file")
	for _, positions := range [][]uint64{{3}, {9}, {6, 5}} {
		w := tables.Create("s", numbers, 0, 9)
		wantError(t, writeNumbers(w, positions...), "is not from")
		wantError(t, w.Commit(), "is not from")
	}
}

func TestScanGoesOnPastBadFilesAndIgnoresNewOnes(t *testing.T) {
	tables := open(t, t.TempDir())
	for position := range uint64(4) {
		commitNumber(t, tables, "s", position)
	}
	check(t, os.Truncate(pathOf(tables, "s", 0), 50))
	var newer bytes.Buffer
	check(t, columnar.NewWriter(&newer, numbers, columnar.Options{Local: true, Metadata: map[string]string{versionKey: "2"}}).Close())
	check(t, os.WriteFile(pathOf(tables, "s", 2), newer.Bytes(), 0o644))
	var got []int64
	var errs error
	for b, err := range tables.Scan("s", numbers, []bool{true}, 0, 99) {
		if errs = errors.Join(errs, err); err == nil {
			got = append(got, b.Cols[0].Ints...)
			commitNumber(t, tables, "s", tables.Through("s"))
		}
	}
	wantError(t, errs, pathOf(tables, "s", 0)+": the file is damaged")
	wantError(t, errs, "base table format 2")
	if !slices.Equal(got, []int64{1, 3}) {
		t.Errorf("got %v", got)
	}
}

func BenchmarkTenColumns(b *testing.B) {
	batches, positions := sample.Readings(100, row.Second/10), make([]uint64, row.BatchRows)
	tables, rows := open(b, b.TempDir()), uint64(len(batches)*row.BatchRows)
	write := func() {
		at := tables.Through("s")
		w := tables.Create("s", sample.Sensors, at, at+rows)
		for _, batch := range batches {
			for i := range positions {
				positions[i], at = at, at+1
			}
			check(b, w.Write(batch, positions))
		}
		check(b, w.Commit())
	}
	scan := func() {
		for _, err := range tables.Scan("s", sample.Sensors, slices.Repeat([]bool{true}, 10), 0, rows) {
			check(b, err)
		}
	}
	write()
	for name, step := range map[string]func(){"write": write, "scan": scan} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(rows), "ns/row")
			b.ReportMetric(float64(tables.Bytes())/float64(tables.Through("s")), "B/row")
		})
	}
}

func TestALongBacklogBecomesSeveralFiles(t *testing.T) {
	tables := open(t, t.TempDir())
	w := tables.Create("s", numbers, 1, 9)
	check(t, writeNumbers(w, 1, 2))
	w.chunks = chunksPerFile
	check(t, errors.Join(writeNumbers(w, 2, 3), writeNumbers(w, 5, 6))) // position 2 is not split
	if through := tables.Through("s"); through != 5 {
		t.Errorf("through %d before the commit", through)
	}
	check(t, w.Commit())
	files := open(t, tables.dir).Files("s")
	if len(files) != 2 || files[0].Rows != 4 || files[1].From != 5 || files[1].To != 9 || files[1].Rows != 2 {
		t.Errorf("%+v", files)
	}
}
