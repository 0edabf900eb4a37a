package deltastore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var writeFixture = flag.Bool("fixture", false, "write the fixture of the current format, if it is missing")

func TestEveryFormatKeepsOpening(t *testing.T) {
	if path := fmt.Sprint("testdata/format", FormatVersion); *writeFixture {
		must(t, os.Mkdir(path, 0o755))
		s := open(t, path, 7<<10)
		for range 16 {
			step(s)
			must(t, s.Commit())
		}
		writeCheckpoint(t, s, []byte("whole"))
		must(t, s.Trim(s.segments[len(s.segments)-2].first()))
		must(t, os.Remove(filepath.Join(path, "lock")))
	}
	for format := byte(1); format <= FormatVersion; format++ {
		opensAndMigrates(t, format)
	}
}

func opensAndMigrates(t *testing.T, format byte) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(fmt.Sprint("testdata/format", format))))
	requireFormat := func(when string, want byte) {
		for _, name := range manifestNames {
			data, err := os.ReadFile(filepath.Join(dir, name))
			if must(t, err); data[4] != want {
				t.Errorf("%s, %s has format %d, not %d", when, name, data[4], want)
			}
		}
	}
	s := open(t, dir, 0)
	checkpoints := s.Checkpoints()
	if steps := checkSteps(t, s); steps != 16 || len(checkpoints) != 1 || len(s.outbox.carried) == 0 || s.Tail() == s.Sealed() {
		t.Fatalf("%d steps, %d checkpoints, %d carried files", steps, len(checkpoints), len(s.outbox.carried))
	}
	checkpoints[0].Close()
	requireFormat("after a look", format)
	step(s)
	must(t, s.Commit())
	requireFormat("after a commit", FormatVersion)
	must(t, s.Close())
	checkSteps(t, open(t, dir, 0))
}

func TestOpenRefusals(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "missing")} {
		_, err := Open(path, Options{})
		if entries, _ := os.ReadDir(dir); !errors.Is(err, ErrNoStore) || len(entries) > 0 {
			t.Errorf("got %v, and made %v", err, entries)
		}
	}
	s := open(t, dir, 0)
	if _, err := Open(dir, Options{}); !errors.Is(err, ErrLocked) || !strings.HasSuffix(err.Error(), fmt.Sprint("process ", os.Getpid())) {
		t.Errorf("a second opener got %v", err)
	}
	must(t, s.Close())
	if step(s); s.Commit() == nil {
		t.Error("a closed store committed")
	}

	data := s.manifest.encode()
	end := binary.LittleEndian.Uint32(data)
	data[4] = FormatVersion + 1
	binary.LittleEndian.PutUint32(data[end:], crc32.Checksum(slices.Concat(manifestKey, data[4:end]), crc32.MakeTable(crc32.Castagnoli)))
	must(t, os.WriteFile(filepath.Join(dir, "manifest.b"), data, 0o600))
	if _, err := Open(dir, Options{Create: true}); err == nil || !strings.Contains(err.Error(), fmt.Sprint("store format ", FormatVersion+1)) {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestNoChangeWritesNothing(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	s.Set("empty", nil)
	must(t, s.Commit())
	s.Set("empty", []byte{})
	s.Delete("absent")
	s.Delivered("local", 5)
	if s.Dirty() || s.Commit() != nil || s.writer.Writes() != 1 || s.Get("empty") == nil || s.Get("absent") != nil {
		t.Errorf("dirty %v after %d writes", s.Dirty(), s.writer.Writes())
	}
}

func TestBigStateRotatesRarely(t *testing.T) {
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(7, 7))
	s := open(t, dir, 8<<10)
	s.Set("big", noise(rng, 100<<10))
	for range 20 {
		step(s)
		must(t, s.Commit())
		must(t, s.Close())
		s = open(t, dir, 8<<10)
	}
	if len(s.segments) != 1 {
		t.Errorf("%d log files", len(s.segments))
	}
}

func TestOutboxIsCarriedOnceAndThenFreed(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 1)
	var first os.FileInfo
	for round := range 6 {
		s.Enqueue("cloud", Outgoing{Topic: "alert"})
		must(t, s.Commit())
		must(t, s.Trim(s.Head()))
		if round > 0 {
			info, err := os.Stat(s.outbox.carried[0].path)
			must(t, err)
			if first != nil && !os.SameFile(first, info) {
				t.Fatal("a message was copied again")
			}
			first = info
		}
	}
	s.Delivered("cloud", 6)
	must(t, s.Commit())
	size := -int64(2*manifestBlockBytes + 16) // the manifests and the lock are not counted
	for _, path := range filesIn(t, dir) {
		info, err := os.Stat(path)
		must(t, err)
		size += info.Size()
	}
	if left := filesIn(t, filepath.Join(dir, outboxDir)); len(left) > 0 || s.Bytes() != size {
		t.Errorf("left %v; Bytes is %d, and the files take %d", left, s.Bytes(), size)
	}
}

func TestTrimThatOvertakesAReaderIsAnError(t *testing.T) {
	s := open(t, t.TempDir(), 1)
	r := s.Scan(1, 99)
	for range 3 {
		step(s)
		must(t, s.Commit())
	}
	must(t, s.Trim(s.Head()))
	if r.Next() || r.Err() == nil || s.Tail() != 7 || s.Sealed() != 7 {
		t.Errorf("tail %d, sealed %d: %v", s.Tail(), s.Sealed(), r.Err())
	}
}

func TestHotPathsHardlyAllocate(t *testing.T) {
	s, record := open(t, t.TempDir(), 0), recordAt(3)
	for range 2000 {
		s.Append(record)
	}
	must(t, s.Commit())
	if n := testing.AllocsPerRun(1000, func() {
		r := s.Scan(s.Append(record), s.Head())
		r.Next()
		r.Close()
	}); n > 1 {
		t.Errorf("%v allocations to append and scan a record", n)
	}
}

func checkCheckpoints(t *testing.T, s *Store, want ...string) {
	t.Helper()
	var got []string
	for _, c := range s.Checkpoints() {
		data, err := readPart(c, "view")
		must(t, err)
		got = append(got, string(data))
		c.Close()
	}
	if !slices.Equal(got, want) {
		t.Fatalf("checkpoints hold %q, want %q", got, want)
	}
}

func TestCheckpointGenerations(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 0)
	writeCheckpoint(t, s, []byte("1"))
	held := s.Checkpoints()[0]
	defer held.Close()
	writeCheckpoint(t, s, []byte("2"))
	w, err := s.NewCheckpoint()
	must(t, err)
	checkCheckpoints(t, s, "2", "1")
	if w.Discard(); w.Commit() == nil {
		t.Error("a discarded checkpoint was committed")
	}
	writeCheckpoint(t, s, []byte("3"))
	if data, err := readPart(held, "view"); string(data) != "1" {
		t.Errorf("a replaced checkpoint gives %q: %v", data, err)
	}
	must(t, s.Close())
	s = open(t, dir, 0)
	checkCheckpoints(t, s, "3", "2")

	must(t, os.Truncate(s.checkpoints.files[1].path, 2000))
	checkCheckpoints(t, s, "2")
	writeCheckpoint(t, s, []byte("4"))
	checkCheckpoints(t, s, "4", "2")
	if files := filesIn(t, filepath.Join(dir, checkpointDir)); len(files) != 2 || len(s.Lost()) != 1 {
		t.Errorf("files %v, lost %q", files, s.Lost())
	}
}

func TestCheckpointParts(t *testing.T) {
	s, rng := open(t, t.TempDir(), 0), rand.New(rand.NewPCG(8, 8))
	w, err := s.NewCheckpoint()
	must(t, err)
	w.Part("empty")
	want := map[string][]byte{"empty": nil}
	for range 30 {
		name, data := fmt.Sprint(rng.IntN(3)), noise(rng, 64+rng.IntN(2*entryBytes))
		want[name] = append(want[name], data...)
		_, err := w.Part(name).Write(data)
		must(t, err)
	}
	must(t, w.Commit())
	path := s.checkpoints.files[0].path
	stored, err := os.ReadFile(path)
	must(t, err)
	stored[bytes.Index(stored, want["1"][:32])] ^= 1
	must(t, os.WriteFile(path, stored, 0o600))

	c := s.Checkpoints()[0]
	defer c.Close()
	for name, data := range want {
		if got, err := readPart(c, name); (err != nil) != (name == "1") || err == nil && !bytes.Equal(got, data) {
			t.Errorf("part %q: %d bytes of %d: %v", name, len(got), len(data), err)
		}
	}
	if _, ok := c.Part("absent"); ok {
		t.Error("found a part that was never written")
	}
}
