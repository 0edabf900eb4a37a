package deltastore

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/deltastore/internal/entryfile"
)

const childDir = "DELTASTORE_TEST_CHILD"

// child runs the calling test again, in a process of its own, under the emulator of `make test-arm` if there is one.
func child(t *testing.T, dir string) *exec.Cmd {
	argv := append(strings.Fields(os.Getenv("TEST_EMULATOR")), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), childDir+"="+dir)
	return cmd
}

const recordsPerStep = 3

func recordAt(position uint64) Record {
	return Record{Kind: KindMessage, Arrival: int64(position) * 1000, Topic: fmt.Sprint("barn/", position%3),
		Payload: bytes.Repeat([]byte(fmt.Sprint(position, ";")), int(position*position%400))}
}

// step buffers work that follows from the head alone, so that any process can check it.
func step(s *Store) (number uint64) {
	number = s.Head()/recordsPerStep + 1
	for range recordsPerStep {
		s.Append(recordAt(s.Head()))
	}
	s.Set("step", []byte(fmt.Sprint(number)))
	s.Enqueue("local", Outgoing{Topic: "alert", Payload: []byte(fmt.Sprint(number))})
	s.Delivered("local", number/2)
	return number
}

func writeCheckpoint(t testing.TB, s *Store, data []byte) {
	w, err := s.NewCheckpoint()
	must(t, err)
	_, err = w.Part("view").Write(data)
	must(t, err)
	must(t, w.Commit())
}

func readPart(c *Checkpoint, name string) ([]byte, error) {
	r, ok := c.Part(name)
	if !ok {
		return nil, fmt.Errorf("no part %q", name)
	}
	return io.ReadAll(r)
}

// checkSteps checks that the store holds a whole number of steps, and returns it.
func checkSteps(t *testing.T, s *Store) uint64 {
	t.Helper()
	steps, _ := strconv.ParseUint(string(s.Get("step")), 10, 64)
	r, at := s.Scan(0, math.MaxUint64), s.Tail()
	defer r.Close()
	for ; r.Next(); at++ {
		if r.Position() != at || !sameRecord(*r.Record(), recordAt(at)) {
			t.Fatalf("record %d is wrong", at)
		}
	}
	must(t, r.Err())
	messages, err := s.Outbox("local", 0, math.MaxInt)
	must(t, err)
	if at != steps*recordsPerStep+1 || uint64(len(messages)) != steps-steps/2 || len(s.Lost()) > 0 {
		t.Fatalf("after %d steps: records end at %d, %d messages wait, lost %q", steps, at, len(messages), s.Lost())
	}
	for i, m := range messages {
		if m.Seq != steps/2+1+uint64(i) || string(m.Payload) != fmt.Sprint(m.Seq) {
			t.Fatalf("message %d is %+v", i, m)
		}
	}
	for _, c := range s.Checkpoints() {
		data, err := readPart(c, "view")
		if c.Close(); err != nil || string(data) != "whole" {
			t.Fatalf("checkpoint holds %q: %v", data, err)
		}
	}
	return steps
}

func workUntilKilled(t *testing.T, dir string) {
	fmt.Println(0)
	s, err := Open(dir, Options{Create: true, SegmentBytes: 10 << 10})
	must(t, err)
	for {
		number := step(s)
		must(t, s.Commit())
		fmt.Println(number)
		if number%7 == 0 {
			writeCheckpoint(t, s, []byte("whole"))
			must(t, s.Trim(s.Head()-10))
		}
	}
}

func TestKillLosesNothingCommitted(t *testing.T) {
	if dir := os.Getenv(childDir); dir != "" {
		workUntilKilled(t, dir)
	}
	rng, dir := rand.New(rand.NewPCG(2, 2)), t.TempDir()
	for round := range 40 {
		// Early rounds are killed while they make the store; later ones after some commits.
		lines := 1 + rng.IntN(8)
		if round < 8 {
			dir, lines = t.TempDir(), 1
		}
		cmd := child(t, dir)
		pipe, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		var acknowledged uint64
		for out := bufio.NewScanner(pipe); out.Scan(); {
			if acknowledged, err = strconv.ParseUint(out.Text(), 10, 64); err != nil {
				t.Errorf("child: %s", out.Text())
			}
			if lines--; lines == 0 {
				time.Sleep(time.Duration(rng.IntN(4000)) * time.Microsecond)
				must(t, cmd.Process.Kill())
			}
		}
		_ = cmd.Wait()
		s := open(t, dir, 0)
		if steps := checkSteps(t, s); steps < acknowledged {
			t.Fatalf("step %d was acknowledged, but the store has %d", acknowledged, steps)
		}
		must(t, s.Close())
	}
}

// A limit on the size of files stands in for a full disk. It binds a whole process, hence the child.
func TestFailedCommitCanBeRepeated(t *testing.T) {
	dir := os.Getenv(childDir)
	if dir == "" {
		if out, err := child(t, t.TempDir()).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	var free syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &free))
	p, failures := newPair(t, open(t, dir, 30<<10), 3), 0
	for round := range 150 {
		for range 8 {
			p.change()
		}
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: p.rng.Uint64N(30 << 10), Max: free.Max}))
		err := p.s.Commit()
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &free))
		if err == nil {
			p.saved = p.now.clone()
		} else if failures++; !strings.Contains(err.Error(), "file too large") || !p.s.Dirty() {
			t.Fatalf("dirty %v after: %v", p.s.Dirty(), err)
		}
		if round%5 == 0 {
			p.checkAll()
			must(t, p.s.Close())
			p.s, p.now = open(t, dir, 30<<10), p.saved.clone()
		} else if round%2 == 0 {
			p.commit()
		}
	}
	if p.checkAll(); failures < 20 {
		t.Errorf("only %d commits failed", failures)
	}
}

// If the last sync of a commit fails, the commit may be in the file all the same.
func TestFailedCommitThatLandedIsNotDoubled(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 0)
	step(s)
	must(t, s.Commit())
	step(s)
	path := s.segments[0].path
	must(t, s.closeWriter())
	landing, err := entryfile.Resume(path, true)
	must(t, err)
	s.fillBatch(2)
	before, err := os.ReadFile(path)
	must(t, err)
	must(t, errors.Join(landing.Write(&s.batch), landing.Close()))
	after, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, before, 0o600))
	s.resume()
	must(t, os.WriteFile(path, after, 0o600))

	step(s)
	must(t, s.Commit())
	checkSteps(t, s)
	must(t, s.Close())
	if steps := checkSteps(t, open(t, dir, 0)); steps != 3 {
		t.Errorf("the store has %d steps", steps)
	}
}
