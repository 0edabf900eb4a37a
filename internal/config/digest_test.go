package config

import (
	"bytes"
	"testing"
)

func TestDigestFollowsSettingsButNotSecretsOrNames(t *testing.T) {
	digest := func(set string) []byte {
		c, err := Load(Sources{File: "/dev/null", Set: []string{"gateway=gw", "mqtt.broker=tcp://broker:1883", "mqtt.username=u", "mqtt.password=p", set}})
		if err != nil {
			t.Fatal(err)
		}
		return c.Digest
	}
	for _, c := range []struct {
		key, one, other string
		same            bool
	}{
		{"gateway", "a", "b", true},
		{"mqtt.password", "a", "b", true},
		{"mqtt.username", "a", "b", true},
		{"upstream.url", "https://host/a", "https://host/b", true},
		{"upstream.url", "https://host/a", "https://other/a", false},
		{"upstream.interval", "1h", "2h", false},
	} {
		if same := bytes.Equal(digest(c.key+"="+c.one), digest(c.key+"="+c.other)); same != c.same {
			t.Errorf("%+v: same is %v", c, same)
		}
	}
}
