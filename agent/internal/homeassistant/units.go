package homeassistant

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/config"
)

// plainUnits has the words that end a column's name, its unit, and the device class that takes that unit.
var plainUnits = [...][3]string{
	{"celsius degc temp_c temperature_c", "°C", "temperature"}, {"fahrenheit degf temp_f temperature_f", "°F", "temperature"},
	{"humidity hum rh humidity_percent", "%", "humidity"}, {"battery_percent battery_pct", "%", "battery"}, {"percent pct", "%", ""},
	{"co2 co2_ppm", "ppm", "carbon_dioxide"}, {"lux lx illuminance", "lx", "illuminance"}, {"hpa", "hPa", "pressure"},
	{"watts power_w", "W", "power"}, {"kw", "kW", "power"}, {"kwh", "kWh", "energy"}, {"wh", "Wh", "energy"},
	{"volts voltage_v", "V", "voltage"}, {"mv", "mV", "voltage"}, {"amps current_a", "A", "current"}, {"hz", "Hz", "frequency"}, {"dbm rssi", "dBm", "signal_strength"},
}

// unitOf takes the user's word, and otherwise what the name makes plain. "temp" does not: it may be in °F.
func (d *Device) unitOf(view, column string) config.Unit {
	column = strings.ToLower(column)
	for _, name := range []string{strings.ToLower(view) + "." + column, column} {
		if unit, given := d.settings.HomeAssistant.Units[name]; given {
			for _, plain := range plainUnits {
				if plain[1] == unit.Symbol && unit.Symbol != "%" && unit.Symbol != "ppm" {
					unit.Class = cmp.Or(unit.Class, plain[2])
				}
			}
			return unit
		}
	}
	var words []string
	for word := range strings.SplitSeq(column, "_") {
		if slices.Contains([]string{"n", "count", "num", "var", "variance", "per", "stddev", "delta", "diff"}, word) {
			return config.Unit{}
		}
		if !slices.Contains([]string{"avg", "mean", "min", "max", "median", "last"}, word) {
			words = append(words, word)
		}
	}
	for _, plain := range plainUnits {
		for ending := range strings.FieldsSeq(plain[0]) {
			if strings.HasSuffix("_"+strings.Join(words, "_"), "_"+ending) {
				return config.Unit{Symbol: plain[1], Class: plain[2]}
			}
		}
	}
	return config.Unit{}
}

// stateClass is never "measurement" for the classes that Home Assistant keeps for totals. A total that starts anew with each bucket has none.
func stateClass(class string, bucketed bool) string {
	switch {
	case !slices.Contains([]string{"energy", "gas", "water", "volume", "monetary"}, class):
		return "measurement"
	case bucketed:
		return ""
	}
	return "total"
}
