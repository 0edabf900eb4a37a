package config

import (
	"slices"
	"time"
)

// Fleet is the gateway's place in a tree of gateways.
type Fleet struct {
	// Parent is the name of the gateway whose views this one keeps, or "". Via is the output that leads to it.
	Parent, Via string
	Relay       bool
	// Children is empty if any gateway may report.
	Children                   []string
	ReportInterval, StaleAfter time.Duration
}

func fleetKeys(f *Fleet) []key {
	return []key{
		{name: "fleet.parent", set: text(&f.Parent)},
		{name: "fleet.via", initial: LocalOutput, set: text(&f.Via)},
		{name: "fleet.relay", initial: "false", set: boolean(&f.Relay)},
		{name: "fleet.children", set: list(&f.Children)},
		{name: "fleet.report_interval", initial: "1h", set: duration(&f.ReportInterval, time.Second)},
		{name: "fleet.stale_after", initial: "5h", set: duration(&f.StaleAfter, time.Second)},
	}
}

// checkFleet runs once the gateway's name and the outputs are known.
func (l *loader) checkFleet() *Error {
	f := &l.config.Fleet
	leadsThere := func(o Output) bool { return OutputKey(o.Name) == OutputKey(f.Via) && !o.IsWebhook() }
	switch {
	case f.Parent != "" && f.Parent == l.config.Gateway:
		return l.latest["fleet.parent"].fault("name the gateway above this one", "a gateway cannot be its own parent")
	case f.Relay && f.Parent == "":
		return l.latest["fleet.relay"].fault("set fleet.parent", "there is no parent whose views could be passed on")
	case OutputKey(f.Via) != LocalOutput && !slices.ContainsFunc(l.config.Outputs, leadsThere):
		return l.latest["fleet.via"].fault("name local, or an output whose url is a broker", "%.70q is no MQTT output", f.Via)
	}
	return nil
}
