package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFileSettingsPreferCredentials(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		defaultFile:                    "data = 'secret'\nmqtt.username = 'u'\nmqtt.password_file = 'secret'\nmqtt.ca_file = 'ca.pem'\n",
		"other.toml":                   "data = 'etc/crocoedge/secret'\nmqtt = {username = 'u', password_file = 'etc/crocoedge/secret', ca_file = 'etc/crocoedge/ca.pem'}",
		"etc/crocoedge/secret":         "beside",
		"given/secret":                 "given",
		serviceCredentials + "/secret": "service",
	} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		sources Sources
		want    string
	}{
		{Sources{Environ: []string{"CREDENTIALS_DIRECTORY=" + root + "/given"}}, "given"},
		{Sources{Environ: []string{"CREDENTIALS_DIRECTORY=" + root + "/none"}}, "beside"},
		{Sources{}, "service"},
		{Sources{File: root + "/other.toml"}, "beside"},
	} {
		got, err := load(c.sources, root)
		if err != nil {
			t.Fatal(err)
		}
		if got.MQTT.Password != c.want || got.MQTT.CAFile != root+"/etc/crocoedge/ca.pem" || got.Data != root+"/etc/crocoedge/secret" {
			t.Errorf("%+v: password %q, authority %s, data %s; want %q and the others beside the file", c.sources, got.MQTT.Password, got.MQTT.CAFile, got.Data, c.want)
		}
	}
}
