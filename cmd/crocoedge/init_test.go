package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// traffic makes a capture of topics and payloads, a second apart.
func traffic(pairs ...string) string {
	var lines strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		line, _ := json.Marshal(map[string]string{"tst": fmt.Sprintf("2026-03-01T12:00:%02dZ", i/2), "topic": pairs[i], "payload": pairs[i+1]})
		lines.Write(append(line, '\n'))
	}
	return lines.String()
}

const zigbeeDevices = `[{"friendly_name":"Coordinator","definition":null},{"friendly_name":"attic","definition":{"exposes":[
{"type":"numeric","property":"temperature","access":1},{"type":"numeric","property":"battery","access":1},{"type":"binary","property":"contact","access":1,"value_on":false},
{"type":"numeric","property":"calibration","access":7,"category":"config"},{"type":"switch","features":[{"type":"binary","property":"state","access":7,"value_on":"ON"}]}]}}]`

func TestInitWritesWhatWorks(t *testing.T) {
	housekeeping := []string{"zigbee2mqtt/bridge/state", `{"state":"online"}`, "zigbee2mqtt/bridge/info", `{"version":"2.1.0"}`, "zigbee2mqtt/lamp/set", `{"state":"ON"}`,
		"zigbee2mqtt/lamp/availability", "online", "homeassistant/sensor/x/config", `{"name":"x"}`, "tele/plug/LWT", "Online", "cmnd/plug/POWER", "ON"}
	for name, c := range map[string]struct {
		seen, later  []string
		streams      int
		alerts, view string
	}{
		"zigbee": {
			seen:    []string{"zigbee2mqtt/Küche 1", `{"temperature":21,"battery":90}`, "zigbee2mqtt/lamp", `{"state":"ON","color_temp":370}`},
			later:   []string{"zigbee2mqtt/new", `{"temperature":31.5,"battery":12.5}`},
			streams: 1, alerts: "alerts/high_temperature/new alerts/low_battery/new", view: "new,2026-03-01T12:00:00Z,1,31.5",
		},
		"zigbee devices that are yet to report": {
			seen:    []string{"z/bridge/devices", zigbeeDevices},
			later:   []string{"z/attic", `{"temperature":33,"contact":true,"state":"OFF"}`},
			streams: 1, alerts: "alerts/high_temperature/attic", view: "attic,2026-03-01T12:00:00Z,1,33",
		},
		"zigbee in folders": {
			seen:    []string{"zigbee2mqtt/barn/air", `{"temperature":21}`},
			later:   []string{"zigbee2mqtt/shed/air", `{"temperature":35}`, "zigbee2mqtt/heater/set", `{"temperature":50}`},
			streams: 1, alerts: "alerts/high_temperature/shed/air", view: "shed,air,2026-03-01T12:00:00Z,1,35",
		},
		"tasmota": {
			seen:    []string{"tele/a/SENSOR", `{"Time":"2026-03-01T13:00:00","AM2301":{"Temperature":70.5},"TempUnit":"F"}`, "tele/a/STATE", `{"Time":"2026-03-01T13:00:00","Heap":26}`},
			later:   []string{"tele/b/SENSOR", `{"Time":"2026-03-01T13:01:00","AM2301":{"Temperature":101}}`},
			streams: 2, alerts: "alerts/high_temperature/b", view: "b,2026-03-01T12:00:00Z,1,101",
		},
		"one plain number": {seen: []string{"tank/level", "42"}, later: []string{"tank/level", "150"}, streams: 1, alerts: "alerts/high_value", view: "2026-03-01T12:00:00Z,2,96"},
		"awkward names": {
			seen: []string{"it's/a/x", `{"hour":1,"n":2,"select":3}`, "it's/b/x", `{"hour":1,"n":2,"select":3}`}, later: []string{"it's/c/x", `{"hour":500}`},
			streams: 1, alerts: "alerts/high_hour/c", view: "c,2026-03-01T12:00:00Z,1,500",
		},
		"words only": {seen: []string{"hourly", "open"}, streams: 1, view: "2026-03-01T12:00:00Z,1"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, seen := t.TempDir(), append(c.seen, housekeeping...)
			config := filepath.Join(dir, "crocoedge.toml")
			next, _ := run(t, 0, traffic(seen...), "init", dir, "--input", "-")
			if !strings.Contains(next, "crocoedge run --config ") {
				t.Errorf("no next command in:\n%s", next)
			}
			declared, warnings := run(t, 0, "", "check", "--config", config)
			if !strings.HasPrefix(declared, "ok: "+counted(c.streams, "stream")) || warnings != "" {
				t.Errorf("check says %s%s", declared, warnings)
			}
			_, query, _ := strings.Cut(next, `"`)
			query, _, _ = strings.Cut(query, `"`)
			out, _ := run(t, 0, traffic(append(seen, c.later...)...), "replay", "--config", config, "--input", "-", "--published", "-", "--format", "csv", "--query", query)
			contains(t, out, append(strings.Fields(c.alerts), c.view)...)
			if got, want := strings.Count(out, "firing"), len(strings.Fields(c.alerts)); got != want {
				t.Errorf("%d alerts fired, want %d:\n%s", got, want, out)
			}
		})
	}
}

func TestInitOverwritesNothingUnasked(t *testing.T) {
	schema, capture := write(t, "schema.sql", "mine"), traffic("tank/level", "42")
	dir := filepath.Dir(schema)
	_, stderr := run(t, 1, capture, "init", dir, "--input", "-")
	contains(t, stderr, "schema.sql is there already", "--force")
	_, stderr = run(t, 1, traffic("zigbee2mqtt/bridge/state", "online"), "init", dir, "--input", "-", "--force")
	contains(t, stderr, "nothing was written")
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Fatalf("the directory has %v", files)
	}
	run(t, 0, capture, "init", dir, "--input", "-", "--force", "--set", "mqtt.username=pi", "--set", "mqtt.password=hunter2")
	run(t, 0, "", "check", "--config", filepath.Join(dir, "crocoedge.toml"))
	config, _ := os.ReadFile(filepath.Join(dir, "crocoedge.toml"))
	if secret, err := os.Stat(filepath.Join(dir, "mqtt.secret")); err != nil || secret.Mode().Perm() != 0o600 || strings.Contains(string(config), "hunter2") {
		t.Errorf("the password is not private: %v\n%s", err, config)
	}
}
