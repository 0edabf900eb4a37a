package base

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

var times = row.Schema{{Name: "ts", Type: row.Timestamp}}

func openTimed(t testing.TB, dir string) *Tables {
	tables := open(t, dir)
	tables.TimeColumn = func(string, uint64) string { return "ts" }
	return tables
}

// commitTimes writes a row for each position, whose time is the position less 5.
func commitTimes(t *testing.T, tables *Tables, from, to uint64) {
	w := tables.Create("s", times, from, to)
	for p := from; p < to; p++ {
		b := row.NewBatch(times)
		b.AppendRow([]row.Value{row.TimestampValue(int64(p) - 5)}, 1)
		check(t, w.Write(b, []uint64{p}))
	}
	check(t, w.Commit())
}

func threeFiles(t *testing.T) (*Tables, []File) {
	tables := openTimed(t, t.TempDir())
	for from := uint64(0); from < 30; from += 10 {
		commitTimes(t, tables, from, from+10)
	}
	return tables, tables.Files("s")
}

func wantRows(t *testing.T, tables *Tables, want int) {
	t.Helper()
	rows, err := scanAll(tables, "s", times)
	if len(rows) != want || err != nil {
		t.Errorf("%d rows, want %d: %v", len(rows), want, err)
	}
}

func evenTimes(_ row.Schema, b *row.Batch, i int) bool { return b.Cols[0].Ints[i]%2 == 0 }

func TestAFileIsDescribedDespiteDamage(t *testing.T) {
	tables, _ := threeFiles(t)
	info, err := os.Stat(pathOf(tables, "s", 0))
	check(t, errors.Join(err, os.Truncate(pathOf(tables, "s", 0), 0)))
	tables = open(t, tables.dir)
	want := File{From: 0, To: 10, Oldest: -5, Newest: 4, Rows: 10, Bytes: info.Size()}
	_, err = scanAll(tables, "s", times)
	var failed *ScanError
	if !errors.As(err, &failed) || !failed.Damaged() || failed.File != want || failed.Part != want || tables.Files("S")[0] != want {
		t.Fatalf("%+v, %+v", failed, tables.Files("s"))
	}
	aside := filepath.Join(t.TempDir(), "damaged")
	check(t, tables.SetAside("s", failed.File, aside))
	if names, _ := os.ReadDir(aside); len(names) != 1 || !errors.Is(tables.SetAside("s", want, aside), ErrNotListed) {
		t.Errorf("set aside: %v", names)
	}
	wantRows(t, tables, 20)
}

func TestAShortNameIsDescribedByItsFooter(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	tables := openTimed(t, dir)
	f := tables.Files("readings")[0]
	if f.Rows != 100 || f.Bytes != tables.Bytes() || f.Dated() { // one of its times is NULL
		t.Errorf("%+v", f)
	}
	tables, files := threeFiles(t)
	check(t, os.Rename(pathOf(tables, "s", 1), filepath.Join(tables.dir, "s", files[1].shortName())))
	if got := openTimed(t, tables.dir).Files("s"); !slices.Equal(got, files) {
		t.Errorf("got %v, want %v", got, files)
	}
}

func TestThroughOutlivesItsFiles(t *testing.T) {
	tables, _ := threeFiles(t)
	for _, through := range []uint64{30, 40} {
		for _, f := range slices.Backward(tables.Files("s")) {
			check(t, tables.Remove("s", f))
		}
		names, _ := filepath.Glob(tables.dir + "/s/*")
		if tables.Through("s") != through || open(t, tables.dir).Through("s") != through || tables.Bytes() != 0 || len(names) != 1 {
			t.Fatalf("through %d with %v", tables.Through("s"), names)
		}
		commitTimes(t, tables, through, through+10)
	}
}

func TestAScanKeepsTheFilesItStartedWith(t *testing.T) {
	for name, change := range map[string]func(*Tables, []File) error{
		"remove":    func(s *Tables, f []File) error { return errors.Join(s.Remove("s", f[0]), s.Remove("s", f[2])) },
		"set aside": func(s *Tables, f []File) error { return s.SetAside("s", f[1], t.TempDir()) },
		"merge":     func(s *Tables, f []File) error { return s.Merge("s", f, nil) },
		"rewrite": func(s *Tables, f []File) error {
			_, err := s.Rewrite("s", f[1], evenTimes, nil)
			return err
		},
	} {
		tables, files := threeFiles(t)
		rows, bytes := 0, tables.Bytes()
		for b, err := range tables.Scan("s", times, []bool{true}, 0, math.MaxUint64) {
			if check(t, err); rows == 0 {
				check(t, change(tables, files))
			}
			rows += b.Len()
		}
		if hidden, _ := filepath.Glob(tables.dir + "/s/.*"); rows != 30 || len(hidden) > 0 {
			t.Errorf("%s: %d rows, and %v left", name, rows, hidden)
		}
		if after := open(t, tables.dir).Files("s"); slices.Equal(after, files) || !slices.Equal(after, tables.Files("s")) ||
			tables.Bytes() == bytes || tables.Bytes() != open(t, tables.dir).Bytes() {
			t.Errorf("%s: then %v", name, after)
		}
	}
}

func TestACrashBeforeTheOldFilesGoDoublesNothing(t *testing.T) {
	tables, files := threeFiles(t)
	old := t.TempDir()
	check(t, os.CopyFS(old, os.DirFS(tables.dir)))
	check(t, tables.Merge("s", files[:2], nil))
	if dropped, err := tables.Rewrite("s", files[2], evenTimes, nil); dropped != 5 || err != nil {
		t.Fatal(dropped, err)
	}
	check(t, os.CopyFS(tables.dir, os.DirFS(old)))
	wantRows(t, open(t, tables.dir), 25)
	if names, _ := filepath.Glob(tables.dir + "/s/*"); len(names) != 2 {
		t.Errorf("left: %v", names)
	}
}

func TestARewriteDoesNotBringBackARemovedFile(t *testing.T) {
	tables, files := threeFiles(t)
	_, err := tables.Rewrite("s", files[0], evenTimes, func() error { return tables.Remove("s", files[0]) })
	if !errors.Is(err, ErrNotListed) {
		t.Errorf("got %v", err)
	}
	wantRows(t, open(t, tables.dir), 20)
}

func TestSalvageKeepsTheIntactRowGroups(t *testing.T) {
	const rows = 40000
	tables := openTimed(t, t.TempDir())
	commitTimes(t, tables, 0, rows)
	f, path := tables.Files("s")[0], pathOf(tables, "s", 0)
	if damaged, err := tables.Verify("s", f, nil); damaged != nil || err != nil {
		t.Fatal(damaged, err)
	}
	data, err := os.ReadFile(path)
	data[10] ^= 1
	check(t, errors.Join(err, os.WriteFile(path, data, 0o644)))
	before, _ := scanAll(tables, "s", times)
	lost, err := tables.Salvage("s", f, t.TempDir(), nil)
	check(t, err)
	gone := int64(rows - len(before))
	if want := (File{To: uint64(gone), Oldest: -5, Newest: gone - 6, Rows: gone}); len(before) == 0 || !slices.Equal(lost, []File{want}) {
		t.Errorf("lost %+v, want %+v", lost, want)
	}
	wantRows(t, open(t, tables.dir), len(before))
}
