package config

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// inTree makes a directory of files the working directory, and the machine's root.
func inTree(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func mustLoad(t *testing.T, s Sources) *Config {
	t.Helper()
	c, err := load(s, ".")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	inTree(t, nil)
	c := mustLoad(t, Sources{})
	host, _ := os.Hostname()
	same(t, c.Gateway, host)
	same(t, c.MQTT.Broker, "embedded://127.0.0.1:1883")
	same(t, c.MQTT.MaxMessageSize, 1<<20)
	same(t, c.Query.Timeout, 5*time.Minute)
	same(t, c.Power.Source+c.Data+c.Upstream.URL, "auto")
	same(t, len(c.Warnings), 0)
}

func TestPrecedence(t *testing.T) {
	inTree(t, map[string]string{
		defaultFile:  "data = 'f'\nlog.level = 'debug'\nclock = {trust = true}\n[mqtt]\ninflight = 1\nusername = 'f'\npassword = 'f'\nkeepalive = 30",
		"other.toml": "gateway = 'other'",
		"secret":     " s3cret\r\n",
	})
	c := mustLoad(t, Sources{
		Environ: []string{"CROCOEDGE_MQTT_INFLIGHT=2", "CROCOEDGE_MQTT_USERNAME=e=1", "CROCOEDGE_LOG_LEVEL=", "CROCOEDGE_MQTT_PASSWORD_FILE=secret"},
		Set:     []string{"mqtt.inflight=3", "data=set"},
		Data:    "flag",
	})
	same(t, c.Log.Level, slog.LevelDebug)
	same(t, c.Clock.Trust, "always")
	same(t, c.MQTT.KeepAlive, 30*time.Second)
	same(t, c.MQTT.Username, "e=1")
	same(t, c.MQTT.Password, " s3cret")
	same(t, c.MQTT.Inflight, 3)
	same(t, c.Data, "flag")
	same(t, mustLoad(t, Sources{Environ: []string{"CROCOEDGE_CONFIG=other.toml"}}).Gateway, "other")
	same(t, mustLoad(t, Sources{Environ: []string{"CROCOEDGE_MQTT_PASSWORD_FILE=gone"}, Set: []string{"mqtt.password=p"}}).MQTT.Password, "p")
}

func TestPathsAndPlaceholders(t *testing.T) {
	inTree(t, map[string]string{
		"[{x}]/c.toml": "\ufeffgateway = '{serial} {mac}'\r\nsql = ['b.sql', '*.sql']\r\ndata = '/abs'\r\n" +
			"power.source = 'file:level'\r\nupstream.url = 'out/{gateway}'\r\n[mqtt]\r\nclient_id = 'c-{gateway}'\r\nbroker = 'WS://h/{gateway}'\r\n",
		"[{x}]/a.sql": "", "[{x}]/b.sql": "", "[{x}]/._a.sql": "",
		"proc/device-tree/serial-number": "10ab\x00",
		"sys/class/net/br0/address":      "02:00:00:00:00:01\n",
		"sys/class/net/eth0/address":     "b8:27:eb:00:00:02\n", "sys/class/net/eth0/device": "",
	})
	c := mustLoad(t, Sources{File: "[{x}]/c.toml"})
	same(t, c.Gateway, "10ab b827eb000002")
	same(t, strings.Join(c.SQL, " "), "[{x}]/b.sql [{x}]/a.sql")
	same(t, c.Data, "/abs")
	same(t, c.Power.Source, "file:[{x}]/level")
	same(t, c.Upstream.URL, "[{x}]/out/10ab b827eb000002")
	same(t, c.MQTT.ClientID, "c-10ab b827eb000002")
	same(t, c.MQTT.Broker, "ws://h/10ab%20b827eb000002")
	c = mustLoad(t, Sources{Set: []string{"upstream.url=file:///a%20b", `sql=["*/a.sql"]`}})
	same(t, c.Upstream.URL, "/a b")
	same(t, strings.Join(c.SQL, " "), "[{x}]/a.sql")
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for content, want := range map[string]string{
		"[mqtt]\n  brokr = 'x'":                    `2:3: unknown key "mqtt.brokr"; did you mean "mqtt.broker"?`,
		"[mqtt]\ngateway = 'x'":                    `2:1: unknown key "mqtt.gateway"; did you mean "gateway"? In a file it goes above`,
		"[outputs.cloud]\nulr = 'x'":               `did you mean "outputs.cloud.url"?`,
		"mqtt = 'x'":                               `it is a section`,
		"[[outputs]]":                              `1:3: no section is a list`,
		"mqtt = {username = 'é', inflight = 0}":    `1:36: mqtt.inflight: "0" is not allowed`,
		"power.poll = 30s":                         `go in straight quotes`,
		"data = 'a'\ndata = 'b'":                   `2:1: `,
		"power.poll = 30":                          `1:14: power.poll: "30" is not a duration: a unit is missing`,
		"power.poll = '0s'":                        `too short`,
		"power.poll = '999999w'":                   `too large`,
		"power.low_below = nan":                    `not a percentage`,
		"power.saving_below = 20":                  `1:22: power.saving_below: 20 is under power.low_below, which is 30`,
		"power.critical_below = 40":                `1:24: power.critical_below: 40 is over`,
		"power.source = 'sysf:/x'":                 `did you mean "sysfs"?`,
		"power.source = '/run/level'":              `write file:/run/level`,
		"maintenance.mode = 'eagre'":               `did you mean "eager"?`,
		"mqtt.max_message_size = '4GiB'":           `too large`,
		"mqtt.broker = 'hub:1883'":                 `no scheme`,
		"mqtt.broker = 'tcp://u:s3cret@h:x'":       `malformed`,
		"mqtt.broker = 'tcp://h:70000'":            `out of range`,
		"mqtt.password = ['s3cret']":               `expected text`,
		"mqtt.password_file = 'gone'":              `no such file`,
		"mqtt = {password='a', password_file='b'}": `is set as well`,
		"mqtt.cert_file = 'c'":                     `set mqtt.key_file too`,
		"gateway = 'a/b'":                          `cannot be part of a topic`,
		"gateway = '{hostnam}'":                    `did you mean "{hostname}"?`,
		"gateway = '{gateway}'":                    `has no value here`,
		"sql = '*.sql'":                            `1:7: sql: no file matches`,
		"sql = 'c.tmol'":                           `did you mean "c.toml"?`,
		"sql = '.'":                                `is a directory`,
		"hooks.tier = [1]":                         `expected a list of strings`,
		"upstream.budget = '30MB'":                 `not a budget`,
		"http.listen = 'localhost'":                `not a host and port`,
	} {
		inTree(t, map[string]string{"c.toml": content})
		_, err := load(Sources{File: "c.toml"}, ".")
		fault, ok := errors.AsType[*Error](err)
		if !ok || fault.Source != "c.toml" || fault.Line == 0 || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
	for want, s := range map[string]Sources{
		"gone.toml: cannot read":            {File: "gone.toml"},
		"CROCOEDGE_POWER_POLL: power.poll:": {Environ: []string{"CROCOEDGE_POWER_POLL=soon"}},
		`--set: there is no "="`:            {Set: []string{"power.poll"}},
		`--sql: sql: cannot read "a.sql"`:   {SQL: []string{"a.sql"}},
	} {
		if _, err := load(s, "."); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	inTree(t, map[string]string{"c.toml": "memory.cache = 0\nmemory.state = '1MB'\nhooks.tier = ['a', 'b']"})
	c := mustLoad(t, Sources{File: "c.toml", Environ: []string{
		"CROCOEDGE_OUTPUTS_MY_CLOUD_URL=https://h/x", "CROCOEDGE_MQTT_BROKR=x", "CROCOEDGE_TEST_DATA=x", "HOME=/",
	}})
	same(t, strings.Join(c.Warnings, "\n"), `unknown variable "CROCOEDGE_MQTT_BROKR" is ignored; did you mean "CROCOEDGE_MQTT_BROKER"?`)
}

func TestUnits(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1h30m": 90 * time.Minute, "1 Hour 30 mins": 90 * time.Minute, "1.5d": 36 * time.Hour, "250ms": time.Second / 4,
		"": -1, "-1s": -1, "1 month": -1, "1h30": -1, "1..2s": -1, "106751d 106751d": -1,
	} {
		if got, err := parseDuration(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]int64{"1024": 1024, "1MB": 1e6, "1.5 mib": 3 << 19, "8GiB": 8 << 30, "MB": -1, "1XB": -1, "1,5MB": -1, "9999999TiB": -1} {
		if got, err := ParseSize(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		want := time.Duration(random.Int64()>>random.IntN(50)) / time.Microsecond * time.Microsecond
		if got, err := parseDuration(want.String()); got != want {
			t.Fatalf("%v: got %v, %v", want, got, err)
		}
	}
}

func TestDamagedFilesNeverPanic(t *testing.T) {
	const sound = "sql = []\n\"gateway\" = 'é'\nmqtt = {inflight = 2, broker = \"tcp://h\"}\n[outputs.a]\nconnect = '''always'''\n[power]\npoll = '1s' # c\n"
	inTree(t, nil)
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		content := []byte(sound)
		content[random.IntN(len(content))] = "[]{}=.\"'\n\x00\xff1"[random.IntN(12)]
		if err := os.WriteFile("c.toml", content[:len(content)-random.IntN(20)], 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := load(Sources{File: "c.toml"}, "."); err != nil && !regexp.MustCompile(`^c\.toml:\d+:\d+: `).MatchString(err.Error()) {
			t.Fatalf("%q: no place in %v", content, err)
		}
	}
}

func TestManualListsEveryKeyAndDefault(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	_, tables, _ := strings.Cut(string(page), "\n## Keys\n")
	var listed, known []string
	for line := range strings.Lines(tables) {
		if cells := strings.Split(strings.NewReplacer("`", "", " ", "").Replace(line), "|"); strings.HasPrefix(line, "| `") {
			for name := range strings.SplitSeq(cells[1], ",") {
				listed = append(listed, name+"="+cells[2])
			}
		}
	}
	for _, k := range keysOf(new(Config)) {
		known = append(known, k.name+"="+k.initial)
	}
	slices.Sort(listed)
	slices.Sort(known)
	same(t, strings.Join(listed, " "), strings.Join(known, " "))
}
