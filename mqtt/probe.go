package mqtt

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/crocoedge/crocoedge/mqtt/internal/embedded"
	"github.com/crocoedge/crocoedge/mqtt/internal/remote"
)

// Grants lists the filters that a broker would not serve at QoS 1.
type Grants struct{ Refused, AtMostOnce []string }

// Probe tries what Open would do, and undoes it. It takes nothing from an agent: it has a client id
// of its own, no will, and joins no shared subscription. Errors name the settings under section.
func Probe(ctx context.Context, section string, c Config) (g Grants, err error) {
	defer func() {
		if err != nil && section != "mqtt" {
			err = errors.New(renamer(section)(err.Error()))
		}
	}()
	c.ClientID, c.StateTopic, c.Log = "crocodoctor"+rand.Text()[:12], "", nil
	s, err := c.resolve()
	if err != nil {
		return g, err
	}
	if s.url.Scheme == schemeEmbedded {
		return g, embedded.TryListen(s.url.Host)
	}
	s.Filters = nil
	for _, filter := range c.Filters {
		if parts := strings.SplitN(filter, "/", 3); len(parts) == 3 && parts[0] == "$share" {
			filter = parts[2]
		}
		s.Filters = append(s.Filters, filter)
	}
	o := s.remoteOptions()
	o.Clean = true
	codes, err := remote.Probe(ctx, o)
	for i, code := range codes {
		if code > 2 {
			g.Refused = append(g.Refused, o.Filters[i])
		} else if code == 0 {
			g.AtMostOnce = append(g.AtMostOnce, o.Filters[i])
		}
	}
	return g, err
}
