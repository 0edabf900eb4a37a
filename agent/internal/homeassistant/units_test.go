package homeassistant

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/config"
)

func TestUnits(t *testing.T) {
	settings, err := config.Load(config.Sources{File: "/dev/null", Set: []string{`homeassistant.units=["V.Mean = °F", "soil=%, Moisture", "share=%", "lux="]`}})
	if err != nil {
		t.Fatal(err)
	}
	d := New(settings, "crocoedge/gw/state")
	for column, want := range map[string]string{
		"mean": "°F temperature", "soil": "% moisture", "share": "% ", "lux": " ", "temp": " ", "Max_Temp_C": "°C temperature", "humidity_avg": "% humidity",
		"n_humidity": " ", "cost_per_kwh": " ", "total_kwh": "kWh energy", "chum": " ", "battery_pct": "% battery",
	} {
		if unit := d.unitOf("v", column); unit.Symbol+" "+unit.Class != want {
			t.Errorf("%s: got %v, want %s", column, unit, want)
		}
	}
	if got := fmt.Sprintf("%s,%s,%s", stateClass("power", true), stateClass("energy", true), stateClass("energy", false)); got != "measurement,,total" {
		t.Error(got)
	}
}

func TestIdsAreLegalAndDistinct(t *testing.T) {
	legal, seen, long := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`), map[string]bool{}, strings.Repeat("é", 999)
	for _, parts := range [][]string{{""}, {"a b"}, {"a/b"}, {"a", "b"}, {"A_b"}, {"\xff"}, {"\xfe"}, {"厨房"}, {"客厅"}, {long}, {long + "x"}} {
		id := identify(parts...)
		if !legal.MatchString(id) || seen[id] {
			t.Errorf("%.20q gives %s", parts, id)
		}
		seen[id] = true
	}
}
