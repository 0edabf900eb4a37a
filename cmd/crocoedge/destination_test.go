package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckReadsTheDestinationsSettings(t *testing.T) {
	for _, name := range []string{"HOME", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"} {
		t.Setenv(name, "")
	}
	file := filepath.Join(t.TempDir(), "c.toml")
	for _, c := range []struct {
		settings, flag, want string
		status               int
	}{
		{"", "gateway=g", "S3 needs credentials", 0},
		{"region = 'eu west'", "gateway=g", "c.toml:3:10: upstream.region", 2},
		{"access_key = 'a'\nsecret_key_file = 'absent'", "gateway=g", "c.toml:4:19: upstream.secret_key_file", 2},
		{"access_key = 'a'\nsecret_key_file = 'absent'", "upstream.secret_key=s", "", 0},
		{"token = 'a'\ntoken_file = 'b'", "gateway=g", "keep one of the two", 2},
	} {
		if err := os.WriteFile(file, []byte("[upstream]\nurl = 's3://lake'\n"+c.settings), 0o600); err != nil {
			t.Fatal(err)
		}
		_, stderr := run(t, c.status, "", "check", "--config", file, "--set", c.flag)
		contains(t, stderr, c.want)
	}
}

func TestNoSecretOfTheURLIsShown(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	data := t.TempDir()
	run(t, 0, "", "replay", "--config", greenhouse, "--input", greenhouseCapture, "--data", data, "--set", "upstream.url=none")
	for _, user := range []string{"u:hush@", "hush@", ""} {
		url := "upstream.url=" + strings.Replace(server.URL, "://", "://"+user, 1) + "/in?sig=hush"
		_, failure := run(t, 1, "", "sync", "--data", data, "--set", url)
		status, _ := run(t, 0, "", "status", "--data", data, "--set", url, "--format", "json")
		if contains(t, failure, "404"); strings.Contains(failure+status, "hush") {
			t.Errorf("%s\n%s", failure, status)
		}
	}
}
