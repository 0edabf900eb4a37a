package spool

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

func stageMixture(t *testing.T, s *Spool) {
	check(t, stageStream(s, "s", numbered, 0, 0, 3, stream(rowsOn(0, 1, 2, 1))))
	check(t, s.StageView("v", numbered, 0, []int64{1, 2}, view(rowsOn(10, 1, 2))))
	check(t, stageStream(s, "s", numbered, 0, 3, 5, stream(rowsOn(3, 2, 2))))
	check(t, s.StageView("v", numbered, 0, []int64{2}, view(rowsOn(20, 2))))
}

func TestEachRowArrivesOnceWhicheverPutFails(t *testing.T) {
	want := map[string][]int64{
		"v/dt=1970-01-02/gw-9f.parquet": {10}, "v/dt=1970-01-03/gw-9f.parquet": {20},
		"s/dt=1970-01-02/gw-9f-0-3-0.parquet": {0, 2}, "s/dt=1970-01-03/gw-9f-0-3-0.parquet": {1}, "s/dt=1970-01-03/gw-9f-3-5-0.parquet": {3, 4},
	}
	for trial := range 4 * len(want) {
		failAt, replyLost, restart := trial/4, trial&1 != 0, trial&2 != 0
		dir, up, puts, sent := t.TempDir(), bucket{}, 0, int64(0)
		s := open(t, dir)
		stageMixture(t, s)
		_, pending := s.Pending()
		send := func() error {
			return sendAll(t.Context(), s, sinkFunc(func(name string, body io.Reader) error {
				if name[0] == 's' && len(up) < 2 {
					t.Errorf("%s went before a view", name)
				}
				before := up[name]
				if puts++; puts-1 != failAt || replyLost {
					check(t, up.put(name, body))
				}
				if before != nil && !bytes.Equal(before, up[name]) {
					t.Errorf("a retry changed %s", name)
				}
				if puts-1 == failAt {
					return errors.New("link down")
				}
				return nil
			}), func(n int64) { sent += n })
		}
		wantError(t, send(), "link down")
		if restart {
			s = open(t, dir)
		}
		if files, size := s.Pending(); files != len(want)-failAt || size != pending-sent || s.Staged("s") != 5 {
			t.Fatalf("trial %d: %d files of %d bytes wait", trial, files, size)
		}
		check(t, send())
		left, _ := os.ReadDir(s.dir)
		if got := up.numbers(t); !reflect.DeepEqual(got, want) || len(left) > 0 || sent != pending || s.Staged("s") != 0 {
			t.Fatalf("trial %d: got %v, left %v, sent %d of %d", trial, got, left, sent, pending)
		}
	}
}

func TestAViewFileIsSupersededDuringItsPut(t *testing.T) {
	s, up := open(t, t.TempDir()), bucket{}
	check(t, s.StageView("v", numbered, 0, []int64{0, 1}, view(rowsOn(0, 0, 1))))
	check(t, sendAll(t.Context(), s, sinkFunc(func(name string, body io.Reader) error {
		if len(up) == 0 {
			check(t, s.StageView("v", numbered, 0, []int64{0, 1, 2}, view(rowsOn(10, 0, 1, 2))))
		}
		return up.put(name, body)
	}), nil))
	got := []map[string][]int64{up.numbers(t), drain(t, s).numbers(t)}
	want := []map[string][]int64{
		{"v/dt=1970-01-01/gw-9f.parquet": {0}, "v/dt=1970-01-02/gw-9f.parquet": {11}},
		{"v/dt=1970-01-01/gw-9f.parquet": {10}, "v/dt=1970-01-03/gw-9f.parquet": {12}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestACrashWhileSupersedingKeepsTheNewerFile(t *testing.T) {
	dir, crashed := t.TempDir(), t.TempDir()
	s := open(t, dir)
	for n := range int64(7) { // past lot 9, where the names stop sorting as numbers
		check(t, s.StageView("v", numbered, -1, nil, view(rowsOn(n, 0))))
		check(t, os.CopyFS(crashed, os.DirFS(dir)))
	}
	if got := drain(t, open(t, crashed)).numbers(t); !reflect.DeepEqual(got, map[string][]int64{"v/gw-9f.parquet": {6}}) {
		t.Errorf("got %v", got)
	}
	if files, _ := open(t, crashed).Pending(); files != 0 {
		t.Errorf("%d older files came back", files)
	}
}

func TestSendRunsBesideStaging(t *testing.T) {
	s, up, wake, done := open(t, t.TempDir()), bucket{}, make(chan bool, 1), make(chan error)
	go func() {
		var err error
		for range wake {
			err = errors.Join(err, sendAll(t.Context(), s, sinkFunc(up.put), nil))
		}
		done <- err
	}()
	var want []int64
	for n := range int64(30) {
		check(t, stageStream(s, "s", numbered, 0, uint64(n), uint64(n+1), stream(rowsOn(n, 0))))
		check(t, s.StageView("v", numbered, -1, nil, view(rowsOn(100+n, 0))))
		wake <- true
		want = append(want, n)
	}
	close(wake)
	check(t, <-done)
	got := slices.Concat(slices.Collect(maps.Values(up.numbers(t)))...)
	if slices.Sort(got); !slices.Equal(got, append(want, 129)) {
		t.Errorf("got %v", got)
	}
}

func TestSendStopsWhenCancelled(t *testing.T) {
	s := open(t, t.TempDir())
	stageMixture(t, s)
	ctx, cancel := context.WithCancel(t.Context())
	err := sendAll(ctx, s, sinkFunc(bucket{}.put), func(int64) { cancel() })
	if files, _ := s.Pending(); files != 4 || !errors.Is(err, context.Canceled) {
		t.Errorf("%d files wait after %v", files, err)
	}
}

func TestDamageIsNeverSent(t *testing.T) {
	flip := func(data []byte) []byte { data[len(data)/3] ^= 4; return data }
	for name, c := range map[string]struct {
		pattern string
		damage  func([]byte) []byte
	}{
		"a bit":           {"*.parquet", flip},
		"cut short":       {"*.parquet", func(data []byte) []byte { return data[:len(data)-1] }},
		"emptied":         {"*.parquet", func([]byte) []byte { return nil }},
		"the list zeroed": {sumsName, func(data []byte) []byte { return make([]byte, len(data)) }},
	} {
		dir := t.TempDir()
		rows := stream(rowsOn(0, 1, 2, 1))
		check(t, stageStream(open(t, dir), "s", numbered, 0, 4, 7, rows))
		paths, _ := filepath.Glob(filepath.Join(dir, "v1/*", c.pattern))
		data, err := os.ReadFile(paths[0])
		check(t, errors.Join(err, os.WriteFile(paths[0], c.damage(data), 0o644)))

		s, up := open(t, dir), bucket{}
		for _, f := range s.Queue() {
			if _, err := s.Put(t.Context(), sinkFunc(up.put), f.Name); errors.Is(err, ErrDamaged) {
				if err := s.Rebuild(f, numbered, 0, stream()); !errors.Is(err, ErrRowsGone) || up[f.Name] != nil {
					t.Errorf("%s: without its rows, got %v", name, err)
				}
				check(t, s.Rebuild(f, numbered, 0, rows))
			}
		}
		if from, found := s.Unsent("S"); !found || from != 4 {
			t.Errorf("%s: unsent from %d, %t", name, from, found)
		}
		check(t, sendAll(t.Context(), open(t, dir), sinkFunc(up.put), nil))
		want := map[string][]int64{"s/dt=1970-01-02/gw-9f-4-7-0.parquet": {0, 2}, "s/dt=1970-01-03/gw-9f-4-7-0.parquet": {1}}
		if got := up.numbers(t); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
