//go:build integration && linux

package hwtest

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const totals = `CREATE MATERIALIZED VIEW totals AS SELECT device, count(*) AS c, sum(n) AS s FROM readings GROUP BY device REFRESH WHEN PENDING > 50;`

// rewriter returns a way to add to the agent's schema.
func rewriter(t *testing.T, agent *rig.Agent, schema string) func(more string) {
	return func(more string) { rig.Must(t, os.WriteFile(agent.Schema, []byte(schema+more), 0o600)) }
}

func TestReloadsUnderLoadLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	const reloads, alertEvery = 200, 50
	broker := rig.StartBroker(t)
	agent := newAgent(t, counterSchema+totals).On(broker).Start()
	rewrite, published := rewriter(t, agent, counterSchema+totals), rig.Dial(t, broker.URL()).Listen("alerts/#")
	standing := agent.Command("query", "--format", "csv", "INTERMITTENT SNAPSHOT SELECT count(*) AS c, min(n) AS least FROM readings INTERVAL '200 ms' TERMINATE ON least < -1e9")

	var done atomic.Bool
	device, sent, finished := rig.Dial(t, broker.URL()), 0, make(chan error)
	go func() {
		finished <- device.Send(func(yield func(rig.Message) bool) {
			for !done.Load() || sent%alertEvery != 1 {
				n := sent + 1
				if sent++; n%alertEvery == 0 {
					n = -n
					time.Sleep(20 * time.Millisecond)
				}
				if !yield(rig.Message{Topic: "count/a", Payload: []byte(numbered(n))}) {
					return
				}
			}
		})
	}()
	for i := range reloads {
		rewrite([]string{
			`CREATE STREAM extra (n BIGINT) WITH (topic = 'extra/#');`,
			`CREATE STREAM twin (n BIGINT) WITH (topic = 'count/+', sync = false); CREATE ALERT never ON readings WHEN n = 0 PUBLISH TO 'alerts/never';`,
			`CREATE STREAM wide (n BIGINT) WITH (topic = 'count/#', sync = false);`,
			fmt.Sprintf(`CREATE MATERIALIZED VIEW other AS SELECT max(n) + %d AS m FROM readings REFRESH WHEN PENDING > 0;`, i),
		}[i%4])
		rig.Must(t, syscall.Kill(agent.PID(), syscall.SIGHUP))
		agent.WaitUntil("the reload", func() bool { return strings.Count(agent.Log(), "msg=reloaded") > i })
	}
	done.Store(true)
	rig.Must(t, <-finished)
	agent.WaitRows("readings", sent)
	agent.Sync()

	source := fmt.Sprintf("(SELECT 'a' AS device, CASE WHEN i %% %d = 0 THEN -i ELSE i END AS n FROM range(1, %d) t(i))", alertEvery, sent+1)
	rig.SameRows(t, "rows", "device, n", agent.Synced("readings"), source)
	rig.SameRows(t, "the view", "device, c, s::BIGINT", agent.Synced("totals"), "(SELECT device, count(*) AS c, sum(n) AS s FROM "+source+" GROUP BY device)")
	device.Publish("count/last", numbered(-2e9))
	rig.Wait(t, "the last alert", func() bool { return strings.Contains(strings.Join(published(), ""), `"last"`) })
	equal(t, "alerts published", len(published()), sent/alertEvery*2+1)
	lines := strings.Fields(standing.Output())
	equal(t, "the standing query's count", strings.Split(lines[len(lines)-1], ",")[0], fmt.Sprint(sent+1))
	t.Log(sent, "messages")
}

func TestSubscriptionsFollowAReload(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"embedded", "remote"} {
		url := rig.URL("embedded", rig.ReservePort(t))
		if kind == "remote" {
			url = rig.StartBroker(t).URL()
		}
		agent := newAgent(t, counterSchema, "mqtt.broker="+url).Start()
		rewrite, device := rewriter(t, agent, counterSchema), rig.Dial(t, strings.Replace(url, "embedded", "tcp", 1))
		device.Retain("extra/kept", numbered(1))

		rewrite(`CREATE STREAM extra (n BIGINT) WITH (topic = 'extra/+');`)
		equal(t, "the plan", strings.Contains(agent.Command("check").Output(), "add stream extra"), true)
		agent.Command("reload").Output()
		device.Publish("extra/live", numbered(2))
		agent.WaitRows("extra", 2)

		rewrite(`CREATE STREAM (`)
		refused := agent.Command("reload")
		equal(t, "the status of a refused reload", refused.ExitStatus(), 2)
		equal(t, "its cause in the status", strings.Contains(agent.Command("status").Output(), "schema.sql:3:"), true)
		device.Publish("extra/live", numbered(3))
		agent.WaitRows("extra", 3)

		rewrite("")
		rig.Must(t, syscall.Kill(agent.PID(), syscall.SIGHUP))
		agent.WaitUntil("the reload", func() bool { return strings.Count(agent.Log(), "msg=reloaded") == 2 })
		agent.Command("reload").Output()
		device.Publish("count/a", numbered(1))
		requireNumbers(t, agent, 1)
		device.Publish("extra/live", numbered(4))
		device.Publish("count/a", numbered(2))
		requireNumbers(t, agent, 1, 2)
		equal(t, kind+": an old filter", strings.Contains(agent.Command("status", "--format", "json").Output(), `"unmatched":0`), true)
	}
}
