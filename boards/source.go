package boards

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/boards/internal/command"
	"github.com/crocoedge/crocoedge/boards/internal/curve"
	"github.com/crocoedge/crocoedge/boards/internal/nut"
	"github.com/crocoedge/crocoedge/boards/internal/pisugar"
	"github.com/crocoedge/crocoedge/boards/internal/sysfs"
	"github.com/crocoedge/crocoedge/boards/internal/text"
	"github.com/crocoedge/crocoedge/boards/internal/victron"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/mqtt"
)

// spellings says how each source is written.
var spellings = map[string]string{
	"auto": "auto", "none": "none", "file": "file:PATH", "mqtt": "mqtt:TOPIC",
	"hwmon": "hwmon:CHIP[@DEVICE][/CHANNEL]", "iio": "iio:CHIP[@DEVICE][/CHANNEL]", "ina219": "ina219[:DEVICE]", "ina226": "ina226[:DEVICE]",
	"nut": "nut:UPS[@HOST[:PORT]]", "vedirect": "vedirect:/dev/ttyUSB0", "venus": "venus:HOST[:PORT][/PORTAL]",
	"pisugar": "pisugar[:SOCKET] or pisugar:HOST[:PORT]", "command": `command:PROGRAM, or command with power.command = ["PROGRAM", "ARGUMENT"]`,
}

// OpenBattery returns the source that the settings name. It reaches nothing,
// since a supply may appear after the agent has started.
func OpenBattery(c *config.Config) (*Battery, error) {
	name, argument, _ := strings.Cut(c.Power.Source, ":")
	gauge, err := newGauge(c, 3*c.Power.Poll)
	if err != nil {
		return nil, err
	}
	b := &Battery{gauge: gauge, timeout: c.Supply.Timeout}
	if b.driver, err = openDriver(name, argument, &c.Supply); err != nil {
		return nil, c.Explain("power.source", fmt.Errorf("power.source: %w; write %s", err, spellings[name]))
	}
	switch b.driver.(type) {
	case sysfs.Hwmon, sysfs.IIO:
		if gauge == nil {
			return nil, c.Explain("power.source", fmt.Errorf("power.source: %s gives only a voltage; set power.chemistry and power.cells, or power.curve", name))
		}
	case nut.UPS, victron.Direct, victron.Venus:
		b.needsLevel = true
	}
	return b, nil
}

func openDriver(name, argument string, s *config.Supply) (driver, error) {
	switch name {
	case "", "auto", "none":
		if argument != "" {
			return nil, errors.New("it takes nothing after its name")
		} else if name == "none" {
			return nil, nil
		}
		return &sysfs.Supplies{Root: s.Sysfs, Optional: s.Sysfs == "/sys"}, nil
	case "sysfs":
		return &sysfs.Supplies{Root: cmp.Or(argument, s.Sysfs)}, nil
	case "file":
		return &text.File{Path: argument, StaleAfter: s.StaleAfter}, needed(argument, "path")
	case "mqtt":
		return nil, cmp.Or(needed(argument, "topic"), mqtt.CheckFilter(argument))
	case "ina219", "ina226":
		return openDriver("hwmon", name+"@"+argument, s)
	case "hwmon":
		input, err := sysfs.ParseInput(s.Sysfs, argument, s.Divider)
		return sysfs.Hwmon{Input: input, Charging: map[string]float64{"charging": 1, "discharging": -1}[s.PositiveCurrent]}, err
	case "iio":
		input, err := sysfs.ParseInput(s.Sysfs, argument, s.Divider)
		return sysfs.IIO{Input: input}, err
	case "nut":
		return nut.Parse(argument)
	case "vedirect":
		return victron.Direct{Path: argument}, needed(argument, "port")
	case "venus":
		return victron.ParseVenus(argument, s.CAFile)
	case "pisugar":
		return pisugar.Parse(argument)
	case "command":
		return openCommand(argument, s.Command)
	}
	return nil, fmt.Errorf("unknown driver %.40q", name)
}

func needed(argument, what string) error {
	if argument == "" {
		return fmt.Errorf("the %s is missing", what)
	}
	return nil
}

func openCommand(program string, listed []string) (driver, error) {
	switch {
	case program == "" && len(listed) > 0:
		return command.Program(listed), needed(listed[0], "program")
	case strings.ContainsAny(program, " \t"):
		return nil, errors.New("no shell splits the command into arguments")
	}
	return command.Program{program}, needed(program, "program")
}

// newGauge returns nil if no curve is set: chemistry is never guessed.
func newGauge(c *config.Config, forget time.Duration) (g *curve.Gauge, err error) {
	s, key := &c.Supply, "power.chemistry"
	g = &curve.Gauge{Cells: max(s.Cells, 1), Forget: max(forget, time.Minute)}
	switch {
	case len(s.Curve) > 0:
		key = "power.curve"
		g.Curve, err = curve.Parse(s.Curve)
	case s.Chemistry == "":
		return nil, nil
	default:
		if g.Curve, err = curve.Of(s.Chemistry); err == nil && s.Cells == 0 {
			err = errors.New("set power.cells too, to the number in series: a 12 V battery has 6 of lead-acid or 4 of lifepo4")
		}
	}
	if err != nil {
		return nil, c.Explain(key, fmt.Errorf("%s: %w", key, err))
	}
	return g, nil
}
