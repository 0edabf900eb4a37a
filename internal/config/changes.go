package config

import (
	"fmt"
	"slices"
)

// ChangedSince lists the keys that have other values than in an earlier configuration.
func (c *Config) ChangedSince(old *Config) (keys []string) {
	for key, value := range c.values {
		if was, set := old.values[key]; !set || was != value {
			keys = append(keys, key)
		}
	}
	for key := range old.values {
		if _, set := c.values[key]; !set {
			keys = append(keys, key)
		}
	}
	if c.MQTT.Password != old.MQTT.Password && !slices.Contains(keys, "mqtt.password") {
		keys = append(keys, "mqtt.password_file")
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (l *loader) values() map[string]string {
	values := map[string]string{}
	for key, s := range l.latest {
		values[key] = fmt.Sprint(s.value)
	}
	return values
}
