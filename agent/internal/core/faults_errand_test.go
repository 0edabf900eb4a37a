package core_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/replay"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/sync/sink"
)

const (
	errandSchema = `
CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = 's/+', retention = '1 day');
CREATE TABLE rooms (room TEXT FROM TOPIC(2) PRIMARY KEY, n BIGINT) WITH (topic = 'rooms/+');
CREATE MATERIALIZED VIEW totals AS ` + roomSums + ` REFRESH WHEN PENDING > 15 WITH (sync = false);
CREATE MATERIALIZED VIEW daily AS SELECT time_bucket(INTERVAL '1 day', ts) AS day, count(*) AS n FROM readings GROUP BY ALL;
CREATE ALERT third ON readings PER room WHEN CAST(temp AS BIGINT) % 3 = 0 PUBLISH TO 'third/{room}';
CREATE ALERT many ON totals PER room WHEN n > 20 PUBLISH TO 'many/{room}';`

	errandRounds, readingsPerRound = 12, 5
	errandReadings                 = errandRounds * readingsPerRound
	messagesPerRound               = readingsPerRound + 1
)

// roundAt puts the rounds a minute apart, in three bursts on three days.
func roundAt(round int) int64 { return noon + int64(round/4)*row.Day + int64(round%4)*row.Minute }

func errandReading(n int) reading {
	at := roundAt(n / readingsPerRound)
	if n%7 == 6 && at > noon+row.Day {
		at -= 13 * row.Hour // late
	}
	return reading{Room: string(rune('a' + n%2)), TS: at, Temp: float64(n)}
}

// errandMessage is a reading, or at the end of a round a change of the table.
func errandMessage(i int) *mqtt.Message {
	round := i / messagesPerRound
	if i%messagesPerRound == readingsPerRound {
		return &mqtt.Message{Topic: fmt.Sprint("rooms/", round%3), Payload: fmt.Appendf(nil, `{"n":%d}`, round), QoS: 1}
	}
	r := errandReading(i - round)
	return &mqtt.Message{Topic: "s/" + r.Room, Payload: fmt.Appendf(nil, `{"ts":%d,"temp":%v}`, r.TS, r.Temp), QoS: 1}
}

// errand is three days of a gateway's life. Its broker resends whatever the stored memo does not cover.
type errand struct {
	*gateway
	*saboteur
	received, acked int
	// heard has each alert's payload by its id, and changes the states of each topic.
	heard   map[string]string
	changes map[string][]string
}

func newErrand(t *testing.T, s *saboteur) *errand {
	e := &errand{gateway: &gateway{t: t, dir: s.root, wall: noon}, saboteur: s, heard: map[string]string{}, changes: map[string][]string{}}
	t.Cleanup(e.stop)
	return e
}

func (e *errand) Memo() ([]byte, bool) { return binary.AppendUvarint(nil, uint64(e.received)), true }

func (e *errand) Ack() {
	if e.remains == nil {
		e.acked = e.received
	}
}

func (e *errand) stop() {
	if e.Driver != nil {
		e.Core.Stop()
		e.kill()
		e.Driver = nil
	}
}

// boot starts the agent as often as that takes, as systemd would.
func (e *errand) boot() {
	for tries := 0; ; tries++ {
		if e.stop(); e.remains != nil {
			e.remains.restore(e.dir)
			e.remains = nil
			e.synced() // No file is partial.
		}
		err := e.open()
		if err == nil && e.remains == nil {
			break
		} else if tries > 8 {
			e.t.Fatalf("the agent does not start: %v", err)
		}
	}
	stored, _ := binary.Uvarint(e.Core.Memo())
	if e.received = int(stored); e.received < e.acked {
		e.t.Fatalf("%d messages were acknowledged, and the store has %d", e.acked, e.received)
	}
}

func (e *errand) open() (err error) {
	up := filepath.Join(e.dir, "up")
	settings := must(config.Load(config.Sources{File: "/dev/null", Data: filepath.Join(e.dir, "data"), Set: []string{"gateway=gw", "upstream.url=" + up, "store.max_size=64MiB"}}))
	if e.store, err = deltastore.Open(settings.Data, deltastore.Options{Create: true, SegmentBytes: 12 << 10}); err != nil {
		return err
	}
	now := clock.Time{Wall: e.wall, Trusted: true}
	c, err := core.New(core.Env{
		Role: core.Live, Config: settings, Catalog: must(sql.Load([]sql.Source{{Name: "schema", Text: errandSchema}})),
		Store: e.store, Log: slog.New(slog.DiscardHandler), Sink: sabotagedSink{must(sink.Open(sink.Config{URL: up})), e.saboteur},
	}, now)
	if err != nil {
		e.kill()
		return err
	}
	c.SetReceipts(e)
	e.Driver, e.published = replay.NewDriver(c, now), 0
	return nil
}

// passTo lets time pass until no commit fails, and reports whether the agent is still alive.
func (e *errand) passTo(wall int64) bool {
	for e.wall = max(e.wall, wall); e.remains == nil; e.wall += row.Second {
		if e.AdvanceTo(e.t.Context(), e.wall) == nil && e.Finish(e.t.Context()) == nil {
			break
		}
	}
	return e.remains == nil
}

func (e *errand) publish() {
	for _, m := range e.Core.Outbox(e.published, 1000) {
		var alert struct{ ID, State string }
		e.check(json.Unmarshal(m.Payload, &alert))
		if earlier, resent := e.heard[alert.ID]; !resent && !strings.HasPrefix(m.Topic, "crocoedge/") {
			e.heard[alert.ID], e.changes[m.Topic] = string(m.Payload), append(e.changes[m.Topic], alert.State)
		} else if resent && earlier != string(m.Payload) {
			e.t.Errorf("one id is given to both %s and %s", earlier, m.Payload)
		}
		e.published = m.Seq
		e.Core.Delivered(m.Seq)
	}
}

func (e *errand) run() {
	for e.boot(); e.received < errandRounds*messagesPerRound; {
		round := e.received / messagesPerRound
		if !e.passTo(roundAt(round)) {
			e.boot()
			continue
		}
		for ; e.received < (round+1)*messagesPerRound; e.received++ {
			e.Core.Receive(errandMessage(e.received))
		}
		switch {
		case !e.passTo(e.wall + 5*row.Second):
			e.boot()
		case round == 6:
			_ = e.Core.Close()
			e.boot()
		case round < 4 || round > 8: // In between the broker takes no alerts, so they outlive their log files.
			e.publish()
		}
		if e.received == errandRounds*messagesPerRound && !e.passTo(roundAt(errandRounds)-11*row.Hour) {
			e.boot()
		}
	}
}

// verify compares the gateway, upstream and the alerts with what follows from the messages alone.
func (e *errand) verify() {
	e.passTo(e.wall + 2*row.Hour)
	e.boot() // What a fault left on disk shows only at a start.
	e.check(e.Sync(e.t.Context()))
	e.requireAll()
	if found := e.repair(true); !found.Sound() {
		e.t.Errorf("%q are damaged", found.Damaged)
	}
}

func (e *errand) synced() []reading { return (&life{gateway: e.gateway}).synced() }

func (e *errand) requireAll() {
	t := e.t
	t.Helper()
	var all, retained []reading
	changes, firing, newest := map[string][]string{"many/a": {"firing"}, "many/b": {"firing"}}, map[string]bool{}, map[string]int64{}
	for n := range errandReadings {
		r := errandReading(n)
		if all = append(all, r); r.TS/row.Day >= e.wall/row.Day-1 {
			retained = append(retained, r)
		}
		// A late row may fire an alert, and never resolves one.
		if topic, fires := "third/"+r.Room, n%3 == 0; fires != firing[topic] && (fires || r.TS >= newest[topic]) {
			firing[topic], changes[topic] = fires, append(changes[topic], map[bool]string{true: "firing", false: "resolved"}[fires])
		}
		newest["third/"+r.Room] = max(newest["third/"+r.Room], r.TS)
	}
	inOrder := func(rows []reading) string {
		return fmt.Sprint(slices.SortedFunc(slices.Values(rows), func(a, b reading) int { return int(a.Temp - b.Temp) }))
	}
	e.publish()
	want(t, "messages acknowledged", e.acked, errandRounds*messagesPerRound)
	want(t, "losses", strings.Join(e.status().Store.Lost, "\n"), "")
	want(t, "rows counted", e.status().Streams["readings"].Rows, errandReadings)
	want(t, "rows on the gateway", inOrder((&life{gateway: e.gateway}).served()), inOrder(retained))
	want(t, "rows upstream", inOrder(e.synced()), inOrder(all))
	want(t, "the view", e.rows("SELECT * FROM totals ORDER BY room"), "a 30 870; b 30 900")
	want(t, "the view upstream", e.sentCount("daily"), errandReadings)
	want(t, "the table", e.rows("SELECT * FROM rooms ORDER BY room"), "0 9; 1 10; 2 11")
	want(t, "the table upstream", e.sentCount("rooms"), 9+10+11)
	want(t, "alerts", fmt.Sprint(e.changes), fmt.Sprint(changes))
}
