package deltastore

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var damageRounds = flag.Int("damage", 150, "how many randomly damaged stores to open")

// damage harms a file, often in a page's header, where the links and lengths are.
func damage(t *testing.T, rng *rand.Rand, path string) {
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 {
		return
	}
	at := rng.IntN(len(data))
	switch rng.IntN(9) {
	case 0:
		must(t, os.Remove(path))
		return
	case 1:
		data = data[:at]
	case 2:
		clear(data)
	case 3:
		clear(data[at&^1023 : min(at&^1023+1024<<rng.IntN(3), len(data))])
	case 4:
		data[at] ^= 1 << rng.IntN(8)
	default:
		for range 1 + rng.IntN(6) {
			data[min(rng.IntN(len(data))&^1023+rng.IntN(64), len(data)-1)] ^= 1 << rng.IntN(8)
		}
	}
	must(t, os.WriteFile(path, data, 0o600))
}

func filesIn(t testing.TB, dir string) (paths []string) {
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// survivors checks that all that s serves is right, and reports whether it serves all of want.
func survivors(t *testing.T, s *Store, want model, tail uint64) (whole bool) {
	r, count, previous := s.Scan(0, uint64(len(want.records))+1), uint64(0), uint64(0)
	defer r.Close()
	for ; r.Next(); count++ {
		if r.Position() <= previous || !sameRecord(*r.Record(), want.records[r.Position()-1]) {
			t.Fatalf("record %d is wrong", r.Position())
		}
		previous = r.Position()
	}
	must(t, r.Err())
	whole = tail+count == uint64(len(want.records))+1 && slices.Equal(stateOf(s, ""), want.pairs(""))
	for _, output := range outputs {
		got, err := s.Outbox(output, 0, math.MaxInt)
		must(t, err)
		for _, m := range got {
			i := slices.IndexFunc(want.waiting[output], func(w Outgoing) bool { return w.Seq == m.Seq })
			if i >= 0 && !sameMessage(m, want.waiting[output][i]) {
				t.Fatalf("message %d is wrong", m.Seq)
			}
		}
		whole = whole && slices.EqualFunc(got, want.waiting[output], sameMessage)
	}
	return whole
}

func TestRandomDamage(t *testing.T) {
	source := t.TempDir()
	p := newPair(t, open(t, source, 40<<10), 4)
	for len(p.s.segments) < 4 || p.s.writer.Writes() < 12 {
		for range 6 {
			p.change()
		}
		p.commit()
	}
	must(t, p.s.Trim(p.s.segments[len(p.s.segments)-3].first()))
	writeCheckpoint(t, p.s, []byte("whole"))
	harmed := 0
	if testing.Short() {
		*damageRounds = min(*damageRounds, 30)
	}
	for round := range *damageRounds {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			rng, dir := rand.New(rand.NewPCG(uint64(round), 5)), t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(source)))
			paths, active := filesIn(t, dir), filepath.Join(dir, p.s.segments[2].name())
			if round%2 == 0 {
				damage(t, rng, active)
			}
			for range rng.IntN(3) + round%2 {
				damage(t, rng, paths[rng.IntN(len(paths))])
			}
			if !checkDamaged(t, dir, p) {
				harmed++
			}
		})
	}
	if harmed < *damageRounds/4 {
		t.Errorf("only %d stores lost anything", harmed)
	}
}

func checkDamaged(t *testing.T, dir string, p *pair) (whole bool) {
	s := open(t, dir, 0)
	if whole = survivors(t, s, p.now, p.s.Tail()); !whole && len(s.Lost()) == 0 {
		t.Fatal("something is gone, but nothing is reported")
	}
	for _, c := range s.Checkpoints() {
		data, err := readPart(c, "view")
		if c.Close(); err == nil && string(data) != "whole" {
			t.Fatalf("the checkpoint holds %q", data)
		}
	}
	position, seq := s.Append(recordAt(7)), s.Enqueue("new", Outgoing{})
	if position < p.s.Head() || seq < p.s.NextSeq() || s.ID() != p.s.ID() {
		t.Fatalf("position %d or number %d is reused, or the id changed to %s", position, seq, s.ID())
	}
	must(t, s.Commit())
	lost, state := s.Lost(), stateOf(s, "")
	must(t, s.Close())

	s = open(t, dir, 0)
	survivors(t, s, p.now, p.s.Tail())
	if r := s.Scan(position, position+1); !r.Next() || !sameRecord(*r.Record(), recordAt(7)) || s.OutboxLen("new") != 1 {
		t.Fatal("a commit after the damage is gone")
	}
	if !slices.Equal(s.Lost(), lost) || !slices.Equal(stateOf(s, ""), state) {
		t.Fatalf("a restart changed the state, or the losses from %q to %q", lost, s.Lost())
	}
	must(t, s.Trim(s.Head()))
	return whole
}

func TestOneBadEntryCostsOnlyItsRecords(t *testing.T) {
	for _, segmentBytes := range []int64{0, 14 << 10} { // in the active file, and in a sealed one
		dir, rng := t.TempDir(), rand.New(rand.NewPCG(6, 6))
		s := open(t, dir, segmentBytes)
		var payloads [][]byte
		for i := range 9 {
			payloads = append(payloads, noise(rng, 2000))
			s.Append(Record{Payload: payloads[i]})
			must(t, s.Commit())
		}
		must(t, s.Close())
		data, err := os.ReadFile(s.segments[0].path)
		must(t, err)
		data[bytes.Index(data, payloads[1])] ^= 1
		must(t, os.WriteFile(s.segments[0].path, data, 0o600))

		s = open(t, dir, segmentBytes)
		var got []uint64
		for r := s.Scan(1, s.Head()); r.Next(); {
			got = append(got, r.Position())
		}
		if !slices.Equal(got, []uint64{1, 3, 4, 5, 6, 7, 8, 9}) || s.Head() != 10 || !strings.HasPrefix(s.Lost()[0], "records 2 to 2 ") {
			t.Errorf("positions %v, head %d, lost %q", got, s.Head(), s.Lost())
		}
	}
}

func TestStateOutlivesTheOnlyLogFile(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 1)
	for range 3 {
		step(s)
		must(t, s.Commit())
	}
	must(t, s.Trim(s.Head()))
	must(t, s.Close())
	must(t, os.Truncate(s.segments[0].path, 0))
	s = open(t, dir, 1)
	messages, err := s.Outbox("local", 0, 9)
	if string(s.Get("step")) != "3" || err != nil || len(messages) != 1 || messages[0].Seq != 2 || s.Head() < 10 {
		t.Errorf("step %q, messages %v, head %d: %v", s.Get("step"), messages, s.Head(), err)
	}
}

func TestDamageWhileOpen(t *testing.T) {
	for seed := range uint64(40) {
		dir := t.TempDir()
		p := newPair(t, open(t, dir, 0), seed)
		for round := range 24 {
			for range 5 {
				p.change()
			}
			if p.commit(); round == 20 {
				damage(t, p.rng, p.s.segments[0].path)
			}
		}
		position := p.s.Append(recordAt(7))
		must(t, p.s.Commit())
		must(t, p.s.Close())
		s := open(t, dir, 0)
		if !survivors(t, s, p.now, 1) && len(s.Lost()) == 0 || !s.Scan(position, position+1).Next() {
			t.Fatalf("seed %d: a loss is not reported, or a later commit is gone: %q", seed, s.Lost())
		}
	}
}

func TestMissingActiveFileIsNamedFromItsStart(t *testing.T) {
	for _, alsoGone := range [][]string{nil, manifestNames[:]} {
		dir := t.TempDir()
		s := open(t, dir, 1)
		for range 3 {
			step(s)
			must(t, s.Commit())
		}
		must(t, s.Close())
		for _, name := range append([]string{s.segments[2].name()}, alsoGone...) {
			must(t, os.Remove(filepath.Join(dir, name)))
		}
		s = open(t, dir, 1)
		if lost := s.Lost(); !strings.HasPrefix(lost[len(lost)-1], "any records from 7 on") || s.Head() < 10 || s.NextSeq() < 4 {
			t.Errorf("head %d, next number %d, lost %q", s.Head(), s.NextSeq(), lost)
		}
	}
}
