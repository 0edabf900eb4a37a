package config

import (
	"fmt"
	"path/filepath"
)

// Explain gives a fault that another package found in a key's value the place where the key was set.
func (c *Config) Explain(key string, cause error) error {
	if place, known := c.origins[key]; known {
		return fmt.Errorf("%s: %w", place, cause)
	}
	return cause
}

// FromDefaultFile reports whether a key has its value from /etc/crocoedge/crocoedge.toml.
func (c *Config) FromDefaultFile(key string) bool {
	return c.origins[key].Source == filepath.Join("/", defaultFile)
}

func (l *loader) origins() map[string]Place {
	places := map[string]Place{}
	for key, s := range l.latest {
		if s.layer > 0 {
			places[key] = s.at
		}
	}
	return places
}
