package core_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/replay"
	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/powerpolicy"
	"github.com/crocoedge/crocoedge/sync/sink"
)

const readings = `CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = 's/+');`

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC).UnixMicro()

// gateway is a live core on a simulated clock, with a broker that resends what was not acknowledged.
type gateway struct {
	*replay.Driver
	t        testing.TB
	dir      string
	schema   string
	settings []string
	load     func() powerpolicy.Load
	hardware []string
	// through, if set, stands between the core and its sink.
	through func(sink.Sink) sink.Sink

	store   *deltastore.Store
	wall    int64
	percent float64
	unacked []mqtt.Message
	// alerts has what the broker got, as "topic state".
	alerts      []string
	published   uint64
	onPublished func(topic string, payload []byte)
}

func newGateway(t *testing.T, schema string, settings ...string) *gateway {
	g := &gateway{t: t, dir: t.TempDir(), schema: schema, wall: noon, percent: 100}
	g.settings = append([]string{"gateway=gw", "upstream.url=" + filepath.Join(g.dir, "up")}, settings...)
	g.start()
	t.Cleanup(g.kill)
	return g
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (g *gateway) check(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

// settingsInForce turns the cache off unless a test asks for it, since a view's SELECT would otherwise be answered from the view that it is to check.
func (g *gateway) settingsInForce() []string {
	return append([]string{"memory.cache=0"}, g.settings...)
}

func (g *gateway) start() {
	settings := must(config.Load(config.Sources{File: "/dev/null", Data: filepath.Join(g.dir, "data"), Set: g.settingsInForce()}))
	g.store = must(deltastore.Open(settings.Data, deltastore.Options{Create: true, NoSync: true, SegmentBytes: 16 << 10}))
	now := clock.Time{Wall: g.wall, Trusted: true}
	var to sink.Sink
	if url := settings.Upstream.URL; url != "" {
		to = must(sink.Open(sink.Config{URL: url}))
	}
	if g.through != nil {
		to = g.through(to)
	}
	c := must(core.New(core.Env{
		Role: core.Live, Config: settings, Catalog: must(sql.Load([]sql.Source{{Name: "schema", Text: g.schema}})),
		Store: g.store, Log: slog.New(slog.DiscardHandler), Load: g.load, Sink: to, Hardware: g.hardware,
	}, now))
	c.SetReceipts(g)
	g.Driver = replay.NewDriver(c, now)
	resend := g.unacked
	g.unacked = nil
	g.charge(g.percent)
	for _, m := range resend {
		g.deliver(m)
	}
}

func (g *gateway) Memo() ([]byte, bool) { return nil, false }
func (g *gateway) Ack()                 { g.unacked = nil }

// kill loses everything that was not committed.
func (g *gateway) kill() { _ = g.store.Close() }

func (g *gateway) crash() {
	g.kill()
	g.start()
}

func (g *gateway) restart() {
	g.check(g.Core.Close())
	g.crash()
}

func (g *gateway) charge(percent float64) {
	g.percent = percent
	g.Core.SetPower(powerpolicy.Reading{Percent: &percent}, nil)
	g.settle()
}

func (g *gateway) settle() {
	g.check(g.Finish(g.t.Context()))
	for _, m := range g.Core.Outbox(g.published, 1000) {
		var alert struct{ State string }
		if !strings.HasPrefix(m.Topic, "crocoedge/fleet/") {
			g.check(json.Unmarshal(m.Payload, &alert))
		}
		g.alerts, g.published = append(g.alerts, m.Topic+" "+alert.State), m.Seq
		g.Core.Delivered(m.Seq)
		if g.onPublished != nil {
			g.onPublished(m.Topic, m.Payload)
		}
	}
}

func (g *gateway) wait(d time.Duration) {
	g.wall += d.Microseconds()
	g.check(g.AdvanceTo(g.t.Context(), g.wall))
	g.settle()
}

func (g *gateway) deliver(m mqtt.Message) {
	m.QoS = 1
	g.unacked = append(g.unacked, m)
	g.Core.Receive(&m)
	g.settle()
}

func (g *gateway) send(room, payload string) {
	g.deliver(mqtt.Message{Topic: "s/" + room, Payload: []byte(payload)})
}

func (g *gateway) measure(room string, temp any) { g.measureAt(room, g.wall, temp) }

func (g *gateway) measureAt(room string, at int64, temp any) {
	g.send(room, fmt.Sprintf(`{"ts":%d,"temp":%v}`, at, temp))
}

// block returns readings a second apart that end now.
func (g *gateway) block(seq uint64, temps ...float64) string {
	encoder := must(clientpush.NewEncoder(1, "ts", "temp"))
	encoder.Seq = seq
	for i, temp := range temps {
		g.check(encoder.Add(time.UnixMicro(g.wall-int64(len(temps)-1-i)*row.Second), temp))
	}
	return string(encoder.Flush())
}

func (g *gateway) query(text string, freshness core.Freshness) *report.Result {
	g.t.Helper()
	result, err := g.Query(g.t.Context(), sql.Split(sql.Source{Name: "query", Text: text})[0], freshness)
	g.check(err)
	return result
}

func (g *gateway) rows(text string) string {
	g.t.Helper()
	return show(g.query(text, core.Fresh).Rows)
}

func show(b *row.Batch) string {
	var rows []string
	for i := range b.Len() {
		rows = append(rows, strings.Trim(fmt.Sprint(b.Row(i, nil)), "[]"))
	}
	return strings.Join(rows, "; ")
}

// status lets the commit timer run out first.
func (g *gateway) status() *report.Status {
	g.check(g.Core.Commit())
	return g.Core.Status()
}

func (g *gateway) takeAlerts() string {
	alerts := strings.Join(g.alerts, "; ")
	g.alerts = nil
	return alerts
}

func (g *gateway) upstreamFiles(relation string) (paths []string) {
	_ = filepath.WalkDir(filepath.Join(g.dir, "up", relation), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".parquet") {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func want[T comparable](t testing.TB, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}
