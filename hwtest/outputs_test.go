//go:build integration && linux

package hwtest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const viaSchema = `
	CREATE STREAM levels (n BIGINT) WITH (topic = 'levels');
	CREATE ALERT odd ON levels WHEN n % 2 = 1 PUBLISH TO 'alerts/odd' VIA local, cloud, hook;`

// flakyHook fails some requests, and takes others without a reply.
func flakyHook(t *testing.T) (url string, taken func() []string) {
	var mu sync.Mutex
	var bodies []string
	requests := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, err := io.ReadAll(r.Body)
		if requests++; requests%7 == 1 || err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		if bodies = append(bodies, string(body)); requests%7 == 4 {
			panic(http.ErrAbortHandler)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(bodies)
	}
}

// withoutResends keeps the first of equal payloads, so a resend that differs is counted twice.
func withoutResends(payloads []string) (first []string) {
	for _, p := range payloads {
		if !slices.Contains(first, p) {
			first = append(first, p)
		}
	}
	return first
}

func waitState(t *testing.T, states func() []string, state string) {
	t.Helper()
	rig.Wait(t, "the state "+state, func() bool { s := states(); return len(s) > 0 && s[len(s)-1] == state })
}

func TestOutputsOutlastAnOutageAndAKill(t *testing.T) {
	t.Parallel()
	local, cloud := rig.StartBroker(t), rig.StartBroker(t)
	hook, posted := flakyHook(t)
	device := rig.Dial(t, local.URL())
	near, nearState := device.Listen("alerts/#"), device.Listen("crocoedge/rig/state")
	var mu sync.Mutex
	var far []string
	resumed := func(o *paho.ClientOptions) {
		o.SetClientID("office").SetCleanSession(false).SetDefaultPublishHandler(func(_ paho.Client, m paho.Message) {
			mu.Lock()
			defer mu.Unlock()
			far = append(far, string(m.Payload()))
		})
	}
	rig.Dial(t, cloud.URL(), resumed).Listen("alerts/#")
	cloud.Stop()

	agent := newAgent(t, viaSchema, "outputs.cloud.url="+cloud.URL(), "outputs.hook.url="+hook).On(local).Start()
	const changes = 30
	for n := 1; n <= changes; n++ {
		if device.Publish("levels", fmt.Sprintf(`{"n":%d}`, n)); n == changes/2 {
			waitState(t, nearState, "online")
			agent.Kill()
			waitState(t, nearState, "offline")
			agent.Start()
		}
	}
	rig.Wait(t, "the outputs that are up", func() bool { return len(withoutResends(near())) >= changes && len(withoutResends(posted())) >= changes })
	all := withoutResends(near())
	for i, payload := range all {
		equal(t, "the row of "+payload, strings.Contains(payload, fmt.Sprintf(`{"n":%d}`, i+1)), true)
	}
	equal(t, "at the webhook", fmt.Sprint(withoutResends(posted())), fmt.Sprint(all))
	var status struct {
		Outputs map[string]struct {
			Pending   int
			LastError string `json:"last_error"`
		}
	}
	rig.Must(t, json.Unmarshal([]byte(agent.Command("status", "--format", "json").Output()), &status))
	equal(t, "pending while down", status.Outputs["cloud"].Pending, changes)
	equal(t, "an error while down", strings.Contains(status.Outputs["cloud"].LastError, "refused"), true)

	rig.Dial(t, cloud.Start().URL(), resumed)
	rig.Wait(t, "the second broker", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return slices.Equal(withoutResends(far), all)
	})
	farState := rig.Dial(t, cloud.URL()).Listen("crocoedge/rig/state")
	waitState(t, farState, "online")
	agent.Kill()
	waitState(t, farState, "offline")
	agent.Start()
	waitState(t, farState, "online")
	waitState(t, nearState, "online")
	agent.Stop()
	for _, broker := range []*rig.Broker{local, cloud} {
		waitState(t, rig.Dial(t, broker.URL()).Listen("crocoedge/rig/state"), "offline")
	}
}

func TestOnDemandOutputConnectsOnlyForAMessage(t *testing.T) {
	t.Parallel()
	cloud, embedded := rig.StartBroker(t), rig.ReservePort(t)
	office := rig.Dial(t, cloud.URL())
	alerts, states, health := office.Listen("alerts/#"), office.Listen("crocoedge/rig/state"), office.Listen("crocoedge/rig/health")
	agent := newAgent(t, strings.Replace(viaSchema, ", hook", "", 1), "mqtt.broker="+rig.URL("embedded", embedded),
		"outputs.cloud.url="+cloud.URL(), "outputs.cloud.connect=on_demand", "outputs.cloud.client_id=caller").Start()
	device := rig.Dial(t, rig.URL("tcp", embedded))
	nearState := device.Listen("crocoedge/rig/state")
	waitState(t, nearState, "online")
	device.Publish("levels", `{"n":0}`)
	agent.WaitRows("levels", 1)
	equal(t, "connections with nothing to say", strings.Count(cloud.Log(), "as caller"), 0)
	device.Publish("levels", `{"n":1}`)
	waitState(t, states, "standby")
	cloud.WaitUntil("it to hang up", func() bool { return strings.Contains(cloud.Log(), "Client caller disconnected") })
	equal(t, "alerts", len(alerts()), 1)
	equal(t, "health went along", len(health()) > 0, true)
	agent.Stop()
	waitState(t, nearState, "offline")
	equal(t, "states", fmt.Sprint(states()), "[online standby]")
}

func TestReplayPublishesOnceAndDialsNothing(t *testing.T) {
	t.Parallel()
	cloud, published := rig.StartBroker(t), filepath.Join(t.TempDir(), "published.jsonl")
	hook, posted := flakyHook(t)
	var messages []rig.Message
	for n := range 4 {
		messages = append(messages, rig.Message{Topic: "levels", Payload: fmt.Appendf(nil, `{"n":%d}`, n+1), At: time.Date(2026, 3, 1, 0, n, 0, 0, time.UTC)})
	}
	newAgent(t, viaSchema, "outputs.cloud.url="+cloud.URL(), "outputs.hook.url="+hook).
		Command("replay", "--input", rig.WriteCapture(t, slices.Values(messages)), "--published", published).Output()
	equal(t, "publications", strings.Count(rig.Read(t, published), "alerts/odd"), 4)
	equal(t, "posts and connections", len(posted())+strings.Count(cloud.Log(), "New connection"), 0)
}

func TestCheckNamesTheNearestOutput(t *testing.T) {
	t.Parallel()
	check := newAgent(t, viaSchema, "outputs.clouds.url=tcp://127.0.0.1:1", "outputs.hook.url=http://127.0.0.1:1").Command("check")
	equal(t, "exit status", check.ExitStatus(), 2)
	if log := check.Log(); !strings.Contains(log, `schema.sql:3:79: unknown output "cloud"`) || !strings.Contains(log, `"clouds"`) {
		t.Errorf("check says %s", log)
	}
}
