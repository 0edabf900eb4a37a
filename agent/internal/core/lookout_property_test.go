package core_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
)

var alertHistories = flag.Int("alert-histories", 16, "how many random histories to run alerts on views over")

// trial plays one history to a gateway in each mode, and to the model.
type trial struct {
	world
	random   *rand.Rand
	subject  subject
	rules    []*rule
	gateways []*gateway
	// payloads has what each gateway published, by topic and without the ids.
	payloads []map[string][]string
	// held has, by pull, the blocks that devices hold. It is nil if they hold none.
	held     map[string]mqtt.Message
	started  int64
	messages int
}

func TestViewAlertsChangeAsUnderEagerMaintenance(t *testing.T) {
	var messages, changes int
	for seed := range fewerIfShort(*alertHistories) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tr := newTrial(t, seed)
			for step := range 80 {
				tr.step()
				changes += tr.compare(t, step)
			}
			messages += tr.messages
		})
	}
	t.Logf("%d messages and statements, %d changes of state", messages, changes)
	want(t, "some alert changed", changes > 0, true)
}

func newTrial(t *testing.T, seed int) *trial {
	tr := &trial{random: rand.New(rand.NewPCG(uint64(seed), 44)), subject: subjects[seed%len(subjects)], started: noon / row.Second}
	tr.world = world{now: tr.started, rooms: map[string][]sample{}, limits: map[string]float64{}}
	if seed/len(subjects)%2 == 1 {
		tr.held = map[string]mqtt.Message{}
	}
	schema, on := readings+"CREATE TABLE limits (room TEXT PRIMARY KEY, x DOUBLE);", "limits"
	if text := tr.subject.sql; text != "" {
		more := []string{"", " REFRESH WHEN INTERVAL '20 seconds'", " REFRESH WHEN PENDING > 30"}[tr.random.IntN(3)]
		schema += "CREATE MATERIALIZED VIEW v AS " + text + more + ";"
		schema, on = schema+"CREATE MATERIALIZED VIEW twin AS "+strings.ReplaceAll(text, "14", "15")+more+";", "v"
	}
	for i := range 1 + tr.random.IntN(2) {
		r, text := randomRule(tr.random, fmt.Sprint("a", i), on)
		tr.rules, schema = append(tr.rules, r), schema+text
	}
	for _, mode := range []string{"deferred", "eager", "recompute"} {
		if mode == "recompute" && seed%5 != 0 {
			continue
		}
		g, payloads := newGateway(t, schema, "maintenance.mode="+mode), map[string][]string{}
		g.onPublished = func(topic string, payload []byte) {
			_, rest, _ := bytes.Cut(payload, []byte(","))
			payloads[topic[:2]] = append(payloads[topic[:2]], string(rest))
		}
		tr.gateways, tr.payloads = append(tr.gateways, g), append(tr.payloads, payloads)
	}
	return tr
}

func (tr *trial) each(do func(*gateway)) {
	for _, g := range tr.gateways {
		do(g)
		tr.answerPulls(g)
	}
}

// answerPulls is devices that answer before anything else happens.
func (tr *trial) answerPulls(g *gateway) {
	for pulls := g.notices("pull"); pulls != ""; pulls = g.notices("pull") {
		for pull := range strings.SplitSeq(pulls, "; ") {
			m := tr.held[pull]
			g.unacked = append(g.unacked, m)
			g.Core.Receive(&m)
		}
	}
}

func (tr *trial) judge(timers bool) {
	x := map[string][]float64{}
	for _, room := range []string{"a", "b", "c"} {
		x[room] = tr.subject.x(&tr.world, room)
	}
	for _, r := range tr.rules {
		if r.judge(x, false, tr.now); timers && tr.now >= tr.started+2 {
			r.judge(x, true, tr.now)
		}
	}
}

func (tr *trial) room() string { return string(rune('a' + tr.random.IntN(3))) }

func (tr *trial) step() {
	switch choice := tr.random.IntN(100); {
	case choice < 45:
		tr.burst()
	case choice < 70:
		seconds := 1 + tr.random.IntN(12)
		stride := map[bool]int{true: seconds, false: 1}[tr.held == nil]
		for range seconds / stride {
			tr.each(func(g *gateway) { g.settle(); g.check(g.Core.Commit()); g.wait(time.Duration(stride) * time.Second) })
		}
		for range seconds {
			tr.now++
			tr.judge(true)
		}
	case choice < 85:
		tr.changeLimit()
	case choice < 90:
		percent := float64(tr.random.IntN(3) * 40)
		tr.each(func(g *gateway) { g.charge(percent + 3) })
	case choice < 94 && tr.subject.sql != "":
		freshness := core.Freshness(tr.random.IntN(3))
		tr.each(func(g *gateway) { g.query("SELECT * FROM v", freshness) })
	case choice < 97:
		tr.each((*gateway).restart)
		tr.started = tr.now
	default:
		tr.each((*gateway).crash)
		tr.started = tr.now
	}
	tr.each((*gateway).settle)
}

func (tr *trial) changeLimit() {
	room, limit := tr.room(), 20+tr.random.IntN(20)
	text := fmt.Sprintf("INSERT OR REPLACE INTO limits VALUES ('%s', %d)", room, limit)
	if tr.limits[room] = float64(limit); limit%5 == 0 {
		text = fmt.Sprintf("DELETE FROM limits WHERE room = '%s'", room)
		delete(tr.limits, room)
	}
	tr.each(func(g *gateway) { g.query(text, core.Fresh) })
	tr.messages++
	tr.judge(false)
}

// burst sends messages within one round, at times while a query holds the view, and at times up to a crash.
func (tr *trial) burst() {
	if tr.subject.sql != "" && tr.random.IntN(4) == 0 {
		tr.each(func(g *gateway) {
			g.Core.Query(sql.Split(sql.Source{Text: "SELECT * FROM v"})[0], core.Fresh, func(*report.Result, error) {})
			g.Core.Work()
		})
	}
	for range 1 + tr.random.IntN(8) {
		m, work := tr.message(), tr.random.IntN(4) == 0
		tr.each(func(g *gateway) {
			g.unacked = append(g.unacked, m)
			if g.Core.Receive(&m); work {
				g.Core.Work()
			}
		})
		tr.messages++
		tr.judge(false)
	}
	if commits := tr.random.IntN(2) == 0 || tr.held != nil; tr.random.IntN(8) == 0 {
		tr.each(func(g *gateway) {
			if commits {
				g.check(g.Core.Commit())
			}
			g.crash()
		})
		tr.started = tr.now
	}
}

// message is a reading or a block. It pulls its room's mean towards the limits, so that keys keep changing.
func (tr *trial) message() mqtt.Message {
	room, level := tr.room(), 26.0
	if mean := average(temps(tr.rooms[room], nil)); len(mean) > 0 && mean[0] != null && tr.random.IntN(3) == 0 {
		level += float64(int(max(-40, min(40, (26-mean[0])*20))))
	}
	temp := func() float64 { return level + float64(tr.random.IntN(17)-8) }
	m := mqtt.Message{Topic: "s/" + room, QoS: 1}
	if tr.held != nil && tr.random.IntN(3) == 0 {
		low := temp()
		c := tr.gateways[0].claim(tr.messages, low, low+2)
		tr.rooms[room] = append(tr.rooms[room], sample{tr.now, low}, sample{tr.now, low + 2})
		m.Payload = []byte(c.encode(true))
		tr.held[fmt.Sprintf("%s [9, %d]", m.Topic, c.seq)] = m
		m.Payload = []byte(c.encode(false))
		return m
	}
	if choice := tr.random.IntN(400); choice < 80 {
		values := make([]float64, 1+tr.random.IntN(5)+map[bool]int{true: row.BatchRows}[choice == 0])
		for i := range values {
			values[i] = temp()
			tr.rooms[room] = append(tr.rooms[room], sample{tr.now - int64(len(values)-1-i), values[i]})
		}
		m.Payload = []byte(tr.gateways[0].block(uint64(tr.messages), values...))
		return m
	}
	s := sample{tr.now - tr.random.Int64N(2)*tr.random.Int64N(70), temp()}
	text := fmt.Sprint(s.temp)
	if tr.random.IntN(12) == 0 {
		s.temp, text = null, "null"
	}
	tr.rooms[room] = append(tr.rooms[room], s)
	m.Payload = fmt.Appendf(nil, `{"ts":%d,"temp":%s,"n":%d}`, s.at, text, tr.messages)
	return m
}

// compare wants each key's changes as the model has them, and each alert's messages the same in every mode.
func (tr *trial) compare(t *testing.T, step int) (changes int) {
	byTopic := func(all []string) []string {
		return slices.SortedStableFunc(slices.Values(all), func(a, b string) int { return strings.Compare(a[:4], b[:4]) })
	}
	var expected []string
	for _, r := range tr.rules {
		expected, r.published = append(expected, r.published...), nil
	}
	for i, g := range tr.gateways {
		if got := byTopic(g.alerts); !slices.Equal(got, byTopic(expected)) {
			t.Fatalf("step %d, %s:\n got %q\nwant %q\n%s", step, g.settings[2], got, byTopic(expected), g.schema)
		}
		if g.alerts = nil; fmt.Sprint(tr.payloads[i]) != fmt.Sprint(tr.payloads[1]) {
			t.Fatalf("step %d, %s:\n  got %s\neager %s\n%s", step, g.settings[2], tr.payloads[i], tr.payloads[1], g.schema)
		}
	}
	for _, payloads := range tr.payloads {
		clear(payloads)
	}
	return len(expected)
}
