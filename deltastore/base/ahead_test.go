package base

import (
	"fmt"
	"hash/maphash"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/columnar/sample"
	"github.com/crocoedge/crocoedge/internal/row"
)

var (
	deviceAndTemp = []bool{2: true, 3: true}
	always        = func() bool { return true }
)

// longStream writes two files, each of so many row groups of two batches.
func longStream(t *testing.T, groups int) *Tables {
	tables, batches, at := open(t, t.TempDir()), sample.Readings(3, row.Second), uint64(0)
	schema, positions := sample.Sensors[2:4], make([]uint64, row.BatchRows)
	for range 2 {
		w := tables.Create("s", schema, at, at+uint64(2*groups*row.BatchRows))
		for n := range 2 * groups {
			for i := range positions {
				positions[i], at = at, at+1
			}
			b := batches[n%len(batches)]
			if check(t, w.Write(&row.Batch{Cols: b.Cols[2:4], Weights: b.Weights}, positions)); n%2 == 1 {
				check(t, w.flush())
			}
		}
		check(t, w.Commit())
	}
	return tables
}

func decodingAhead() bool {
	stacks := make([]byte, 64<<10)
	return strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "created by github.com/crocoedge/crocoedge/deltastore/base.(*scan).readAhead")
}

func requireDecodingEnds(t *testing.T) {
	t.Helper()
	for tries := 0; decodingAhead(); tries++ { // Its last act is to say that it has ended.
		if runtime.Gosched(); tries > 10_000 {
			t.Fatal("a goroutine outlives the scan")
		}
	}
}

// transcript lists what a scan yields and asks its filter, up to a number of batches.
func transcript(tables *Tables, spare func() bool, batches int, seed maphash.Seed) (events []string) {
	filter := &Filter{Excludes: func(*row.Summary) bool {
		events = append(events, "filter")
		return len(events)%9 == 0
	}}
	for b, err := range tables.ScanWith("s", sample.Sensors, deviceAndTemp, 100, 95_000, ScanOptions{Filter: filter, Codes: true, SpareCore: spare}) {
		var sum maphash.Hash
		sum.SetSeed(seed)
		for i := 0; err == nil && i < b.Len(); i += 7 {
			maphash.WriteComparable(&sum, [3]row.Value{b.Cols[2].Value(i), row.IntValue(int64(b.Cols[2].Codes[i])), b.Cols[3].Value(i)})
		}
		if events, batches = append(events, fmt.Sprint(sum.Sum64(), err)), batches-1; batches == 0 {
			break
		}
	}
	return events
}

func TestASecondCoreChangesNothingAndEndsWithTheScan(t *testing.T) {
	tables, seed := longStream(t, 24), maphash.MakeSeed()
	data, err := os.ReadFile(pathOf(tables, "s", 1))
	check(t, err)
	clear(data[len(data)/3 : len(data)/2])
	check(t, os.WriteFile(pathOf(tables, "s", 1), data, 0o644))
	for _, batches := range []int{20, 36, 55, math.MaxInt} {
		want := transcript(tables, nil, batches, seed)
		if damaged := strings.Contains(strings.Join(want, ""), "checksum"); batches == math.MaxInt && !damaged {
			t.Fatal("the scan met no damage")
		}
		for _, every := range []int{3, math.MaxInt} {
			asked, ran := 0, false
			got := transcript(tables, func() bool {
				asked, ran = asked+1, ran || decodingAhead()
				return asked%every != 0
			}, batches, seed)
			if requireDecodingEnds(t); !slices.Equal(got, want) {
				t.Fatalf("%d batches:\n got %v\nwant %v", batches, got, want)
			}
			if batches == 20 && asked > 0 || batches > 50 && !ran {
				t.Errorf("in %d batches it asked %d times for a core, and used one: %v", batches, asked, ran)
			}
		}
	}

	transcript(tables, func() bool {
		if decodingAhead() {
			t.Fatal("it took a core that was not spare")
		}
		return false
	}, math.MaxInt, seed)

	defer requireDecodingEnds(t)
	defer func() { _ = recover() }() // A query's memory limit ends it so.
	batches := 0
	for range tables.ScanWith("s", sample.Sensors, deviceAndTemp, 0, math.MaxUint64, ScanOptions{SpareCore: always}) {
		if batches++; batches == 36 {
			panic("enough")
		}
	}
}

func TestAScanAllocatesLittleForARowGroup(t *testing.T) {
	const few, many = 2, 10
	allocations := func(groups int) float64 {
		tables := longStream(t, groups)
		file, err := openFile(pathOf(tables, "s", 0)) // It keeps the shared buffers from the collector.
		check(t, err)
		defer file.close()
		return testing.AllocsPerRun(3, func() {
			for _, err := range tables.ScanWith("s", sample.Sensors, deviceAndTemp, 0, math.MaxUint64, ScanOptions{Codes: true}) {
				check(t, err)
			}
		})
	}
	// One is its entry in the footer. Its fifty texts take none.
	if each := (allocations(many) - allocations(few)) / (2 * (many - few)); each > 2 {
		t.Errorf("%v allocations a row group", each)
	}
}
