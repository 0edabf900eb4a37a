package mqtt

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/mqtt/internal/embedded"
	"github.com/crocoedge/crocoedge/mqtt/internal/passwd"
	"github.com/crocoedge/crocoedge/mqtt/internal/remote"
	"github.com/crocoedge/crocoedge/mqtt/internal/topic"
	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

// Config describes a link. Errors name its fields by their settings.
type Config struct {
	URL                       string        // mqtt.broker; "" is embedded://127.0.0.1:1883
	ClientID                  string        // names the persistent session; Open needs it for a broker elsewhere
	Visitor                   bool          // a clean session, as a client even of an embedded:// broker
	Username, Password        string        // for a broker elsewhere; they override any in URL
	CAFile, CertFile, KeyFile string        // PEM
	KeepAlive                 time.Duration // 0 is a minute
	Gather                    time.Duration // how long a read may be put off under load; 0 is never
	Inflight                  int           // the broker's window; 0 is 20
	MaxMessageBytes           int           // mqtt.max_message_size, of a payload; 0 is 1 MiB
	PasswordFile              string        // mqtt.users_file, for the embedded broker
	AllowAnonymous            bool          // the embedded broker admits clients with no user name
	Filters                   []string      // they may overlap
	Memo                      []byte        // the last Link.Memo that was committed
	StateTopic                string        // if set, it retains online or offline
	Log                       *slog.Logger  // nil is silent
}

const schemeEmbedded = "embedded"

var schemes = map[string]struct {
	port   string
	secure bool
}{
	schemeEmbedded: {"1883", false},
	"tcp":          {"1883", false}, "mqtt": {"1883", false},
	"ssl": {"8883", true}, "mqtts": {"8883", true},
	"ws": {"80", false}, "wss": {"443", true},
}

// settings is a Config with its defaults filled in and its files read.
type settings struct {
	Config
	url   *url.URL
	tls   *tls.Config
	users passwd.Users
}

// Check finds what is wrong with c without using the network.
func (c Config) Check() error {
	_, err := c.resolve()
	return err
}

func (c Config) resolve() (s settings, err error) {
	c.KeepAlive = cmp.Or(c.KeepAlive, time.Minute)
	c.Inflight = cmp.Or(c.Inflight, 20)
	c.MaxMessageBytes = cmp.Or(c.MaxMessageBytes, 1<<20)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	s.Config = c
	if s.url, err = parseBroker(cmp.Or(c.URL, "embedded://127.0.0.1")); err != nil {
		return s, fmt.Errorf("mqtt.broker: %w", err)
	}
	if err := c.checkLimits(); err != nil {
		return s, err
	}
	if s.url.Scheme == schemeEmbedded && c.Visitor {
		s.visitEmbedded()
	}
	if s.url.Scheme == schemeEmbedded {
		err = s.resolveEmbedded()
	} else {
		err = s.resolveRemote()
	}
	return s, err
}

// parseBroker never quotes the address in an error, because it may hold a password.
func parseBroker(address string) (*url.URL, error) {
	const example = "write it like tcp://host:1883; the schemes are embedded, tcp, mqtt, ssl, mqtts, ws and wss"
	u, err := url.Parse(address)
	if err != nil || !strings.Contains(address, "://") {
		return nil, errors.New("not a broker's address: " + example)
	}
	scheme, known := schemes[u.Scheme]
	if !known {
		return nil, fmt.Errorf("unknown scheme %q: %s", u.Scheme, example)
	}
	if u.Hostname() == "" && (u.Scheme != schemeEmbedded || u.Port() == "") {
		return nil, errors.New("the host is missing: " + example)
	}
	port := cmp.Or(u.Port(), scheme.port)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 && u.Scheme != schemeEmbedded {
		return nil, errors.New("the port must be from 1 to 65535")
	}
	if !strings.HasPrefix(u.Scheme, "ws") && (len(u.Path) > 1 || u.RawQuery != "") {
		return nil, fmt.Errorf("%s:// takes only a host and a port, not a path", u.Scheme)
	}
	u.Host = net.JoinHostPort(u.Hostname(), port)
	return u, nil
}

func (c Config) checkLimits() error {
	switch {
	case c.KeepAlive < time.Second || c.KeepAlive > math.MaxUint16*time.Second:
		return fmt.Errorf("mqtt.keepalive: %v is not from 1s to 65535s", c.KeepAlive)
	case c.Gather > time.Second/4:
		return fmt.Errorf("mqtt.gather: %v would hold up alerts; the most is 250ms", c.Gather)
	case c.Inflight < 1 || c.Inflight > math.MaxUint16:
		return fmt.Errorf("mqtt.inflight: %d is not from 1 to 65535", c.Inflight)
	case c.MaxMessageBytes < 1 || c.MaxMessageBytes > wire.MaxBodyBytes+1:
		return fmt.Errorf("mqtt.max_message_size: %d bytes is not from 1 byte to 256 MiB", c.MaxMessageBytes)
	}
	for _, f := range c.Filters {
		if err := topic.CheckFilter(f); err != nil {
			return err
		}
	}
	return nil
}

func (s *settings) resolveEmbedded() (err error) {
	if s.tls, err = s.serverTLS(); err != nil {
		return err
	}
	if s.PasswordFile != "" {
		if s.users, err = passwd.Load(s.PasswordFile); err != nil {
			return fmt.Errorf("mqtt.users_file: %w", err)
		}
		return nil
	}
	host := s.url.Hostname()
	if s.AllowAnonymous || strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback() {
		return nil
	}
	return fmt.Errorf("mqtt.broker: anyone who can reach %s could publish and subscribe: "+
		"set mqtt.users_file to a file made by mosquitto_passwd, or mqtt.allow_anonymous = true", s.url.Host)
}

// visitEmbedded turns the embedded broker's settings into a client's, which trusts the broker's own certificate.
func (s *settings) visitEmbedded() {
	if host := s.url.Hostname(); host == "" || net.ParseIP(host).IsUnspecified() {
		s.url.Host = net.JoinHostPort("127.0.0.1", s.url.Port())
	}
	if s.url.Scheme = "tcp"; s.CertFile != "" {
		s.url.Scheme, s.CAFile, s.CertFile, s.KeyFile = "ssl", s.CertFile, "", ""
	}
}

func (s *settings) resolveRemote() (err error) {
	inURL, _ := s.url.User.Password()
	s.Username, s.Password = cmp.Or(s.Username, s.url.User.Username()), cmp.Or(s.Password, inURL)
	s.url.User = nil
	if err := topic.CheckText(s.ClientID); err != nil {
		return fmt.Errorf("mqtt.client_id: %w", err)
	}
	if err := topic.CheckText(s.Username); err != nil {
		return fmt.Errorf("mqtt.username: %w", err)
	}
	switch {
	case len(s.Password) > math.MaxUint16:
		return errors.New("mqtt.password: it is longer than 65535 bytes")
	case s.Password != "" && s.Username == "":
		return errors.New("mqtt.password: it needs mqtt.username too")
	case schemes[s.url.Scheme].secure:
		s.tls, err = s.clientTLS(s.url.Hostname())
	case s.CAFile != "" || s.CertFile != "" || s.KeyFile != "":
		err = fmt.Errorf("mqtt.broker: %s:// is not encrypted, yet mqtt.ca_file, mqtt.cert_file or mqtt.key_file is set: use ssl:// or wss://", s.url.Scheme)
	}
	return err
}

func (s settings) embeddedOptions() embedded.Options {
	return embedded.Options{
		Address: s.url.Host, TLS: s.tls, Users: s.users, AllowAnonymous: s.AllowAnonymous,
		Filters: slices.Clone(s.Filters), Inflight: s.Inflight, MaxMessageBytes: s.MaxMessageBytes, Log: s.Log, StateTopic: s.StateTopic,
	}
}

func (s settings) remoteOptions() remote.Options {
	return remote.Options{
		URL: s.url, TLS: s.tls, ClientID: s.ClientID, Username: s.Username, Password: s.Password,
		KeepAlive: s.KeepAlive, Gather: s.Gather, Filters: topic.Cover(s.Filters), Inflight: s.Inflight,
		MaxMessageBytes: s.MaxMessageBytes, Memo: s.Memo, Log: s.Log, Clean: s.Visitor, StateTopic: s.StateTopic,
	}
}
