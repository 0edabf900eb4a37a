//go:build integration && linux

package hwtest

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// home stands in for Home Assistant: it keeps the last payload of every topic.
type home struct {
	t       *testing.T
	mu      sync.Mutex
	topics  map[string]string
	configs int
}

func newHome(t *testing.T, broker *rig.Broker) *home {
	h := &home{t: t, topics: map[string]string{}}
	client := paho.NewClient(paho.NewClientOptions().AddBroker(broker.URL()).SetAutoReconnect(false))
	client.Connect().Wait()
	t.Cleanup(func() { client.Disconnect(0) })
	token := client.Subscribe("#", 1, func(_ paho.Client, m paho.Message) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.topics[m.Topic()] = string(m.Payload()); len(m.Payload()) == 0 {
			delete(h.topics, m.Topic())
		} else if strings.HasSuffix(m.Topic(), "/config") {
			h.configs++
		}
	})
	token.Wait()
	rig.Must(t, token.Error())
	return h
}

var discoveryTopic = regexp.MustCompile(`^ha/(binary_)?sensor/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config$`)

// entities lists each as its name, state, unit, class and any firing keys.
func (h *home) entities() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var all []string
	for topic, payload := range h.topics {
		if !strings.HasSuffix(topic, "/config") {
			continue
		}
		var config map[string]any
		var attributes struct{ Keys json.RawMessage }
		rig.Must(h.t, json.Unmarshal([]byte(payload), &config))
		field := func(name string) string { text, _ := config[name].(string); return text }
		if !discoveryTopic.MatchString(topic) || strings.Contains(payload, `template"`) || field("availability_topic") != "crocoedge/my gw/state" {
			h.t.Fatalf("%s: %s", topic, payload)
		}
		_ = json.Unmarshal([]byte(h.topics[field("json_attributes_topic")]), &attributes)
		all = append(all, strings.Join(strings.Fields(fmt.Sprintf("%s=%s %s %s %s",
			field("name"), h.topics[field("state_topic")], field("unit_of_measurement"), field("device_class"), attributes.Keys)), " "))
	}
	slices.Sort(all)
	return strings.Join(all, "; ")
}

func (h *home) await(entities ...string) {
	h.t.Helper()
	slices.Sort(entities)
	defer func() {
		if h.t.Failed() {
			h.t.Log("there is:", h.entities())
		}
	}()
	rig.Wait(h.t, strings.Join(entities, "; "), func() bool { return h.entities() == strings.Join(entities, "; ") })
}

func TestHomeAssistant(t *testing.T) {
	const (
		base = `CREATE STREAM readings (room TEXT, ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = '#');
CREATE TABLE doors (door TEXT PRIMARY KEY, watts BIGINT);
CREATE MATERIALIZED VIEW draw AS SELECT door, watts FROM doors;`
		more = `
CREATE MATERIALIZED VIEW hourly AS SELECT room, time_bucket(INTERVAL '1 hour', ts) AS hour, max(temp) AS peak FROM readings GROUP BY room, hour REFRESH WHEN PENDING > 0;
CREATE ALERT hot ON readings PER room WHEN temp > 30 PUBLISH TO 'alerts/hot';`
		tier, battery = "Power tier=full", "Battery=80 % battery"
		odd           = "{{ 1/0 }} #"
	)
	broker, cloud := rig.StartBroker(t), rig.StartBroker(t)
	h, far := newHome(t, broker), newHome(t, cloud)
	agent := newAgent(t, base+more, "gateway=my gw", "homeassistant.discovery=true", "homeassistant.prefix=ha/", "homeassistant.units=hourly.peak = °C",
		"homeassistant.max_entities=6", "outputs.cloud.url="+cloud.URL()).SetBattery(80).On(broker).Start()
	h.await(tier, battery, "hot=OFF problem []")

	device := rig.Dial(t, broker.URL())
	for _, r := range [][3]any{{odd, 11, 35}, {"b", 11, 20}, {"b", 10, 7}} {
		device.Publish("s", fmt.Sprintf(`{"room":%q,"ts":"2026-03-01T%02d:10:00Z","temp":%d}`, r[:]...))
	}
	kept := []string{tier, battery, `hot=ON problem [{"room":"` + odd + `"}]`, "hourly " + odd + " peak=35 °C temperature", "hourly b peak=20 °C temperature"}
	h.await(kept...)
	change := func(sql string) { agent.Command("query", "--fresh", sql+"; SELECT * FROM draw").Output() }
	change("INSERT INTO doors VALUES ('a', NULL), ('b', 5)")
	h.await(append(kept, "draw a watts=None W power")...)
	change("DELETE FROM doors WHERE door = 'a'")
	kept = append(kept, "draw b watts=5 W power")
	h.await(kept...)

	h = newHome(t, broker)
	h.await(kept...)
	device.Publish("homeassistant/status", "online")
	rig.Wait(t, "the configs again", func() bool { h.mu.Lock(); defer h.mu.Unlock(); return h.configs == 2*len(kept) })
	equal(t, "messages in the stream", agent.Status().Streams["readings"].Messages, 3)

	broker.Stop()
	broker.Forget()
	h = newHome(t, broker.Start())
	h.await(kept...)

	rig.Must(t, os.WriteFile(agent.Schema, []byte(base+more+"CREATE ALERT cold ON readings WHEN temp < 0 PUBLISH TO 'alerts/cold';"), 0o600))
	agent.Command("reload").Output()
	h.await(append(slices.DeleteFunc(slices.Clone(kept), func(e string) bool { return strings.HasPrefix(e, "draw") }), "cold=OFF problem []")...)

	rig.Must(t, os.WriteFile(agent.Schema, []byte(base+more[:strings.Index(more, "CREATE ALERT")]), 0o600))
	agent.Command("reload", "--drop").Output()
	h.await(slices.DeleteFunc(kept, func(e string) bool { return strings.HasPrefix(e, "hot=") })...)

	agent.Stop()
	rig.Must(t, os.WriteFile(agent.Schema, []byte(base), 0o600))
	agent.Start()
	h.await(tier, battery, "draw b watts=5 W power")
	agent.Set("homeassistant.discovery=false").Crash()
	h.await()
	rig.Wait(t, "the states to go", func() bool { h.mu.Lock(); defer h.mu.Unlock(); return !strings.Contains(fmt.Sprint(h.topics), "/ha/") })
	equal(t, "entities on the other output", far.entities(), "")
}
