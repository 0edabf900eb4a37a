package infer

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

const zigbeeBase = "zigbee2mqtt"

// zigbeeRequests end the topics under a device's that hold no reading.
var zigbeeRequests = []string{"set", "get", "availability"}

// NewStarter returns a survey that knows the ways of Zigbee2MQTT and Tasmota, and passes over their housekeeping.
func NewStarter(filter string) *Survey {
	s := New(filter)
	s.starter, s.zigbeeBases = true, []string{zigbeeBase}
	return s
}

// isHousekeeping reports whether a message is a command, an announcement or the like. It learns from Zigbee2MQTT's.
func (s *Survey) isHousekeeping(m payload.Message) bool {
	levels := strings.Split(m.Topic, "/")
	first, last := levels[0], levels[len(levels)-1]
	if len(levels) == 3 && levels[1] == "bridge" && last == "devices" {
		s.declareZigbee(first, m.Payload)
	}
	switch {
	case slices.Contains([]string{"homeassistant", "cmnd", "$SYS"}, first), strings.HasPrefix(m.Topic, "tasmota/discovery/"):
		return true
	case len(levels) > 2 && levels[1] == "bridge", slices.ContainsFunc(levels[1:], func(level string) bool { return slices.Contains(zigbeeRequests, level) }):
		return true
	case first == "tele" || first == "stat":
		return last == "LWT" || last == "RESULT" || strings.HasPrefix(last, "INFO") || strings.HasPrefix(last, "STATUS")
	}
	return first == "alerts" && strings.Contains(string(m.Payload), `"gateway":`)
}

// exposed is something that a Zigbee device reports or takes.
type exposed struct {
	Type, Property, Category string
	Access                   int
	On                       any `json:"value_on"`
	Features                 []exposed
}

// declareZigbee reads the bridge's retained list of devices, since one on a battery may say nothing for an hour.
func (s *Survey) declareZigbee(base string, list []byte) {
	var devices []struct {
		Name       string `json:"friendly_name"`
		Definition struct{ Exposes []exposed }
	}
	_ = json.Unmarshal(list, &devices) // What fits is of use.
	for _, d := range devices {
		name := base + "/" + d.Name
		if len(d.Definition.Exposes) == 0 || len(s.topics) >= maxTopics || len(name) > maxTopicBytes || !canSpell(base) {
			continue
		}
		if !slices.Contains(s.zigbeeBases, base) {
			s.zigbeeBases = append(s.zigbeeBases, base)
		}
		if s.topics[name] == nil {
			s.topics[name] = &topic{levels: strings.Split(name, "/")}
		}
		t := s.topics[name]
		if t.votes[asJSON]++; t.shapes[asJSON] == nil {
			t.shapes[asJSON] = &shape{}
		}
		t.shapes[asJSON].objects++
		t.shapes[asJSON].declare(d.Definition.Exposes, &s.budget)
	}
}

func (s *shape) declare(all []exposed, b *budget) {
	const published = 1
	for _, e := range all {
		field := &shape{scalars: 1, misfits: ^uint8(1 << row.Text)}
		switch {
		case e.Property == "":
			s.declare(e.Features, b)
			continue
		case e.Access&published == 0, e.Category == "config", e.Type == "composite", e.Type == "list":
			continue
		case e.Type == "numeric":
			field.numbers, field.misfits = 1, field.misfits&^(1<<row.Float)
		case e.On == true, e.On == false, e.On == "ON":
			field.misfits &^= 1 << row.Bool
		}
		s.field(e.Property, b).merge(field, b)
	}
}

// knownGroup returns the kind of a topic of Zigbee2MQTT or Tasmota, with no topics yet, or nil.
// Its filter takes devices that have not been heard from too.
func (s *Survey) knownGroup(t *topic, format int) *group {
	switch depth := len(t.levels); {
	case !s.starter || format != asJSON:
	case depth > 1 && slices.Contains(s.zigbeeBases, t.levels[0]):
		return &group{levels: append([]string{t.levels[0]}, slices.Repeat([]string{wildcard}, depth-1)...), title: "zigbee", zigbee: true}
	case depth == 3 && t.levels[0] == "tele" && (t.levels[2] == "SENSOR" || t.levels[2] == "STATE"):
		return &group{levels: []string{"tele", wildcard, t.levels[2]}, title: "tasmota " + t.levels[2]}
	}
	return nil
}

// where keeps out the other topics that a filter for Zigbee devices with / in their names selects.
func (g *group) where() string {
	var conditions []string
	if g.zigbee && len(g.levels) > 2 {
		for i, c := range g.declared[:len(g.levels)-1] {
			others := "'" + strings.Join(zigbeeRequests, "', '") + "'"
			if i == 0 {
				others = "'bridge'"
			}
			conditions = append(conditions, c.name+" NOT IN ("+others+")")
		}
		return "\n  WHERE " + strings.Join(conditions, " AND ")
	}
	return ""
}
