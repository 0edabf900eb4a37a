package remote

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

// subscribe runs on every connection, even to a resumed session: brokers have been known to keep
// a session and lose its subscriptions.
func (c *connection) subscribe() {
	c.retryAt = time.Time{}
	if len(c.filters) == 0 {
		c.subscribed()
		return
	}
	c.ask(c.filters)
}

func (c *connection) ask(filters []string) {
	p := packets.NewControlPacket(packets.Subscribe).(*packets.SubscribePacket)
	p.MessageID, p.Topics, p.Qoss = subscribeID, filters, bytes.Repeat([]byte{1}, len(filters))
	c.asked = append(c.asked, filters)
	c.queue(p)
}

// unsubscribe drops the filters of earlier runs. It follows subscribe, so that a topic which
// moves from an old filter to a new one is never without either.
func (c *connection) unsubscribe(present bool) {
	old := slices.DeleteFunc(slices.Clone(c.ledger.Filters()), func(f string) bool { return slices.Contains(c.filters, f) })
	if !present || len(old) == 0 {
		c.ledger.SetFilters(c.filters)
		return
	}
	p := packets.NewControlPacket(packets.Unsubscribe).(*packets.UnsubscribePacket)
	p.MessageID, p.Topics = unsubscribeID, old
	c.queue(p)
}

func (c *connection) queue(p packets.ControlPacket) {
	b := bytes.NewBuffer(c.out)
	if err := p.Write(b); err != nil {
		c.inbox.SetState(false, fmt.Errorf("cannot encode the topic filters: %w", err))
		return
	}
	c.out = b.Bytes()
}

// checkGrants reads a SUBACK. A refusal leaves the connection up, for the other filters and for
// our publications, and is tried again later.
func (c *connection) checkGrants(codes []byte) error {
	var asked []string
	if len(c.asked) > 0 {
		asked, c.asked = c.asked[0], c.asked[1:]
	}
	defer c.tellAnswered()
	if len(codes) != len(asked) {
		return fmt.Errorf("%w: %d results for %d subscriptions", wire.ErrMalformed, len(codes), len(asked))
	}
	var refused []string
	for i, code := range codes {
		if code > 2 {
			refused = append(refused, asked[i])
		} else if code == 0 {
			c.log.Warn("the MQTT broker granted only QoS 0, so messages can be lost", "filter", asked[i])
		}
	}
	if refused == nil {
		c.subscribed()
		return nil
	}
	err := fmt.Errorf("broker %s refused the subscription to %q: check its access rules", c.Addr(), refused)
	c.inbox.SetState(false, err)
	c.log.Warn("the MQTT broker refused a subscription", "error", err)
	// Each try replays the other filters' retained messages, so tries soon become rare.
	c.retryAt = time.Now().Add(20 * backoff(c.refusals, rand.Float64()))
	c.refusals++
	c.wakeWriter()
	return nil
}

func (c *connection) subscribed() {
	c.inbox.SetState(true, nil)
	if c.announce {
		c.announce = false
		c.opts.Log.Info("connected to the MQTT broker", "broker", c.Addr(), "filters", len(c.filters))
	}
}
