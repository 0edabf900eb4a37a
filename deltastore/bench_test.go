package deltastore

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
)

func readings() []Record {
	rng, records := rand.New(rand.NewPCG(9, 9)), make([]Record, 4096)
	for i := range records {
		records[i] = Record{Kind: KindMessage, Arrival: 1.7e15 + int64(i)*500 + rng.Int64N(400), Topic: fmt.Sprintf("home/room%d/temperature", rng.IntN(30)),
			Payload: fmt.Appendf(nil, `{"ts":%d,"value":%.2f}`, 1_700_000_000+i*7, 15+10*rng.Float64())}
	}
	return records
}

// procFigure reads a number from one of Linux's /proc/self files, or gives zero.
func procFigure(file, name string) float64 {
	text, _ := os.ReadFile("/proc/self/" + file)
	_, rest, _ := strings.Cut(string(text), name+":")
	n, _ := strconv.ParseFloat(strings.Fields(rest + " 0")[0], 64)
	return n
}

func BenchmarkAppendCommitScan(b *testing.B) {
	s, records := open(b, b.TempDir(), 0), readings()
	b.ReportAllocs()
	for i := range b.N {
		if s.Append(records[i%len(records)]); s.BufferedBytes() > 1<<20 {
			must(b, s.Commit())
		}
	}
	must(b, s.Commit())
	r, count := s.Scan(1, s.Head()), 0
	for ; r.Next(); count++ {
	}
	if count != b.N {
		b.Fatalf("read %d of %d records: %v", count, b.N, r.Err())
	}
	b.ReportMetric(float64(s.Bytes())/float64(b.N), "stored-B/op")
	b.ReportMetric(procFigure("status", "VmRSS")/1024, "resident-MB")
}

func BenchmarkScanAtHead(b *testing.B) {
	s := open(b, b.TempDir(), 0)
	for _, r := range readings() {
		s.Append(r)
	}
	b.ReportAllocs()
	for b.Loop() {
		r := s.Scan(s.Head()-1, s.Head())
		r.Next()
		r.Close()
	}
}

func BenchmarkSyncedCommit(b *testing.B) {
	for _, size := range [][2]int{{1, 1}, {20, 20}, {1000, 300}} {
		b.Run(fmt.Sprintf("records=%d,keys=%d", size[0], size[1]), func(b *testing.B) {
			s, err := Open(b.TempDir(), Options{Create: true})
			must(b, err)
			defer s.Close()
			records, written := readings(), procFigure("io", "wchar")
			for i := range b.N {
				for range size[0] {
					s.Append(records[s.Head()%uint64(len(records))])
				}
				for k := range size[1] {
					s.Set(fmt.Sprint("counter/", k), fmt.Append(nil, i*(k+1)))
				}
				must(b, s.Commit())
			}
			b.ReportMetric((procFigure("io", "wchar")-written)/float64(b.N), "written-B/op")
			b.ReportMetric(float64(s.Bytes())/float64(b.N), "stored-B/op")
		})
	}
}

func BenchmarkOpenWithFullFile(b *testing.B) {
	dir, records := b.TempDir(), readings()
	s := open(b, dir, 0)
	for s.Bytes() < 4e6 {
		for range 20 {
			s.Append(records[s.Head()%uint64(len(records))])
		}
		must(b, s.Commit())
	}
	for b.Loop() {
		must(b, s.Close())
		s = open(b, dir, 0)
	}
}
