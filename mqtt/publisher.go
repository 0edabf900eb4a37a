package mqtt

import (
	"crypto/tls"
	"errors"
	"regexp"

	"github.com/crocoedge/crocoedge/mqtt/internal/remote"
	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

// What a Publisher may leave at Config.StateTopic when it hangs up.
const (
	Offline = remote.Offline
	Standby = remote.Standby
)

// Publisher is a clean session with a broker elsewhere that only publishes, and connects when told to.
type Publisher = remote.Publisher

// Publication is a message for a Publisher. Its fields are Topic, Payload and Retain.
type Publication = remote.Publication

// NewPublisher checks c and reaches nothing. Errors name the settings under section, in place of mqtt.
func NewPublisher(section string, c Config) (*Publisher, error) {
	rename := renamer(section)
	s, err := c.resolve()
	if err != nil {
		return nil, errors.New(rename(err.Error()))
	}
	if s.tls != nil {
		// A link that connects often must not pay for certificates or a post-quantum key share each time.
		s.tls.ClientSessionCache = tls.NewLRUClientSessionCache(1)
		s.tls.CurvePreferences = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
	}
	opts := s.remoteOptions()
	opts.Rename = rename
	return remote.NewPublisher(opts), nil
}

// CheckPublication says why MQTT cannot carry a message, or returns nil.
func CheckPublication(topic string, payload []byte) error { return wire.CheckPublish(topic, payload) }

// renamer returns what names the settings in a text under section, in place of mqtt.
func renamer(section string) func(string) string {
	// A host's name, such as mqtt.broker.example, is no setting.
	setting := regexp.MustCompile(`(^| )mqtt\.(broker|client_id|username|password|ca_file|cert_file|key_file|keepalive|inflight)($|[ ,:)])`)
	return func(text string) string {
		return setting.ReplaceAllStringFunc(text, func(match string) string {
			parts := setting.FindStringSubmatch(match)
			if parts[2] == "broker" {
				parts[2] = "url"
			}
			return parts[1] + section + "." + parts[2] + parts[3]
		})
	}
}
