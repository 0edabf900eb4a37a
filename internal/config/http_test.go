package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestHTTPStaysOnLoopbackWithoutAToken(t *testing.T) {
	for settings, want := range map[string]string{
		"listen=8080":                    "{127.0.0.1:8080 ",
		"listen=OFF":                     "{ ",
		"listen=http://Localhost:80/":    "{localhost:80 ",
		"listen=[::1]:80":                "{[::1]:80 ",
		"listen=:8080":                   "needs a token",
		"listen=0.0.0.0:8080 token=":     "needs a token",
		"listen=gw.test:8080":            "needs a token",
		"listen=:8080 token=x":           "unencrypted",
		"token=x token_file=y":           "is set as well",
		"cert_file=x":                    "has no key",
		"hosts=GW.test,*.fleet.test":     "[gw.test *.fleet.test]",
		"hosts=https://gw.test:8443/one": "not a host name",
	} {
		c, err := Load(Sources{File: "/dev/null", Set: strings.Fields("http." + strings.ReplaceAll(settings, " ", " http."))})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(c.HTTP, c.Warnings)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %q", settings, got, want)
		}
	}
}
