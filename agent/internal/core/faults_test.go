package core_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/sync/sink"
)

var everyStep = flag.Bool("every-step", false, "try each fault at every step, not at a sample")

type fault string

const (
	killed   fault = "kill"       // before the step, or in the middle of a write or an upload
	powerCut fault = "power cut"  // the same, and all that was not synced is gone
	failed   fault = "EIO"        // the step does nothing
	landed   fault = "lost reply" // the step is done, and reports an error all the same
	noSpace  fault = "ENOSPC"     // a short write or a half-sent body, and the next few steps fail too

	uploading durable.Kind = "upload"
)

var faults = []fault{killed, powerCut, failed, landed, noSpace}

// differsAt leaves out a crash that leaves the same files as one at the next step, and a fault that a step cannot have.
func (f fault) differsAt(step string) bool {
	switch kind := durable.Kind(strings.Fields(step)[0]); f {
	case killed:
		return kind != durable.Syncing
	case powerCut:
		return kind == durable.Syncing || kind == durable.Committing
	case landed:
		return kind == durable.Committing || kind == durable.Renaming || kind == durable.Removing || kind == uploading
	case noSpace:
		return kind != durable.Removing
	}
	return true
}

// saboteur numbers the steps of a run, and spoils one.
type saboteur struct {
	root    string
	fault   fault
	at      int
	steps   []string
	platter platter
	// remains is set from a crash until the restart. Meanwhile every step fails.
	remains image
}

var particulars = regexp.MustCompile(`\b([0-9a-f]*[0-9][0-9a-f]*|[a-f]{8})(-[0-9a-f]+)*`)

// step stands in for syncs, which it records and need not wait for.
func (s *saboteur) step(step durable.Step) error {
	if s.remains != nil {
		return syscall.EIO
	}
	if _, err := os.Lstat(step.Path); err != nil && step.Kind == durable.Removing {
		return step.Run() // There is nothing to remove.
	}
	run := func() (err error) {
		if step.Kind != durable.Syncing {
			err = step.Run()
		}
		if err == nil && s.fault == powerCut && (step.Kind == durable.Syncing || step.Kind == durable.Committing) {
			s.platter.sync(step.Path)
		}
		return err
	}
	s.steps = append(s.steps, string(step.Kind)+" "+particulars.ReplaceAllString(strings.TrimPrefix(step.Path, s.root+"/"), "N"))
	since := len(s.steps) - 1 - s.at
	if s.fault == noSpace && since > 0 && since < 8 && step.Kind != durable.Removing {
		return syscall.ENOSPC
	} else if since != 0 {
		return run()
	}
	if step.RunShort != nil && s.fault != failed && s.fault != landed {
		_ = step.RunShort()
	}
	switch s.fault {
	case killed:
		s.remains = imageOf(s.root)
	case powerCut:
		s.remains = s.platter.image(s.root)
	case landed:
		_ = run()
	case noSpace:
		return syscall.ENOSPC
	}
	return syscall.EIO
}

// sabotagedSink makes each upload a step, around those of the directory that it goes to.
type sabotagedSink struct {
	sink.Sink
	*saboteur
}

func (s sabotagedSink) Put(ctx context.Context, name string, body io.ReadSeeker, size int64) error {
	half := struct {
		io.Reader
		io.Seeker
	}{io.MultiReader(io.LimitReader(body, size/2), iotest.ErrReader(errors.New("the link is cut"))), body}
	return s.step(durable.Step{
		Kind: uploading, Path: filepath.Join(s.root, name),
		Run:      func() error { return s.Sink.Put(ctx, name, body, size) },
		RunShort: func() error { return s.Sink.Put(ctx, name, half, size) },
	})
}

// sabotage runs the errand with one fault, and returns the steps that it took.
func sabotage(t *testing.T, f fault, at int) []string {
	s := &saboteur{root: t.TempDir(), fault: f, at: at, platter: platter{nodes: map[uint64]*node{}}}
	defer s.platter.close()
	durable.Intercept = s.step
	defer func() { durable.Intercept = nil }()
	e := newErrand(t, s)
	e.run()
	steps := s.steps
	s.at, s.fault = -1, ""
	e.verify()
	return steps
}

func TestAFaultAtAnyStepLosesAndDoublesNothing(t *testing.T) {
	steps := sabotage(t, "", -1)
	places, kinds := map[string][]int{}, map[string]int{}
	for i, step := range steps {
		places[step] = append(places[step], i)
		kinds[strings.Fields(step)[0]]++
	}
	for _, needed := range []string{
		"commit data/log/N.db", "remove data/log/N.db", "rename data/checkpoints/N.db", "rename data/outbox/N.db", "write data/manifest.a",
		"remove data/base/readings/N.parquet",          // retention
		"remove data/base/readings/.N.parquet.old.tmp", // a merge or a rewrite
		"upload readings/dt=N/gw-N.parquet", "upload rooms/gw-N.parquet", "upload daily/dt=N/gw-N.parquet",
	} {
		if len(places[needed]) == 0 {
			t.Fatalf("the errand has no step %q, but only %q", needed, slices.Sorted(maps.Keys(places)))
		}
	}
	try := func(f fault, at int) {
		t.Run(fmt.Sprint(f, " at ", at), func(t *testing.T) {
			t.Log(steps[at])
			sabotage(t, f, at)
		})
	}
	t.Logf("%d steps in %d places: %v", len(steps), len(places), kinds)
	if *everyStep {
		for _, at := range rand.New(rand.NewPCG(1, 1)).Perm(len(steps)) { // so that a run that is cut short has seen a bit of all
			for _, f := range faults {
				if f.differsAt(steps[at]) {
					try(f, at)
				}
			}
		}
		return
	}
	if testing.Short() {
		try(killed, len(steps)/2)
		return
	}
	for i, place := range slices.Sorted(maps.Keys(places)) {
		if f := faults[i%len(faults)]; i%6 == 0 && f.differsAt(place) || place == "remove data/base/readings/N.parquet" {
			try(f, places[place][len(places[place])/2])
		}
	}
	for _, at := range places["sync data/outgoing/v1"] { // a lot that fails, and cannot be taken back
		if strings.HasSuffix(steps[at-1], ".rooms") {
			try(noSpace, at)
		}
	}
	for _, at := range places["remove data/base/readings/.N.parquet.old.tmp"] { // between taking rows from a file and noting that
		if at > places["upload readings/dt=N/gw-N.parquet"][1] {
			try(killed, at)
		}
	}
}
