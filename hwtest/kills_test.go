//go:build integration && linux

package hwtest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

var kills = flag.Int("kills", 20, "how often to kill the agent under load")

const (
	hourlyLoad = `SELECT device, time_bucket(INTERVAL '1 hour', ts) AS hour, count(*) AS rows_in, sum(n) AS total FROM readings GROUP BY device, hour`
	killSchema = `
CREATE STREAM readings (device TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, n BIGINT, level BIGINT) WITH (topic = 'load/+');
CREATE TABLE latest (device TEXT FROM TOPIC(2) PRIMARY KEY, n BIGINT) WITH (topic = 'latest/+');
CREATE MATERIALIZED VIEW hourly AS ` + hourlyLoad + ` REFRESH WHEN PENDING > 100;
CREATE ALERT high ON readings PER device WHEN level >= 97 PUBLISH TO 'alerts/high/{device}';`

	readingsPerLife = 300
)

// load numbers its readings, and keeps them as CSV for DuckDB.
type load struct {
	random *rand.Rand
	began  int64
	count  int
	csv    strings.Builder
}

// send spreads a life's messages over about a tenth of a second.
func (l *load) send(device *rig.Client) error {
	return device.Send(func(yield func(rig.Message) bool) {
		for i := range readingsPerLife {
			l.count++
			name, ts, level := l.random.IntN(10), l.began+int64(l.count), l.random.IntN(100)
			fmt.Fprintf(&l.csv, "d%d,%d,%d,%d\n", name, ts, l.count, level)
			if !yield(rig.Message{Topic: fmt.Sprint("load/d", name), Payload: fmt.Appendf(nil, `{"ts":%d,"n":%d,"level":%d}`, ts, l.count, level)}) {
				return
			}
			if l.count%10 == 0 && !yield(rig.Message{Topic: fmt.Sprint("latest/d", name), Payload: []byte(numbered(l.count))}) {
				return
			}
			if i%15 == 0 {
				time.Sleep(5 * time.Millisecond)
			}
		}
	})
}

// liveAndDie starts the agent and kills it at a random moment, and says in which part of its life.
func liveAndDie(t *testing.T, random *rand.Rand, agent *rig.Agent, send func() error) (during string) {
	pause := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }
	if agent.Process = agent.Command("run"); random.IntN(8) == 0 {
		pause(40 * time.Millisecond)
		during = "start-up"
	} else {
		agent.WaitReady(1)
		during = "intake"
	}
	sent := make(chan error, 1)
	go func() { sent <- send() }()
	if during == "intake" {
		if pause(160 * time.Millisecond); agent.Ended() {
			t.Fatalf("the agent ended by itself:\n%s", agent.Log())
		}
		if random.IntN(5) == 0 { // A clean stop writes a checkpoint.
			rig.Must(t, syscall.Kill(agent.PID(), syscall.SIGTERM))
			pause(20 * time.Millisecond)
			during = "a stop"
		} else if random.IntN(8) == 0 { // A short life seldom gets as far as uploading by itself.
			if killWhileSyncing(agent, []string{filepath.Join(agent.Data, "outgoing"), agent.Upstream}[random.IntN(2)], 1) {
				during = "a sync"
			}
		}
	}
	agent.Kill()
	rig.Must(t, <-sent)
	if log := agent.Log(); agent.ExitStatus() > 0 || strings.Contains(log, "lost") || strings.Contains(log, "damage") {
		t.Fatalf("a kill did harm:\n%s", log)
	} else if agent.ExitStatus() == 0 {
		return ""
	}
	return during
}

func TestRandomKillsUnderLoad(t *testing.T) {
	t.Parallel()
	broker := rig.StartBroker(t)
	alerts := rig.Dial(t, broker.URL()).WatchAlerts()
	device := rig.Dial(t, broker.URL())
	// The small budget makes small log files, so that kills also meet rotation and compaction.
	agent := newAgent(t, killSchema, "store.commit_interval=10ms", "store.max_size=16MiB", "upstream.interval=1s").On(broker).Start()
	agent.Stop()

	random, killed := rand.New(rand.NewPCG(5, 1)), map[string]int{}
	l := &load{random: rand.New(rand.NewPCG(5, 2)), began: time.Now().Unix() - int64(2**kills*readingsPerLife)}
	for done := 0; done < *kills; {
		if during := liveAndDie(t, random, agent, func() error { return l.send(device) }); during != "" {
			killed[during]++
			done++
		}
	}
	t.Logf("kills by what they met: %v; %d readings; before the last start, %d files upstream and %d in base tables",
		killed, l.count, len(rig.Files(agent.Upstream)), len(rig.Files(filepath.Join(agent.Data, "base"))))

	// The broker delivers in order, so no redelivery can come after this reject.
	agent.Start()
	device.Publish("load/end", "the end")
	agent.WaitFor("the last message, and an empty outbox", func(s rig.Status) bool {
		return s.Streams["readings"].Rejected > 0 && s.Outputs["local"].Pending == 0
	})
	agent.Sync()
	equal(t, "rows", agent.Status().Streams["readings"].Rows, l.count)

	source := `(SELECT device, to_timestamp(ts) AS ts, n, level FROM read_csv(` +
		rig.Quote(rig.Write(t, "sent.csv", l.csv.String())) + `, header = false, names = ['device', 'ts', 'n', 'level']))`
	over := func(query string) string { return "(WITH readings AS " + source + " " + query + ")" }
	for relation, r := range map[string]struct{ columns, want string }{
		"readings": {"device, ts, n, level", source},
		"hourly":   {"device, hour, rows_in, total", over(hourlyLoad)},
		"latest":   {"device, n", over("SELECT device, max(n) AS n FROM readings WHERE n % 10 = 0 GROUP BY device")},
	} {
		rig.SameRows(t, relation+" on the gateway", r.columns, agent.Table("--fresh", "SELECT * FROM "+relation), r.want)
		rig.SameRows(t, relation+" upstream", r.columns, agent.Synced(relation), r.want)
	}
	for _, row := range rig.DuckDB(t, `SELECT if(high, 'firing', 'resolved') AS state, count(*) AS changes FROM `+
		over(`SELECT level >= 97 AS high, lag(level >= 97, 1, false) OVER (PARTITION BY device ORDER BY n) AS was FROM readings`)+
		` WHERE high <> was GROUP BY high`) {
		state, changes := row["state"].(string), int(row["changes"].(float64))
		waitAlerts(t, alerts, "high", state, changes)
		equal(t, "alerts "+state, alerts.Count("high", state), changes)
		t.Logf("%d alerts %s", changes, state)
	}
	agent.Stop()
}
