// Package homeassistant describes a gateway to Home Assistant by MQTT discovery. It is pure.
//
// No config has a template: every state has a topic of its own with the bare value, so a device's text is never evaluated.
package homeassistant

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/crocoedge/crocoedge/agent/internal/latest"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/release"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	// unknown is the state that Home Assistant reads as no value.
	unknown = "None"
	// MaxFiringKeys and maxTextBytes keep attributes small enough for Home Assistant to record.
	MaxFiringKeys = 25
	maxTextBytes  = 100
)

// Device is a gateway as Home Assistant sees it.
type Device struct {
	settings                *config.Config
	availability, node, own string
	version                 string
}

// Entity is one sensor, and what to retain for it.
type Entity struct {
	ConfigTopic, StateTopic   string
	Config, State, Attributes []byte
}

// AttributesTopic returns the one that goes with a state topic.
func AttributesTopic(stateTopic string) string { return stateTopic + "/attributes" }

// New returns the device of a gateway that retains online or offline at stateTopic.
func New(settings *config.Config, stateTopic string) *Device {
	node := slug(settings.Gateway)
	if node != settings.Gateway {
		node = identify(settings.Gateway)
	}
	return &Device{
		settings: settings, availability: stateTopic, node: "crocoedge_" + node,
		own: strings.TrimSuffix(stateTopic, "state") + "ha/", version: release.Version(),
	}
}

// Owns reports whether a topic is one that the device publishes at, under any prefix.
func (d *Device) Owns(topic string) bool {
	return strings.HasPrefix(topic, d.own) || strings.HasSuffix(topic, "/config") && strings.Contains(topic, "sensor/"+d.node+"/")
}

// slug keeps to the characters that a discovery topic's ids may have.
func slug(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, strings.ToLower(clip(text, 48)))
}

// identify ends with a hash, since a slug alone would make "a b" and "a/b" one.
func identify(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%s_%x", slug(strings.Join(parts, "_")), sum[:6])
}

func clip(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

func encode(v any) []byte {
	text, _ := json.Marshal(v) // It gets only maps, texts and finite numbers.
	return text
}

// entity leaves out the fields that are empty, which Home Assistant would refuse.
func (d *Device) entity(component, id, name, state string, attributes map[string]any, fields ...string) Entity {
	e := Entity{
		ConfigTopic: fmt.Sprintf("%s/%s/%s/%s/config", d.settings.HomeAssistant.Prefix, component, d.node, id),
		StateTopic:  d.own + id, State: []byte(state),
	}
	described := map[string]any{
		"name": name, "unique_id": d.node + "_" + id, "state_topic": e.StateTopic,
		"origin": map[string]any{"name": "crocoedge", "sw_version": d.version},
		"device": map[string]any{"identifiers": []string{d.node}, "name": d.settings.Gateway, "manufacturer": "crocoedge", "model": d.settings.Board.Title, "sw_version": d.version},
	}
	if d.settings.MQTT.PublishState {
		described["availability_topic"] = d.availability
	}
	for i := 0; i < len(fields); i += 2 {
		if fields[i+1] != "" {
			described[fields[i]] = fields[i+1]
		}
	}
	if attributes != nil {
		described["json_attributes_topic"], e.Attributes = AttributesTopic(e.StateTopic), encode(attributes)
	}
	e.Config = encode(described)
	return e
}

// Tier returns the sensor of the power tier.
func (d *Device) Tier(tier string) Entity {
	return d.entity("sensor", "tier", "Power tier", tier, nil, "entity_category", "diagnostic", "icon", "mdi:speedometer")
}

// Battery returns the sensor of the battery's level, which may be unknown.
func (d *Device) Battery(percent *float64) Entity {
	state := unknown
	if percent != nil {
		state = fmt.Sprintf("%.0f", *percent)
	}
	return d.entity("sensor", "battery", "Battery", state, nil, "device_class", "battery", "unit_of_measurement", "%", "state_class", "measurement")
}

// Alert returns a binary sensor that is on while any key fires. keys has some of them.
func (d *Device) Alert(name string, firing int, keys []map[string]any) Entity {
	state := "OFF"
	if firing > 0 {
		state = "ON"
	}
	attributes := map[string]any{"firing": firing, "keys": append([]map[string]any{}, keys...)}
	return d.entity("binary_sensor", identify("alert", strings.ToLower(name)), name, state, attributes, "device_class", "problem")
}

// Key returns the values of a key by the names of their columns.
func Key(schema row.Schema, columns []int, value func(i int) row.Value) map[string]any {
	key := map[string]any{}
	for i, column := range columns {
		v := value(i)
		if v.Type == row.Text {
			v.S = clip(v.S, maxTextBytes)
		}
		key[schema[column].Name] = json.RawMessage(row.AppendJSON(nil, v))
	}
	return key
}

// Sensors yields one for each key of a view and each of its numbers.
func (d *Device) Sensors(t *latest.Table, yield func(Entity)) {
	for _, r := range t.Rows {
		attributes := map[string]any{
			"key":   Key(t.Columns, t.Keys, func(i int) row.Value { return r.Values[t.Keys[i]] }),
			"as_of": json.RawMessage(row.AppendJSON(nil, row.TimestampValue(t.AsOf))),
		}
		if len(t.Times) > 0 {
			attributes["bucket"] = json.RawMessage(row.AppendJSON(nil, r.Values[t.Times[0]]))
		}
		id, name := []string{strings.ToLower(t.View)}, t.View
		for _, column := range t.Keys {
			text := r.Values[column].String()
			if id = append(id, text); r.Values[column].IsNull() {
				id = append(id, "")
			}
			name += " " + clip(text, maxTextBytes)
		}
		for _, column := range t.Numbers {
			columnName, value, state := t.Columns[column].Name, r.Values[column], unknown
			if !value.IsNull() && !math.IsNaN(value.Float()) && !math.IsInf(value.Float(), 0) {
				state = value.String()
			}
			unit := d.unitOf(t.View, columnName)
			yield(d.entity("sensor", identify(append(id, strings.ToLower(columnName))...), name+" "+columnName, state, attributes,
				"unit_of_measurement", unit.Symbol, "device_class", unit.Class, "state_class", stateClass(unit.Class, len(t.Times) > 0)))
		}
	}
}
