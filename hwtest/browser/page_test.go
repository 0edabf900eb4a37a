//go:build integration && linux

package browser_test

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const (
	schema = `
CREATE STREAM readings (room TEXT, temp DOUBLE, ts TIMESTAMP EVENT TIME) WITH (topic = 'sensors/#');
CREATE MATERIALIZED VIEW rooms AS SELECT room, avg(temp) AS mean FROM readings GROUP BY room;
CREATE MATERIALIZED VIEW hourly AS SELECT room, time_bucket(INTERVAL '1 hour', ts) AS hour, max(temp) AS peak FROM readings GROUP BY ALL;
CREATE ALERT overheat ON readings PER room WHEN temp > 30 PUBLISH TO 'alerts/overheat';`
	script = `<script>window.ran=1</script>`
	image  = `<img src=x onerror='window.ran=1'>`
)

func TestPageShowsAGatewayAndRefreshesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	port, broker := rig.ReservePort(t), rig.ReservePort(t)
	a := rig.NewAgent(t, schema, fmt.Sprint("http.listen=", port), "http.token=sesame", "mqtt.broker="+rig.URL("embedded", broker),
		"store.commit_interval=10ms", "upstream.url=none", "power.poll=100ms").SetBattery(80).Start()
	device := rig.Dial(t, rig.URL("tcp", broker))
	measure := func(room string, temp int) {
		device.Publish("sensors/"+room, fmt.Sprintf(`{"room":%q,"temp":%d}`, room, temp))
	}
	measure(script, 20)
	a.Table("--fresh", "SELECT * FROM rooms")
	measure(script, 24)

	b := open(t, fmt.Sprintf("http://anyone:sesame@127.0.0.1:%d/", port))
	b.shows("#headline", "All is well")
	b.shows("[data-view=rooms]", script, "1 row pending, waiting for a query", "20\n[21.999, 22.001]")
	b.shows("[data-view=hourly]", "never refreshed")
	b.expect(element("[data-view=rooms] .reach")+".getBBox().y < "+element("[data-view=rooms] .dot")+".getBBox().y", "true")

	measure(script, 40)
	measure(strings.Repeat("long", 60), 1)
	device.Publish("sensors/"+image, image)
	// More groups and hours than one answer brings.
	var rows []string
	for i := range 800 {
		rows = append(rows, fmt.Sprintf("('it''s %d', %d, TIMESTAMP '2099-01-01' + %d * INTERVAL '1 hour')", i%40, i%29, i/40))
	}
	a.Command("query", "INSERT INTO readings VALUES "+strings.Join(rows, ",")).Output()
	a.SetBattery(5)
	b.shows("#verdict", "In trouble. The battery is critical at 5%", "Firing: overheat")
	b.shows("#alerts", "room: "+script)
	b.shows("#devices", "sensors/"+script, "sensors/"+image)
	b.shows("#rejects", "sensors/"+image, "readings\n\n"+image)
	b.expect("document.querySelectorAll('.tiers .full, .tiers .critical').length", "2")

	b.ask("SELECT room, mean, 9007199254740993 AS big FROM rooms")
	b.shows("#result", script, "20 [27.999, 28.001]", "9007199254740993", "not exact")
	b.ask("INSERT INTO readings (room) VALUES ('x')")
	b.shows("#result", "only SELECT and EXPLAIN")
	if views := a.Status().Views; views["rooms"].Refreshes != 1 || views["hourly"].Refreshes != 0 {
		t.Errorf("looking refreshed a view: %+v", views)
	}
	b.do(chromedp.Click("[data-view=hourly] button"))
	b.shows("[data-view=hourly]", "up to date", "it's 0", "over 19 h", "the first 6 groups")
	b.shows("[data-view=rooms]", "pending")
	b.fitsEveryScreen("trouble")
	b.expect("window.ran", "undefined")
	b.expect("document.querySelectorAll('body script, main img').length", "0")
	b.expect("performance.getEntriesByType('resource').filter(r => new URL(r.name).host !== location.host).length", "0")

	// Headless tabs are never hidden, so the page is told that it is.
	const setHidden = "[Object.defineProperty(document, 'hidden', {value: %t, configurable: true}), document.dispatchEvent(new Event('visibilitychange'))]"
	b.eval(fmt.Sprintf("[window.asks = 0, window.fetch = (f => (...a) => (window.asks++, f(...a)))(window.fetch), "+setHidden+"]", true))
	time.Sleep(3 * time.Second)
	b.expect("window.asks", "0")
	a.Stop()
	b.eval(fmt.Sprintf(setHidden, false))
	b.shows("#verdict", "No answer", "cannot be reached")
}

func TestDemoFillsEveryPartOfThePageOnAFreePort(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer taken.Close()
	demo := rig.Start(t, rig.Checkout(t, "bin/crocoedge"), "demo",
		"--set", "http.listen="+taken.Addr().String(), "--set", "mqtt.broker=embedded://127.0.0.1:0", "--set", "power.busy_above=100")
	serving := regexp.MustCompile(`url=(http://\S+)`)
	demo.WaitUntil("the page", func() bool { return serving.MatchString(demo.Log()) })
	url := serving.FindStringSubmatch(demo.Log())[1]

	b := open(t, url)
	b.shows("#alerts", "overheat")
	b.shows("[data-view=rooms]", "kitchen", "cellar", "[")
	b.shows("[data-view=trend]", "greenhouse", "mean by moment")
	b.shows("#devices", "sensors/cellar/env")
	b.shows("#rejects", "sensors/attic/env")
	b.shows("#work", "had to be decoded")
	b.shows("#upstream", "sent in")
	if *screenshots != "" {
		b.shows("#charge", "tier critical")
		b.shows("#charge", "tier saving")
		b.ask("SELECT * FROM rooms ORDER BY room")
		b.shows("#result", "kitchen")
	}
	b.fitsEveryScreen("demo")
	if demo.Stop(); !strings.Contains(demo.Output(), "The status page is at "+url) {
		t.Errorf("the demo does not print %s:\n%s", url, demo.Output())
	}
}
