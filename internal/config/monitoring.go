package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/suggest"
)

// Metrics says which views' values /metrics has.
type Metrics struct {
	Views     ViewList
	MaxSeries int
}

// HomeAssistant is the settings of its MQTT discovery.
type HomeAssistant struct {
	Discovery          bool
	Prefix, BirthTopic string
	Views              ViewList
	// Units is by "column" or "view.column", in lower case.
	Units       map[string]Unit
	MaxEntities int
}

// Unit is a sensor's unit of measurement and its device class. Either may be empty.
type Unit struct{ Symbol, Class string }

// ViewList names views, or all of them with "*".
type ViewList []string

// Has reports whether a view is meant.
func (l ViewList) Has(view string) bool {
	return slices.ContainsFunc(l, func(name string) bool { return name == "*" || strings.EqualFold(name, view) })
}

func monitoringKeys(m *Metrics, h *HomeAssistant) []key {
	return []key{
		{name: "metrics.views", set: viewList(&m.Views)},
		{name: "metrics.max_series", initial: "1000", set: count(&m.MaxSeries, 10_000)},
		{name: "homeassistant.discovery", initial: "false", set: boolean(&h.Discovery)},
		{name: "homeassistant.prefix", initial: "homeassistant", set: topicName(&h.Prefix)},
		{name: "homeassistant.birth_topic", initial: "homeassistant/status", set: topicName(&h.BirthTopic)},
		{name: "homeassistant.views", initial: "*", set: viewList(&h.Views)},
		{name: "homeassistant.units", set: sensorUnits(&h.Units)},
		{name: "homeassistant.max_entities", initial: "200", set: count(&h.MaxEntities, 2000)},
	}
}

func viewList(to *ViewList) setter {
	return func(s setting) *Error {
		var items []string
		err := list(&items)(s)
		*to = nil
		for name := range strings.SplitSeq(strings.Join(items, ","), ",") {
			if name = strings.TrimSpace(name); name != "" {
				*to = append(*to, name)
			}
		}
		return err
	}
}

func topicName(to *string) setter {
	return func(s setting) *Error {
		if err := text(to)(s); err != nil {
			return err
		}
		*to = strings.TrimRight(strings.TrimSpace(*to), "/")
		if *to == "" || len(*to) > 200 || (*to)[0] == '$' || strings.ContainsFunc(*to, func(r rune) bool { return r < ' ' || r == '+' || r == '#' }) {
			return s.fault("write up to 200 bytes, with no wildcard", "%.40q is not a topic", *to)
		}
		return nil
	}
}

func sensorUnits(to *map[string]Unit) setter {
	return func(s setting) *Error {
		var items []string
		if err := list(&items)(s); err != nil {
			return err
		}
		*to = map[string]Unit{}
		for _, item := range items {
			column, rest, found := strings.Cut(item, "=")
			symbol, class, _ := strings.Cut(rest, ",")
			if column = strings.ToLower(strings.TrimSpace(column)); !found || column == "" {
				return s.fault(`write "column = °C", or "view.column = %, humidity"`, "%.60q gives no column a unit", item)
			}
			(*to)[column] = Unit{strings.TrimSpace(symbol), strings.ToLower(strings.TrimSpace(class))}
		}
		return nil
	}
}

// CheckViewLists reports a setting that names none of the views.
func (c *Config) CheckViewLists(views []string) error {
	for i, names := range []ViewList{c.Metrics.Views, c.HomeAssistant.Views} {
		key := [...]string{"metrics.views", "homeassistant.views"}[i]
		for _, name := range names {
			if name != "*" && !slices.ContainsFunc(views, ViewList{name}.Has) {
				return &Error{Place: c.origins[key], Message: fmt.Sprintf("%s: there is no view %.60q", key, name), Hint: suggest.Hint(name, views)}
			}
		}
	}
	return nil
}
