package boards

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		name = filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func open(source string, settings ...string) (*Battery, error) {
	c, err := config.Load(config.Sources{File: os.DevNull, Set: append(settings, "board=generic", "power.source="+source)})
	if err != nil {
		return nil, err
	}
	return OpenBattery(c)
}

func mustOpen(t *testing.T, source string, settings ...string) *Battery {
	t.Helper()
	battery, err := open(source, settings...)
	if err != nil {
		t.Fatal(err)
	}
	return battery
}

func read(t *testing.T, source string, settings ...string) (powerpolicy.Reading, error) {
	t.Helper()
	return mustOpen(t, source, settings...).Read(t.Context())
}

func spell(r powerpolicy.Reading) string {
	if r.Percent != nil {
		r.Percent = new(math.Round(*r.Percent*100) / 100)
	}
	text, _ := json.Marshal([]any{r.Percent, r.External})
	return string(text)
}

// The trees are modelled on driver source, and their expected values are model-labelled.
func TestSupplies(t *testing.T) {
	cases, err := os.ReadFile("testdata/supplies.jsonl")
	if err != nil || len(cases) == 0 {
		t.Fatal("no cases: ", err)
	}
	for line := range bytes.Lines(cases) {
		var c struct {
			Name   string
			Files  map[string]string
			Expect struct {
				Percent  *float64
				External *bool `json:"external_power"`
			}
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		got, err := read(t, "sysfs:"+tree(t, c.Files))
		if want := spell(powerpolicy.Reading{Percent: c.Expect.Percent, External: c.Expect.External}); err != nil || spell(got) != want {
			t.Errorf("%s: got %s, %v; want %s", c.Name, spell(got), err, want)
		}
	}
}

func TestLinkedSuppliesThatDisagree(t *testing.T) {
	root := tree(t, map[string]string{
		"a/type": "Battery", "a/capacity": "-1", "a/status": "Charging",
		"b/type": "Battery", "b/capacity": "40", "b/status": "Discharging",
		"c/type": "USB", "c/scope": "Device", "c/online": "1", "class/power_supply/stray": "",
	})
	for _, name := range []string{"a", "b", "c"} {
		if err := os.Symlink("../../"+name, filepath.Join(root, "class/power_supply", name)); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := read(t, "sysfs:"+root); err != nil || spell(got) != "[40,false]" {
		t.Errorf("got %s, %v", spell(got), err)
	}
}

func TestSources(t *testing.T) {
	for _, source := range []string{"none", "sysfs:" + t.TempDir()} {
		if got, err := read(t, source); err != nil || got != (powerpolicy.Reading{}) {
			t.Errorf("%s: got %s, %v", source, spell(got), err)
		}
	}
	for _, source := range []string{"sysfs:testdata/gone", "file:testdata/gone", "file:testdata"} {
		if _, err := read(t, source); err == nil || !strings.Contains(err.Error(), "testdata") {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestFile(t *testing.T) {
	for content, want := range map[string]string{
		"42\n": "[42,null]", "0": "[0,null]", "\ufeff 42,5 %\r\n": "[42.5,null]", "\xff\xfe4\x002\x00\r\x00\n\x00": "[42,null]",
		`{"percent":42,"external_power":false}`: "[42,false]", `{"percent":"7%","external_power":1,"volts":3}`: "[7,true]",
		`{"percent":null}`: "[null,null]", `{"external_power":true}`: "[null,true]",
		" \n": "empty", "\x00\x00\x00": "not a number", "NaN": "not a number", "0x1p2": "not a number", "101": "outside", "-1": "outside",
		`{"percent":4`: "half written", `{"soc":4}`: "neither", `{"percent":420}`: "outside", `{"percent":""}`: "not a number",
		`{"percent":4,"external_power":"maybe"}`: "not true, false or null", strings.Repeat("1", 1<<17): "longer than",
	} {
		r, err := read(t, "file:"+filepath.Join(tree(t, map[string]string{"f": content}), "f"))
		got := spell(r)
		if err != nil && r.Percent == nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%.50q: got %s, want %s", content, got, want)
		}
	}
}

func TestBusyShareLeavesOutOurOwnUse(t *testing.T) {
	var spent cpuSeconds
	now := time.Unix(1000, 0)
	meter := &CPU{root: t.TempDir(), now: func() time.Time { return now }, sample: func() (cpuSeconds, error) { return spent, nil }}
	for i, step := range []struct {
		after time.Duration
		spent cpuSeconds
		want  float64
	}{
		{0, cpuSeconds{90, 10, 0}, 0},
		{2 * time.Second, cpuSeconds{93, 11, 1}, 50},
		{time.Second / 2, cpuSeconds{94, 11, 1}, 50},
		{time.Second / 2, cpuSeconds{95, 11, 1}, 100},
		{time.Second, cpuSeconds{97, 11, 3.1}, 0},
		{time.Second, cpuSeconds{97, 11, 3.1}, 0},
	} {
		now, spent = now.Add(step.after), step.spent
		if got, err := meter.Read(); err != nil || got.BusyPercent != step.want {
			t.Errorf("step %d: got %+v, %v", i, got, err)
		}
	}
	if real, err := sampleCPU(); err != nil || real.busy+real.idle <= 0 {
		t.Errorf("this machine: %+v, %v", real, err)
	}
}

func TestHeat(t *testing.T) {
	for _, c := range []struct {
		kind, temp, trip, tripTemp string
		want                       bool
	}{
		{"cpu-thermal", "79999", "critical", "110000", false}, {"cpu-thermal", "80000", "critical", "110000", true},
		{"soc-thermal", "71000", "passive", "70000", true}, {"cpu-thermal", "60000", "active", "50000", false},
		{"cpu-thermal", "76000", "critical", "85000", true},
		{"x86_pkg_temp", "50000", "passive", "0", false}, {"test_battery", "90000", "", "", false},
	} {
		const zone = "sys/class/thermal/thermal_zone0/"
		root := tree(t, map[string]string{zone + "type": c.kind, zone + "temp": c.temp, zone + "trip_point_0_type": c.trip, zone + "trip_point_0_temp": c.tripTemp})
		if isHot(root) != c.want {
			t.Errorf("%+v: wrong", c)
		}
	}
}
