package spool

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/columnar/sample"
	"github.com/crocoedge/crocoedge/internal/row"
)

func TestLayout(t *testing.T) {
	s, err := Open(t.TempDir(), "../pump 3+é", "9f")
	check(t, err)
	check(t, stageStream(s, "Temp é", numbered, 0, 5, 9, stream(rowsOn(0, 1, -1, NullDay, 1, 4e6))))
	check(t, stageStream(s, "idle", numbered, 0, 5, 9, stream()))
	weighted := rowsOn(0, 0, 1, 0)
	weighted.Weights = []int64{2, 1, 0}
	check(t, s.StageView("v", numbered, 0, []int64{2, 0, 2, NullDay}, view(weighted)))
	check(t, s.StageView("../a=*", numbered, -1, nil, view(weighted)))
	want := map[string][]int64{
		"Temp é/dt=__HIVE_DEFAULT_PARTITION__/pump_3__-9f-5-9-0.parquet": {2, 4},
		"Temp é/dt=1969-12-31/pump_3__-9f-5-9-0.parquet":                 {1},
		"Temp é/dt=1970-01-02/pump_3__-9f-5-9-0.parquet":                 {0, 3},
		"v/dt=1970-01-01/pump_3__-9f.parquet":                            {0, 0},
		"v/dt=1970-01-03/pump_3__-9f.parquet":                            nil,
		"v/dt=__HIVE_DEFAULT_PARTITION__/pump_3__-9f.parquet":            nil,
		"%2E.%2Fa%3D%2A/pump_3__-9f.parquet":                             {0, 0, 1},
	}
	if s.Staged("TEMP É") != 9 || s.Staged("idle") != 0 {
		t.Errorf("staged %d and %d", s.Staged("TEMP É"), s.Staged("idle"))
	}
	if got := drain(t, s).numbers(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestEachRowReachesItsDay(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for name, c := range map[string]struct {
		rows, maxFiles int
		day            func(i int) int64
	}{
		"live":           {70000, 2, func(i int) int64 { return int64(i / 50000) }},
		"backfill":       {286000, 90, func(i int) int64 { return int64(i % 7730 / 86) }},
		"many days":      {90000, 200, func(i int) int64 { return int64(i / 450) }},
		"scattered days": {60000, 140, func(int) int64 { return r.Int64N(140) }},
	} {
		days := make([]int64, c.rows)
		for i := range days {
			days[i] = c.day(i)
		}
		s := open(t, t.TempDir())
		check(t, stageStream(s, "s", numbered, 0, 0, 1, stream(rowsOn(0, days...))))
		files, seen := drain(t, s).numbers(t), make([]int, c.rows)
		for file, numbers := range files {
			day := days[numbers[0]]
			for _, n := range numbers {
				if seen[n]++; days[n] != day {
					t.Fatalf("%s: %s mixes days", name, file)
				}
			}
			if want := "s/" + strings.TrimSuffix(dayLevel(day), levelSeparator); filepath.Dir(file) != want {
				t.Fatalf("%s: %s belongs in %s", name, file, want)
			}
		}
		if len(files) > c.maxFiles || slices.Min(seen) != 1 || slices.Max(seen) != 1 {
			t.Errorf("%s: %d files, with rows %d to %d times", name, len(files), slices.Min(seen), slices.Max(seen))
		}
	}
}

func TestAViewOfManyDaysHasOneFileADay(t *testing.T) {
	var days []int64
	for day := range int64(maxUnfinishedFiles + 5) {
		days = append(days, day)
	}
	b := rowsOn(0, days...)
	b.Weights[3] = 100000
	s := open(t, t.TempDir())
	check(t, s.StageView("v", numbered, 0, days, view(b)))
	files := drain(t, s).numbers(t)
	for name, numbers := range files {
		if int64(len(numbers)) != b.Weights[numbers[0]] {
			t.Errorf("%s has %d rows", name, len(numbers))
		}
	}
	if len(files) != len(days) {
		t.Errorf("%d files", len(files))
	}
}

func TestALotIsWholeOrAbsent(t *testing.T) {
	dir, crashed := t.TempDir(), t.TempDir()
	s := open(t, dir)
	check(t, stageStream(s, "s", numbered, 0, 0, 10, stream(rowsOn(0, 1))))
	wantError(t, stageStream(s, "s", numbered, 0, 10, 20, func(yield func(*row.Batch, error) bool) {
		yield(rowsOn(1, make([]int64, 50000)...), nil)
		check(t, os.CopyFS(crashed, os.DirFS(dir)))
		yield(nil, errors.New("bad card"))
	}), "bad card")
	if names, _ := filepath.Glob(crashed + "/v1/*/*"); len(names) != 3 {
		t.Fatalf("the crash left %v", names)
	}
	for _, s := range []*Spool{s, open(t, crashed)} {
		folders, _ := os.ReadDir(s.dir)
		if files, _ := s.Pending(); files != 1 || len(folders) != 1 || s.Staged("s") != 10 {
			t.Errorf("%d files in %v, up to %d", files, folders, s.Staged("s"))
		}
	}
}

func TestRefusals(t *testing.T) {
	dir, retraction := t.TempDir(), rowsOn(0, 1)
	retraction.Weights[0] = -1
	s := open(t, dir)
	check(t, stageStream(s, "s", numbered, 0, 0, 10, stream(rowsOn(0, 1))))
	wantError(t, stageStream(s, "s", numbered, 0, 0, 20, stream()), "already staged up to 10")
	wantError(t, stageStream(s, "s", numbered, 1, 10, 20, stream()), "which is BIGINT")
	wantError(t, stageStream(s, "s", numbered, 2, 10, 20, stream()), "no column 2")
	wantError(t, s.StageView("v", sample.Sensors, -1, nil, view(rowsOn(0, 1))), "2 columns instead of 10")
	wantError(t, s.StageView("v", numbered, -1, nil, view(retraction)), "weight -1")
	check(t, os.Mkdir(filepath.Join(dir, "v2"), 0o755))
	_, err := Open(dir, "gw", "9f")
	wantError(t, err, "outgoing format 2")
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestStagingMemoryIsBounded(t *testing.T) {
	for _, step := range []int64{row.Second / 10, 4 * row.Minute} {
		batches, s := sample.Readings(60, step), open(t, t.TempDir())
		before, peak := liveBytes(), int64(0)
		check(t, stageStream(s, "s", sample.Sensors, 0, 0, 1, func(yield func(*row.Batch, error) bool) {
			for i, b := range batches {
				if yield(b, nil); i%5 == 0 {
					peak = max(peak, liveBytes()-before)
				}
			}
		}))
		after := liveBytes() - before
		if t.Logf("%d bytes at the peak, %d after", peak, after); peak > 4<<20 || after > 256<<10 {
			t.Fail()
		}
		runtime.KeepAlive(batches)
	}
}

func BenchmarkStageTenColumns(b *testing.B) {
	batches := sample.Readings(200, row.Second/10)
	rows := float64(len(batches) * row.BatchRows)
	s := open(b, b.TempDir())
	for b.Loop() {
		from := s.Staged("s")
		check(b, stageStream(s, "s", sample.Sensors, 0, from, from+1, stream(batches...)))
	}
	_, bytes := s.Pending()
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
	b.ReportMetric(float64(bytes)/float64(b.N)/rows, "B/row")
}
