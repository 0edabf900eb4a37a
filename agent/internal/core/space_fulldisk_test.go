//go:build integration && linux

package core_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/replay"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
)

const smallDiskVariable = "SMALL_DISK_OF_TEST"

// onSmallDisk runs the test again in a mount namespace of its own, and there returns a tmpfs of 8 MiB. Outside it returns "".
func onSmallDisk(t *testing.T) string {
	if dir := os.Getenv(smallDiskVariable); dir != "" {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=8m"); err != nil {
			t.Fatalf("mount a tmpfs: %v", err)
		}
		return dir
	}
	child := exec.CommandContext(t.Context(), "unshare", "--user", "--map-root-user", "--mount", os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), smallDiskVariable+"="+t.TempDir())
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v (the test needs unshare and user namespaces):\n%s", err, output)
	}
	return ""
}

// startDurable starts a gateway whose store is as a real agent's, reserve and all.
func (g *gateway) startDurable() {
	settings := must(config.Load(config.Sources{File: "/dev/null", Data: filepath.Join(g.dir, "data"), Set: []string{"gateway=gw"}}))
	g.store = must(deltastore.Open(settings.Data, deltastore.Options{Create: true}))
	now := clock.Time{Wall: g.wall, Trusted: true}
	schema := must(sql.Load([]sql.Source{{Name: "schema", Text: g.schema}}))
	c := must(core.New(core.Env{Role: core.Live, Config: settings, Catalog: schema, Store: g.store, Log: slog.New(slog.DiscardHandler)}, now))
	g.Driver = replay.NewDriver(c, now)
	g.charge(g.percent)
}

func TestAlertsGoOnWhileSomethingElseKeepsTheDiskFull(t *testing.T) {
	dir := onSmallDisk(t)
	if dir == "" {
		return
	}
	g := &gateway{t: t, dir: dir, schema: notes, wall: noon, percent: 5}
	g.startDurable()
	hog := must(os.Create(filepath.Join(dir, "hog")))
	fill := func() {
		for err := error(nil); err == nil; {
			_, err = hog.Write(make([]byte, 4096))
		}
	}
	random, accepted := rand.New(rand.NewPCG(1, 1)), 0
	for round := range 60 { // Some four times the reserve.
		fill()
		if round%20 == 10 {
			g.kill()
			g.startDurable()
		}
		accepted += g.sendNotes(random, 64)
		fill()
		g.deliver(mqtt.Message{Topic: "notes", Payload: []byte(`{"n":-1}`)})
		g.deliver(mqtt.Message{Topic: "notes", Payload: []byte(`{"n":1}`)})
		if got := g.takeAlerts(); !strings.Contains(got, "negative firing") || !strings.Contains(got, "negative resolved") {
			t.Fatalf("round %d published %q", round, got)
		}
	}
	want(t, "accepted", accepted, 60*64)
	want(t, "state", g.status().Store.State, "disk_full")
	want(t, "the view", g.rows(`FROM tally`), fmt.Sprint(accepted+120, 2*accepted))
	dropped, _ := g.reportedDrops()
	want(t, "rows held", g.rows(`SELECT count(*) FROM notes`), fmt.Sprint(accepted+120-dropped))

	g.check(hog.Truncate(0))
	g.wait(2 * time.Minute)
	want(t, "messages", strings.HasSuffix(g.takeAlerts(), "crocoedge/gw/store ok"), true)
	var reserve syscall.Stat_t
	g.check(syscall.Stat(filepath.Join(dir, "data", "reserve"), &reserve))
	want(t, "the reserve is allocated again", reserve.Blocks*512 >= 1<<20, true)
}
