package core_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/mqtt"
)

var twoOutputs = []string{"outputs.cloud.url=tcp://127.0.0.1:1", "outputs.hook.url=https://user:hush@127.0.0.1:1/hush?key=hush"}

const latestViaCloud = `CREATE MATERIALIZED VIEW peak AS SELECT room, max(ts) AS ts FROM readings GROUP BY room
	REFRESH WHEN PENDING > 0 PUBLISH TO 'v/{room}' VIA cloud;`

type delivery struct {
	ID, Alert, State, View, At string
	Reminder                   int
	Row                        map[string]any
}

// collect delivers up to limit of an output's messages.
func (g *gateway) collect(output string, limit int) (got []delivery) {
	o := g.Core.Output(output)
	for _, m := range o.Waiting(0, limit) {
		var d delivery
		g.check(json.Unmarshal(m.Payload, &d))
		got = append(got, d)
		o.Delivered(m.Seq)
	}
	return got
}

func (g *gateway) reminders(output string) string {
	var states []string
	for _, d := range g.collect(output, 1000) {
		states = append(states, fmt.Sprint(d.State, d.Reminder))
	}
	return strings.Join(states, " ")
}

func TestOutputsKeepOrderAndIDsThroughCrashes(t *testing.T) {
	for seed := range fewerIfShort(uint64(4)) {
		random := rand.New(rand.NewPCG(seed, 5))
		g := newGateway(t, readings+latestViaCloud+`CREATE ALERT hot ON readings WHEN temp > 30 PUBLISH TO 'hot' VIA cloud, Hook;`, twoOutputs...)
		got, seen := map[string][]delivery{}, map[string]delivery{}
		take := func(output string, limit int) {
			for _, d := range g.collect(output, limit) {
				if first, resent := seen[output+d.ID]; resent {
					want(t, "a resend", fmt.Sprint(d), fmt.Sprint(first))
				} else {
					seen[output+d.ID], got[output] = d, append(got[output], d)
				}
			}
		}
		const flips = 60
		for i := range flips {
			g.wait(time.Millisecond)
			g.measure("a", 35-i%2*10)
			take("cloud", random.IntN(4))
			if random.IntN(5) == 0 {
				g.crash()
			}
		}
		want(t, "waiting for the output that was down", g.status().Outputs["hook"].Pending, flips)
		take("cloud", 1000)
		take("hook", 1000)
		var last int
		for _, d := range got["cloud"] {
			var number int
			_, _ = fmt.Sscan(d.ID[strings.IndexByte(d.ID, '-')+1:], &number)
			want(t, "in order at "+d.ID, number > last, true)
			last = number
		}
		alerts := slices.DeleteFunc(got["cloud"], func(d delivery) bool { return d.Alert == "" })
		want(t, "alerts", len(alerts), flips)
		want(t, "the same at both", fmt.Sprint(alerts), fmt.Sprint(got["hook"]))
		want(t, "at local", g.takeAlerts(), "")
	}
}

func TestBacklogLosesViewChangesBeforeAlerts(t *testing.T) {
	g := newGateway(t, readings+latestViaCloud+`CREATE ALERT hot ON readings WHEN temp > 30 PUBLISH TO 'hot' VIA cloud;`,
		append(twoOutputs, "outputs.cloud.max_backlog=4KiB")...)
	g.Core.Output("cloud").SetProblem(os.ErrDeadlineExceeded)
	for i := range 300 {
		g.wait(time.Second)
		g.measure("a", 35-i/30%2*10)
	}
	g.restart()
	status := g.status().Outputs["cloud"]
	want(t, "alerts dropped", status.DroppedAlerts, 0)
	want(t, "each is waiting or counted", status.Pending+status.DroppedChanges, 310)
	got := g.collect("cloud", 1000)
	want(t, "within the limit", len(got) < 40, true)
	want(t, "the newest change", got[len(got)-1].Row["ts"], any("2026-03-01T12:05:00Z"))
	want(t, "alerts", len(slices.DeleteFunc(got, func(d delivery) bool { return d.Alert == "" })), 10)

	g.Core.Output("cloud").SetProblem(os.ErrDeadlineExceeded)
	for i := range 100 {
		g.wait(time.Second)
		g.measure("a", 35-i%2*10)
	}
	dropped := g.status().Outputs["cloud"].DroppedAlerts
	got = slices.DeleteFunc(g.collect("cloud", 1000), func(d delivery) bool { return d.Alert == "" })
	want(t, "alerts go too in the end", dropped > 50, true)
	want(t, "each alert is waiting or counted", int64(len(got))+dropped, 100)
	want(t, "the newest alert", got[len(got)-1].At, "2026-03-01T12:06:40Z")
}

func TestRemovedOutputKeepsItsMessagesInSight(t *testing.T) {
	g := newGateway(t, readings+`CREATE ALERT hot ON readings WHEN temp > 30 PUBLISH TO 'hot' VIA hook;`, twoOutputs...)
	g.measure("a", 35)
	want(t, "the URL", g.status().Outputs["hook"].URL, "https://127.0.0.1:1")
	all := g.settings
	g.schema, g.settings = readings, all[:len(all)-1]
	g.restart()
	status := g.status().Outputs["hook"]
	want(t, "pending", status.Pending, 1)
	want(t, "why", strings.Contains(status.LastError, "outputs.hook.url"), true)
	g.settings = all
	g.restart()
	want(t, "once it is back", g.reminders("hook"), "firing0")
}

func TestRefusalIsRemembered(t *testing.T) {
	g := newGateway(t, readings+`CREATE ALERT hot ON readings WHEN temp > 30 PUBLISH TO 'hot' VIA hook;`, twoOutputs...)
	g.measure("a", 35)
	hook := g.Core.Output("hook")
	hook.Refused(hook.Waiting(0, 1)[0], os.ErrInvalid)
	g.restart()
	status := g.status().Outputs["hook"]
	want(t, "status", fmt.Sprint(status.Pending, status.Refused, " ", status.LastRefusal), "0 1 invalid argument")
}

func TestRetainedValuesAreLatestOnlyAndSentAgain(t *testing.T) {
	g := newGateway(t, readings, twoOutputs...)
	cloud := g.Core.Output("cloud")
	take := func() (sent string) {
		cloud.SendRetained(func(m deltastore.Outgoing) bool {
			if strings.HasPrefix(m.Topic, "r/") {
				sent += string(m.Payload)
			}
			return true
		})
		return sent
	}
	g.Core.SetRetained("r/a", []byte("1"))
	g.Core.SetRetained("r/b", []byte("2"))
	g.Core.SetRetained("r/a", []byte("3"))
	want(t, "first", take(), "23")
	g.Core.SetRetained("r/b", []byte("2"))
	want(t, "unchanged", take(), "")
	cloud.Reconnected()
	want(t, "after a reconnection", take(), "23")
	want(t, "in the outbox", cloud.Pending(), 0)
}

func TestStreamsIgnoreOnlyTheAgentsOwnState(t *testing.T) {
	g := newGateway(t, `CREATE STREAM everything (who TEXT FROM TOPIC(2), up BOOLEAN) WITH (topic = '#');`)
	for _, topic := range []string{"crocoedge/gw/state", "crocoedge/gw/health", "crocoedge/child/state", "crocoedge/child/health"} {
		g.deliver(mqtt.Message{Topic: topic, Payload: []byte(`{"up":true}`)})
	}
	want(t, "rows", g.rows("SELECT who FROM everything"), "child; child")
}

func TestRemindersOfEveryKindOfAlert(t *testing.T) {
	const tail = ` PUBLISH TO 'a/{room}' VIA cloud, hook WITH (remind = '1 hour');`
	measure := func(temp int) func(*gateway) { return func(g *gateway) { g.measure("a", temp) } }
	run := func(text string) func(*gateway) { return func(g *gateway) { g.query(text, core.Fresh); g.settle() } }
	for name, c := range map[string]struct {
		schema        string
		fire, resolve func(*gateway)
	}{
		"stream":  {`CREATE ALERT a ON readings PER room WHEN temp > 30`, measure(35), measure(20)},
		"silence": {`CREATE ALERT a ON readings PER room WHEN SILENT FOR INTERVAL '1 day'`, func(g *gateway) { g.measure("a", 1); g.wait(24 * time.Hour) }, measure(20)},
		"view": {`CREATE MATERIALIZED VIEW v AS SELECT room, avg(temp) AS mean FROM readings GROUP BY room;
			CREATE ALERT a ON v PER room WHEN mean > 30`, measure(35), measure(0)},
		"table": {`CREATE TABLE t (room TEXT PRIMARY KEY, temp DOUBLE); CREATE ALERT a ON t PER room WHEN temp > 30`,
			run(`INSERT INTO t VALUES ('a', 35)`), run(`UPDATE t SET temp = 0`)},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGateway(t, readings+c.schema+tail, twoOutputs...)
			c.fire(g)
			fired := g.collect("cloud", 9)[0]
			g.wait(59 * time.Minute)
			want(t, "early", g.reminders("cloud"), "")
			g.crash()
			g.wait(time.Minute)
			again := g.collect("cloud", 9)
			if len(again) != 1 || again[0].ID == fired.ID {
				t.Fatalf("after %v came %v", fired, again)
			}
			fired.ID, fired.Reminder = again[0].ID, 1
			want(t, "the reminder", fmt.Sprint(again[0]), fmt.Sprint(fired))
			g.wait(time.Hour)
			want(t, "the next", g.reminders("cloud"), "firing2")

			g.check(g.Core.Commit())
			g.wall += (30 * 24 * time.Hour).Microseconds()
			g.crash()
			g.wait(time.Minute)
			want(t, "after a month switched off", g.reminders("cloud"), "firing3")
			c.resolve(g)
			g.wait(3 * time.Hour)
			want(t, "resolved", g.reminders("cloud"), "resolved0")
			want(t, "behind a dead link", g.reminders("hook"), "firing0 resolved0")
		})
	}
}

func TestRemindersFollowAnEditedAlert(t *testing.T) {
	const hot = `CREATE ALERT hot ON readings PER room WHEN temp > 30 PUBLISH TO 'hot' VIA cloud`
	g := newGateway(t, readings+hot, twoOutputs...)
	g.measure("a", 35)
	want(t, "fired", g.reminders("cloud"), "firing0")
	g.schema += ` WITH (remind = '1 hour')`
	g.restart()
	g.wait(time.Hour)
	want(t, "once it has the option", g.reminders("cloud"), "firing1")
	g.schema = strings.Replace(g.schema, "PER room", "", 1)
	g.restart()
	g.wait(2 * time.Hour)
	want(t, "once its keys are forgotten", g.reminders("cloud"), "")
}

func TestAlertWithSyncUploadsItsRows(t *testing.T) {
	for _, on := range []string{"readings WHEN temp > 30", "v WHEN peak > 30"} {
		g := newGateway(t, readings+`CREATE MATERIALIZED VIEW v AS SELECT max(temp) AS peak FROM readings;
			CREATE ALERT hot ON `+on+` PUBLISH TO 'hot' WITH (sync = true);`)
		g.charge(5)
		g.measure("a", 20)
		g.wait(time.Minute)
		want(t, "files while calm", len(g.upstreamFiles("readings")), 0)
		g.measure("a", 35)
		g.wait(time.Minute)
		want(t, "files after an alert on "+on, len(g.upstreamFiles("readings")), 1)
	}
}
