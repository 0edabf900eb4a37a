package core_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/sql"
)

const hotRoom = `CREATE ALERT hot ON readings PER room WHEN temp > 30 PUBLISH TO 'hot/{room}';`

func TestEachAlertChangeIsARow(t *testing.T) {
	b := newBoard(t, readings+hotRoom+quietRoom+`CREATE MATERIALIZED VIEW fired AS SELECT alert, count(*) AS n FROM _alerts WHERE state = 'firing' GROUP BY alert;`, noon, true)
	b.report("x", 31)
	b.kill() // The alert's own commit must have had the row.
	b.open()
	b.report("x", 20)
	b.wait(20 * time.Minute)
	want(t, "rows", b.rows("SELECT alert, state, key, evidence, "+minutes("changed_at")+" FROM _alerts"),
		`hot firing {"room":"x"} {"temp":31} 0; hot resolved {"room":"x"} {"temp":20} 0; quiet firing {"room":"x"} {} 15`)
	want(t, "view", b.rows("SELECT * FROM fired ORDER BY alert"), "hot 1; quiet 1")
	want(t, "streams in status", len(b.status().Streams), 1)
	b.check(b.Sync(t.Context()))
	want(t, "files", len(b.upstreamFiles("_alerts"))+len(b.upstreamFiles("_health")), 0)
}

func TestAlertsOnAlertsDoNotFeedThemselves(t *testing.T) {
	b := newBoard(t, readings+hotRoom+`
		CREATE ALERT echo ON _alerts PER id WHEN state = 'firing' PUBLISH TO 'echo';
		CREATE MATERIALIZED VIEW changes AS SELECT count(*) AS n FROM _alerts;
		CREATE ALERT odd ON changes WHEN n % 2 = 1 PUBLISH TO 'odd';`, noon, true)
	b.report("x", 31)
	want(t, "alerts", b.takeAlerts(), "hot/x firing; echo firing; odd firing")
	b.wait(time.Hour)
	want(t, "later", b.takeAlerts()+b.rows("SELECT alert FROM _alerts"), "hot")
}

func TestLowBatteryAlertsAtOnce(t *testing.T) {
	b := newBoard(t, readings+`CREATE ALERT flat ON _health WHEN battery_percent < 20 PUBLISH TO 'flat';`, noon, true)
	b.charge(20)
	want(t, "at 20", b.takeAlerts(), "")
	b.charge(19.99)
	want(t, "below", b.takeAlerts(), "flat firing")
}

func TestAnIdleAgentRecordsNoHealth(t *testing.T) {
	b := newBoard(t, readings, noon, true, "upstream.builtin=true")
	b.report("x", 1)
	b.wait(3 * time.Hour)
	want(t, "files", len(b.upstreamFiles("_health")), 1)
	b.charge(90)
	want(t, "wakes in a week", b.wait(7*aDay), 0)
	want(t, "rows", b.rows("SELECT reason FROM _health"), "start; upload")

	b = newBoard(t, readings, noon, true, "health.interval=1h")
	b.wait(150 * time.Minute)
	want(t, "rows on a timer", b.rows("SELECT reason FROM _health"), "start; interval; interval")
}

func TestHealthSaysWhatIsWrong(t *testing.T) {
	b := newBoard(t, readings+hotRoom+perDay+";", noon, true)
	latest := func(columns string) string {
		return b.rows("SELECT " + columns + " FROM _health ORDER BY ts DESC LIMIT 1")
	}
	want(t, "at the start", latest("problem, clock, tier, battery_percent, subscribed, length(config_hash)"), "NULL trusted full 100 true 12")
	b.report("x", 31)
	b.send("x", "{")
	b.wait(90 * time.Minute)
	b.check(os.RemoveAll(filepath.Join(b.dir, "up")))
	b.check(os.WriteFile(filepath.Join(b.dir, "up"), nil, 0o600))
	b.report("x", 32)
	b.wait(time.Hour)
	want(t, "in an outage", latest("left(problem, 8), messages, rejected, alerts_firing, upstream_pending_bytes > 0, "+minutes("complete_until")), "upstream 3 1 1 true 60")
	want(t, "relations", latest(`relations LIKE '%"readings":{"upstream":"2026-03-01T13:00:00Z"}%'`), "true")

	before := b.rows("SELECT count(*) + 10 FROM _health")
	for i := range 1200 {
		b.Core.SetSubscribed(i%2 == 1, nil)
		b.wait(time.Second / 2)
	}
	want(t, "rows in ten minutes of a flapping broker", b.rows("SELECT count(*) <= "+before+" FROM _health"), "true")
}

func TestOnlyTheAgentWritesToBuiltins(t *testing.T) {
	b := newBoard(t, readings, noon, true)
	_, err := b.Query(t.Context(), sql.Split(sql.Source{Text: "INSERT INTO _HEALTH (tier) VALUES ('x')"})[0], core.Fresh)
	want(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "_health is built in"), true)
}

func TestHealthIsRetainedWithEachColumnAndNoSecret(t *testing.T) {
	b := newBoard(t, readings, noon, true, "mqtt.broker=tcp://broker:1883", "mqtt.username=me", "mqtt.password=hunter2")
	b.charge(25)
	var message []byte
	b.Core.Output("local").SendRetained(func(m deltastore.Outgoing) bool {
		if m.Topic == "crocoedge/gw/health" && m.Retain {
			message = m.Payload
		}
		return true
	})
	var fields map[string]any
	b.check(json.Unmarshal(message, &fields))
	want(t, "tier", fields["tier"], "low")
	want(t, "shows the password", strings.Contains(string(message), "hunter2"), false)
	for _, column := range b.query("SELECT * FROM _health", core.Fresh).Columns[1:] {
		if _, has := fields[column.Name]; !has {
			t.Errorf("the message lacks %s", column.Name)
		}
	}
}

func TestBuiltinsThatBeginLateAreCompacted(t *testing.T) {
	b := newBoard(t, readings+hotRoom, noon, true)
	for i := range 300 {
		b.send("x", fmt.Sprintf(`{"temp":%d,"pad":"%0500d"}`, 20+i/100*(i%2)*20, 0))
		b.wait(2 * time.Second)
	}
	b.crash()
	want(t, "the log is trimmed", b.store.Tail() > 150, true)
	want(t, "rows", b.rows("SELECT count(*), count(DISTINCT id) FROM _alerts"), "199 199")
}

func TestBuiltinsKeepThirtyDays(t *testing.T) {
	b := newBoard(t, readings, noon, true, "health.interval=12h")
	b.wait(45 * aDay)
	want(t, "days kept", b.rows("SELECT min(ts) BETWEEN now() - INTERVAL '34 days' AND now() - INTERVAL '30 days' FROM _health"), "true")
}
