//go:build integration && linux

package hwtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const hookSchema = `
CREATE STREAM numbers (n BIGINT) WITH (topic = 'n');
CREATE ALERT big ON numbers WHEN n > 100 PUBLISH TO 'alerts/big' VIA pager;`

// diary is a file to which hooks add a line, and do nothing else.
type diary string

func (d diary) hook(name, line string) string {
	return fmt.Sprintf(`hooks.%s=["sh", "-c", "echo $CROCO_HOOK $1 >>$0", %q, %q]`, name, string(d), line)
}

func (d diary) read() string {
	text, _ := os.ReadFile(string(d))
	return strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", ", ")
}

// expect waits for the lines, and empties the diary.
func (d diary) expect(t *testing.T, lines string) {
	t.Helper()
	rig.Wait(t, "the hooks "+lines, func() bool { return len(d.read()) >= len(lines) })
	equal(t, "hooks", d.read(), lines)
	rig.Must(t, os.Remove(string(d)))
}

func TestHooksSwitchTheModemAndShutDown(t *testing.T) {
	t.Parallel()
	d := diary(filepath.Join(t.TempDir(), "diary"))
	var tries, unpowered atomic.Int32
	pager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !strings.HasSuffix(d.read(), "modem_on") {
			unpowered.Add(1)
		}
		if tries.Add(1) == 1 { // The modem has not attached yet.
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer pager.Close()
	broker := rig.StartBroker(t)
	device := rig.Dial(t, broker.URL())
	last := device.Listen("crocoedge/rig/shutdown")
	agent := newAgent(t, hookSchema, "outputs.pager.url="+pager.URL, "outputs.pager.connect=on_demand", "outputs.pager.linger=100ms",
		d.hook("modem_on", ""), d.hook("modem_off", ""), d.hook("tier", "{previous}-{tier}"), d.hook("shutdown", "{percent}"),
	).On(broker).SetBattery(90).Start()
	d.expect(t, "modem_off")

	device.Publish("n", numbered(101))
	d.expect(t, "modem_on, modem_off")
	equal(t, "tries", tries.Load(), 2)
	agent.Sync()
	d.expect(t, "modem_on, modem_off")

	agent.SetBattery(3)
	d.expect(t, "tier full-critical, modem_on, modem_off, shutdown 3")
	rig.Wait(t, "the last message", func() bool { return len(last()) == 1 })
	equal(t, "tries with the last message", tries.Load(), 3)
	equal(t, "tries with the modem off", unpowered.Load(), 0)

	device.Publish("n", numbered(102))
	agent.WaitRows("numbers", 2)
	agent.Stop()
	agent.Status()
	equal(t, "hooks of a stop and a status", d.read(), "")
	agent.Sync()
	d.expect(t, "modem_on, modem_off")
}

func TestAStopSwitchesTheModemOff(t *testing.T) {
	t.Parallel()
	d := diary(filepath.Join(t.TempDir(), "diary"))
	broker := rig.StartBroker(t)
	agent := newAgent(t, hookSchema, "outputs.pager.url="+rig.URL("http", rig.ReservePort(t)), "outputs.pager.connect=on_demand",
		"hooks.modem_attach=1h", d.hook("modem_on", ""), d.hook("modem_off", "")).On(broker).Start()
	d.expect(t, "modem_off")
	rig.Dial(t, broker.URL()).Publish("n", numbered(101))
	d.expect(t, "modem_on")
	agent.Stop()
	d.expect(t, "modem_off")
}

func TestSleepHookRunsAfterEachListeningWindow(t *testing.T) {
	t.Parallel()
	d := diary(filepath.Join(t.TempDir(), "diary"))
	agent := newAgent(t, "CREATE STREAM numbers (n BIGINT) WITH (topic = 'n');", "power.sleep_listen=200ms", "power.sleep_longest=1s",
		fmt.Sprintf(`hooks.sleep=["sh", "-c", "echo $1 >>$0; sleep $1", %q, "{seconds}"]`, string(d))).Start()
	rig.Wait(t, "two sleeps", func() bool { return strings.HasPrefix(d.read(), "1, 1") })
	agent.Stop()

	check := agent.Command("check")
	check.Output()
	for _, warning := range []string{"delays an alert by up to 1s", "the embedded broker sleeps"} {
		equal(t, warning, strings.Contains(check.Log(), warning), true)
	}
	check = agent.Set("hooks.tier=./absent").Command("check")
	equal(t, "check passes with a missing program", check.ExitStatus() == 0, false)
	equal(t, "it names the hook", strings.Contains(check.Log(), `hooks.tier: there is no program "./absent"`), true)
}
