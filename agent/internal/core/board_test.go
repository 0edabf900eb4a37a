package core_test

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/replay"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/sync/sink"
)

const aDay = 24 * time.Hour

// board is a gateway whose clocks can go wrong. The gateway's wall is the true time, and now is what the core is told.
type board struct {
	*gateway
	now clock.Time
}

// newBoard boots at noon, with a clock that reads wall.
func newBoard(t *testing.T, schema string, wall int64, trusted bool, settings ...string) *board {
	b := &board{gateway: &gateway{t: t, dir: t.TempDir(), schema: schema, wall: noon, percent: 100}}
	b.settings = append([]string{"gateway=gw", "upstream.url=" + filepath.Join(b.dir, "up")}, settings...)
	b.boot(wall, trusted)
	t.Cleanup(b.kill)
	return b
}

func (b *board) boot(wall int64, trusted bool) {
	b.now = clock.Time{Wall: wall, Mono: 20 * time.Second, Trusted: trusted, Boot: b.now.Boot + 1}
	b.open()
}

func (b *board) open() {
	settings := must(config.Load(config.Sources{File: "/dev/null", Data: filepath.Join(b.dir, "data"), Set: b.settings}))
	b.store = must(deltastore.Open(settings.Data, deltastore.Options{Create: true, NoSync: true, SegmentBytes: 16 << 10}))
	c := must(core.New(core.Env{
		Role: core.Live, Config: settings, Catalog: must(sql.Load([]sql.Source{{Name: "schema", Text: b.schema}})),
		Store: b.store, Log: slog.New(slog.DiscardHandler), Sink: must(sink.Open(sink.Config{URL: settings.Upstream.URL})),
	}, b.now))
	b.Driver = replay.NewDriver(c, b.now)
	b.charge(b.percent)
}

// crash kills the agent once all is acknowledged, and starts it again in the same boot.
func (b *board) crash() {
	b.check(b.Core.Commit())
	b.kill()
	b.open()
}

func (b *board) restart() {
	b.check(b.Core.Close())
	b.kill()
	b.open()
}

func (b *board) reboot(off time.Duration, wall int64, trusted bool) {
	b.check(b.Core.Close())
	b.kill()
	b.wall += off.Microseconds()
	b.boot(wall, trusted)
}

func (b *board) pass(d time.Duration) {
	b.wall, b.now.Wall, b.now.Mono = b.wall+d.Microseconds(), b.now.Wall+d.Microseconds(), b.now.Mono+d
	b.Core.Advance(b.now)
	b.settle()
}

// wait stops at each deadline, and returns how many there were.
func (b *board) wait(d time.Duration) (wakes int) {
	end := b.now.Mono + d
	for ; b.Core.Deadline() < end; wakes++ {
		if wakes > 100_000 {
			b.t.Fatal("the core keeps waking")
		}
		b.pass(max(0, b.Core.Deadline()-b.now.Mono+time.Microsecond-1).Truncate(time.Microsecond))
	}
	b.pass(end - b.now.Mono)
	return wakes
}

func (b *board) suspend(d time.Duration) {
	b.now.Asleep += d
	b.pass(d)
}

func (b *board) step(by time.Duration) {
	b.now.Wall += by.Microseconds()
	b.pass(0)
}

func (b *board) synchronise() {
	b.now.Wall, b.now.Trusted = b.wall, true
	b.pass(0)
}

// report sends a reading with no time of its own.
func (b *board) report(room string, temp any) { b.send(room, fmt.Sprintf(`{"temp":%v}`, temp)) }

// minutes is SQL for the minutes from noon to a time.
func minutes(column string) string {
	return fmt.Sprintf("((epoch_us(%s) - %d) // %d)", column, noon, row.Minute)
}
