package config

import (
	"cmp"
	"maps"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/order"
)

const (
	// LocalOutput is the output that stands for mqtt.broker.
	LocalOutput = "local"
	// DefaultBacklog is the default of outputs.NAME.max_backlog, in bytes.
	DefaultBacklog = 32 << 20
)

// Output is a second broker or a webhook.
type Output struct {
	Name, URL                           string
	OnDemand, PublishState              bool
	ClientID, Username, Password, Token string
	CAFile, CertFile, KeyFile           string
	KeepAlive, Linger                   time.Duration
	Inflight                            int
	MaxBacklog                          int64

	connect, passwordFile, tokenFile string
}

// IsWebhook reports whether the output speaks HTTP, not MQTT.
func (o *Output) IsWebhook() bool { return strings.HasPrefix(o.URL, "http") }

// OutputKey gives one spelling to the names that mean the same output. A variable's name can hold no hyphen.
func OutputKey(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "_")) }

var outputName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

func outputKeys(o *Output) []key {
	return []key{
		{name: anyOutput + "url", set: address(&o.URL, slices.Concat(remoteSchemes, []string{"http", "https"}))},
		{name: anyOutput + "connect", initial: "always", set: connectMode(&o.connect)},
		{name: anyOutput + "client_id", set: text(&o.ClientID)},
		{name: anyOutput + "username", set: text(&o.Username)},
		{name: anyOutput + "password", set: text(&o.Password)},
		{name: anyOutput + "password_file", set: path(&o.passwordFile)},
		{name: anyOutput + "token", set: text(&o.Token)},
		{name: anyOutput + "token_file", set: path(&o.tokenFile)},
		{name: anyOutput + "ca_file", set: path(&o.CAFile)},
		{name: anyOutput + "cert_file", set: path(&o.CertFile)},
		{name: anyOutput + "key_file", set: path(&o.KeyFile)},
		{name: anyOutput + "publish_state", initial: "true", set: boolean(&o.PublishState)},
		{name: anyOutput + "keepalive", initial: "60s", set: keepAlive(&o.KeepAlive)},
		{name: anyOutput + "inflight", initial: "20", set: count(&o.Inflight, math.MaxUint16)},
		{name: anyOutput + "linger", initial: "2s", set: duration(&o.Linger, 100*time.Millisecond)},
		{name: anyOutput + "max_backlog", initial: "32MiB", set: size(&o.MaxBacklog, 1<<10, math.MaxInt64/8)},
	}
}

func connectMode(to *string) setter {
	return func(s setting) *Error {
		s.value = strings.NewReplacer("-", "_", " ", "_").Replace(s.word())
		return choice(to, "always", "on_demand")(s)
	}
}

// resolveOutputs gathers the settings in force by output.
func (l *loader) resolveOutputs() *Error {
	byOutput := map[string][]setting{}
	for _, name := range slices.Sorted(maps.Keys(l.latest)) {
		if parts := strings.Split(name, "."); parts[0] == "outputs" {
			byOutput[OutputKey(parts[1])] = append(byOutput[OutputKey(parts[1])], l.latest[name])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byOutput)) {
		o, err := l.resolveOutput(byOutput[key])
		if err != nil {
			return err
		}
		l.config.Outputs = append(l.config.Outputs, o)
	}
	return nil
}

func (l *loader) resolveOutput(settings []setting) (Output, *Error) {
	order.Stable(settings, func(a, b setting) int { return a.layer - b.layer })
	o := Output{Name: strings.Split(settings[0].name, ".")[1]}
	given := map[string]setting{}
	for _, s := range settings {
		given[strings.Split(s.name, ".")[2]] = s
	}
	for _, k := range outputKeys(&o) {
		s, set := given[strings.TrimPrefix(k.name, anyOutput)]
		if !set && k.initial == "" {
			continue
		} else if !set {
			s.value = k.initial
		}
		if err := k.set(s); err != nil {
			return o, err
		}
	}
	o.OnDemand = o.connect == "on_demand"
	return o, cmp.Or(
		o.check(settings[0], given),
		l.expand(given["url"], &o.URL, url.PathEscape),
		l.expand(given["client_id"], &o.ClientID, func(s string) string { return s }),
		l.readLogin(&o.Password, given["password"], o.passwordFile, given["password_file"]),
		l.readLogin(&o.Token, given["token"], o.tokenFile, given["token_file"]),
	)
}

func (o *Output) check(first setting, given map[string]setting) *Error {
	prefix := "outputs." + o.Name + "."
	switch {
	case !outputName.MatchString(o.Name):
		return first.fault("use up to 64 letters, digits, _ and -", "%.70q cannot name an output", o.Name)
	case OutputKey(o.Name) == LocalOutput:
		return first.fault("choose another name", "the output local is mqtt.broker")
	case o.URL == "":
		return first.fault("set "+prefix+"url", "the output has no URL")
	case o.CertFile != "" && o.KeyFile == "":
		return given["cert_file"].fault("set "+prefix+"key_file too", "the certificate has no key")
	case o.CertFile == "" && o.KeyFile != "":
		return given["key_file"].fault("set "+prefix+"cert_file too", "the key has no certificate")
	case !o.IsWebhook() && o.Token+o.tokenFile != "":
		s := given["token"]
		if o.Token == "" {
			s = given["token_file"]
		}
		return s.fault("set "+prefix+"username and password", "only a webhook takes a token")
	}
	return nil
}
