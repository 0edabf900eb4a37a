package victron

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

const (
	system = "/system/0/"
	// askAllAfter is how long single reads get before the device is asked to resend everything.
	askAllAfter = 2 * time.Second
	// lingerFor is the wait, after the first value, for those that a system may not have.
	lingerFor = 500 * time.Millisecond

	socPath, voltsPath, wattsPath, panelPath = "Dc/Battery/Soc", "Dc/Battery/Voltage", "Dc/Battery/Power", "Dc/Pv/Power"
)

var paths = []string{socPath, voltsPath, wattsPath, panelPath}

// Venus is a GX device's broker. It is connected only during a reading, as it sends changes every second.
type Venus struct {
	broker mqtt.Config
	host   string
	// portal is "+" to take whichever the broker announces.
	portal string
}

// ParseVenus reads [SCHEME://][USER:PASSWORD@]HOST[:PORT][/PORTAL].
func ParseVenus(given, caFile string) (Venus, error) {
	if !strings.Contains(given, "://") {
		given = "tcp://" + given
	}
	address, err := url.Parse(given)
	if err != nil || address.Hostname() == "" || address.Scheme == "embedded" {
		return Venus{}, errors.New("the device's address is missing or malformed")
	}
	portal := strings.ToLower(strings.Trim(address.Path, "/"))
	if strings.ContainsAny(portal, "/+#") || address.Fragment != "" {
		return Venus{}, errors.New("a portal id has only letters and digits")
	}
	address.Path = ""
	v := Venus{host: address.Host, portal: cmp.Or(portal, "+")}
	v.broker = mqtt.Config{URL: address.String(), CAFile: caFile, Visitor: true, ClientID: "crocopower" + rand.Text()[:12], MaxMessageBytes: 4 << 10}
	for _, path := range append([]string{"Serial"}, paths...) {
		v.broker.Filters = append(v.broker.Filters, "N/"+v.portal+system+path)
	}
	if err := v.broker.Check(); err != nil {
		return v, errors.New(strings.NewReplacer("mqtt.broker", "the address", "mqtt.ca_file", "power.ca_file").Replace(err.Error()))
	}
	return v, nil
}

func (v Venus) Read(ctx context.Context) (r powerpolicy.Reading, err error) {
	link, err := mqtt.Open(v.broker)
	if err == nil {
		defer link.Close()
		visit := venusVisit{link: link, portal: v.portal, values: map[string]*float64{}}
		err = visit.collect(ctx)
		r = powerpolicy.Reading{Volts: visit.values[voltsPath], BatteryWatts: visit.values[wattsPath], PanelWatts: visit.values[panelPath]}
		if soc := visit.values[socPath]; soc != nil && *soc >= 0 {
			r.Percent = new(min(*soc, 100))
		}
	}
	if err != nil {
		return r, fmt.Errorf("the Venus device at %s: %w", v.host, err)
	}
	return r, nil
}

type venusVisit struct {
	link   *mqtt.Link
	portal string
	sent   uint64
	// values holds nil for one that the device says it does not know.
	values map[string]*float64
}

func (v *venusVisit) collect(ctx context.Context) error {
	var askAll, enough <-chan time.Time
	var askedAll bool
	for len(v.values) < len(paths) {
		select {
		case <-v.link.Ready():
		case <-askAll:
			v.request("/keepalive", "")
			askedAll = true
		case <-enough:
			return nil
		case <-ctx.Done():
			if v.portal == "+" {
				return errors.New("it has not announced its portal id; write venus:HOST/PORTAL")
			}
			return fmt.Errorf("no battery values came for the portal %.40q", v.portal)
		}
		in := v.link.Take()
		if in.Err != nil {
			return in.Err
		}
		for i := range in.Messages {
			v.hear(&in.Messages[i])
		}
		v.link.Ack()
		if in.Subscribed && v.portal != "+" && askAll == nil {
			v.request("/keepalive", `{"keepalive-options":["suppress-republish"]}`)
			for _, path := range paths {
				v.request(system+path, "")
			}
			askAll = time.After(askAllAfter)
		}
		if _, heard := v.values[socPath]; heard && enough == nil {
			enough = time.After(lingerFor)
		} else if askedAll && len(v.values) > 0 && enough == nil {
			// A system with no battery monitor has only a voltage.
			enough = time.After(askAllAfter)
		}
	}
	return nil
}

// request is the only publication. R/ reads; W/ would change a setting.
func (v *venusVisit) request(path, payload string) {
	v.sent++
	v.link.Publish(v.sent, "R/"+v.portal+path, []byte(payload), false)
}

// hear ignores retained values, which older firmware leaves behind and whose age is not known.
func (v *venusVisit) hear(m *mqtt.Message) {
	portal, path, _ := strings.Cut(strings.TrimPrefix(m.Topic, "N/"), system)
	if v.portal == "+" {
		v.portal = portal
	}
	if portal != v.portal || m.Retained || path == "Serial" {
		return
	}
	var message struct{ Value *float64 }
	if json.Unmarshal(m.Payload, &message) != nil {
		message.Value = nil
	}
	v.values[path] = message.Value
}
