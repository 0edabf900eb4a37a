package config

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// topicStaleAfter is the default of power.stale_after for a topic. A file has none, as it may be written only on a change.
const topicStaleAfter = 15 * time.Minute

var powerDrivers = []string{"auto", "none", "sysfs", "file", "mqtt", "command", "hwmon", "ina219", "ina226", "iio", "nut", "vedirect", "venus", "pisugar"}

// Supply holds the companions of power.source.
type Supply struct {
	Timeout time.Duration
	// StaleAfter is 0 for never.
	StaleAfter                 time.Duration
	Command, Curve             []string
	Chemistry, PositiveCurrent string
	// Cells is 0 if it was not set.
	Cells         int
	Divider       float64
	Sysfs, CAFile string
}

func supplyKeys(s *Supply) []key {
	return []key{
		{name: "power.timeout", initial: "10s", set: duration(&s.Timeout, time.Millisecond)},
		{name: "power.stale_after", set: duration(&s.StaleAfter, 0)},
		{name: "power.command", set: list(&s.Command)},
		{name: "power.chemistry", set: text(&s.Chemistry)},
		{name: "power.curve", set: list(&s.Curve)},
		{name: "power.cells", set: count(&s.Cells, 1000)},
		{name: "power.divider", initial: "1", set: divider(&s.Divider)},
		{name: "power.positive_current", initial: "unknown", set: choice(&s.PositiveCurrent, "unknown", "charging", "discharging")},
		{name: "power.sysfs", initial: "/sys", set: path(&s.Sysfs)},
		{name: "power.ca_file", set: path(&s.CAFile)},
	}
}

// powerSource checks the driver's name and puts it in its one spelling. The driver checks the rest.
func powerSource(to *string) setter {
	return func(s setting) *Error {
		if err := text(to)(s); err != nil || *to == "" {
			return err
		}
		typed, argument, _ := strings.Cut(strings.TrimSpace(*to), ":")
		driver := strings.NewReplacer(".", "", "-", "", "_", "", " ", "").Replace(strings.ToLower(typed))
		switch known := slices.Contains(powerDrivers, driver); {
		case !known && strings.ContainsAny(typed, "/."):
			return s.fault("for a file write file:"+typed, "the driver is missing")
		case !known:
			return s.fault(oneOf(driver, powerDrivers), "unknown driver %.40q", typed)
		case driver == "file" && argument == "":
			return s.fault("write file:PATH", "the path is missing")
		case driver == "mqtt" && strings.HasPrefix(argument, "//"):
			return s.fault("write mqtt:TOPIC, which is read from mqtt.broker", "a broker cannot be named here")
		}
		if *to = driver; strings.TrimSpace(argument) != "" {
			*to += ":" + strings.TrimSpace(argument)
		}
		return nil
	}
}

func divider(to *float64) setter {
	return func(s setting) *Error {
		n, err := strconv.ParseFloat(s.word(), 64)
		if err != nil || math.IsNaN(n) || n <= 0 || n > 1000 {
			return s.fault("write the battery's voltage over the input's, such as 11", "%.40q is not a ratio", s.word())
		}
		*to = n
		return nil
	}
}

// resolveSupply runs after the placeholders are expanded.
func (l *loader) resolveSupply() *Error {
	c, source := &l.config, l.latest["power.source"]
	driver, argument, _ := strings.Cut(c.Power.Source, ":")
	hasFolder := strings.Contains(argument, "/") && !strings.Contains(argument, "://")
	if driver == "vedirect" || hasFolder && (driver == "command" || driver == "pisugar") {
		c.Power.Source = driver + ":" + source.locate(argument)
	}
	if command := c.Supply.Command; len(command) > 0 && strings.Contains(command[0], "/") {
		command[0] = l.latest["power.command"].locate(command[0])
	}
	if _, set := l.latest["power.stale_after"]; !set && driver == "mqtt" {
		c.Supply.StaleAfter = topicStaleAfter
	}
	if len(c.Supply.Command) > 0 && c.Power.Source != "command" && source.layer <= l.latest["power.command"].layer {
		l.warn(`%s: power.command is not used unless power.source is "command"`, l.latest["power.command"].keyAt)
	}
	return nil
}
