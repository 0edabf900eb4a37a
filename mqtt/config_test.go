package mqtt

import (
	"strings"
	"testing"
	"time"
)

func TestCheck(t *testing.T) {
	cert, key := certificate(t, t.TempDir(), "a")
	for _, good := range []Config{
		{}, {URL: "embedded://localhost"}, {URL: "embedded://[::1]:0"}, {URL: "embedded://:1883", AllowAnonymous: true},
		{URL: "embedded://0.0.0.0", PasswordFile: "testdata/users"}, {URL: "mqtt://u:p@h"}, {URL: "wss://h/mqtt", CAFile: cert},
	} {
		must(t, good.Check())
	}
	for want, bad := range map[string]Config{
		"mqtt.broker: not a broker's address":  {URL: "tcp://u:hunter2@h:port"},
		"write it like tcp://host:1883":        {URL: "h:1883"},
		`unknown scheme "http"`:                {URL: "http://h"},
		"host is missing":                      {URL: "tcp://:1883"},
		"port must be":                         {URL: "tcp://h:70000"},
		"not a path":                           {URL: "tcp://h/topic"},
		"mqtt.allow_anonymous":                 {URL: "embedded://0.0.0.0:1883"},
		"set mqtt.users_file":                  {URL: "embedded://:1883"},
		"mqtt.users_file: open":                {PasswordFile: "testdata/none"},
		"mqtt.users_file: " + cert + ":1: exp": {PasswordFile: cert},
		"mqtt.ca_file: open":                   {URL: "ssl://h", CAFile: "testdata/none"},
		"holds no PEM certificate":             {URL: "ssl://h", CAFile: key},
		"set both or neither":                  {CertFile: cert},
		"mqtt.key_file: tls:":                  {CertFile: cert, KeyFile: cert},
		"needs its own mqtt.cert_file":         {CAFile: cert},
		"is not encrypted":                     {URL: "tcp://h", CAFile: cert},
		"needs mqtt.username":                  {URL: "tcp://h", Password: "hunter2"},
		"mqtt.client_id":                       {URL: "tcp://h", ClientID: "a\x00"},
		"mqtt.keepalive":                       {KeepAlive: time.Millisecond},
		"mqtt.inflight":                        {Inflight: -1},
		"mqtt.max_message_size":                {MaxMessageBytes: 1 << 30},
		`"a/#/b": # must be the last`:          {Filters: []string{"a/#/b"}},
	} {
		err := bad.Check()
		if fails(t, err, want); strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	}
}

func TestOpenRefusesANewerMemoAndSurvivesADamagedOne(t *testing.T) {
	c := newMock(t).config
	c.Memo = []byte{9}
	_, err := Open(c)
	fails(t, err, "version 9")
	c.Memo = []byte{1, 7}
	start(t, c)
}
