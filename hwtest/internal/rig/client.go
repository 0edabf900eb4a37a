//go:build linux

package rig

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
)

// publishWindow is how many messages a client leaves unacknowledged.
const publishWindow = 500

// Message is what a device publishes. At is its arrival time in a capture.
type Message struct {
	Topic   string
	Payload []byte
	At      time.Time
}

// Client is a device or a subscriber. It uses QoS 1, and never reconnects or resends.
type Client struct {
	t    T
	paho paho.Client
}

// Dial connects to a broker.
func Dial(t T, url string, adjust ...func(*paho.ClientOptions)) *Client {
	t.Helper()
	c, err := TryDial(t, url, adjust...)
	Must(t, err)
	return c
}

// TryDial is Dial for a client that may be refused.
func TryDial(t T, url string, adjust ...func(*paho.ClientOptions)) (*Client, error) {
	options := paho.NewClientOptions().AddBroker(url).SetClientID(rand.Text()[:20]).
		SetProtocolVersion(4).SetAutoReconnect(false).SetKeepAlive(0)
	for _, f := range adjust {
		f(options)
	}
	c := &Client{t: t, paho: paho.NewClient(options)}
	if err := outcome(c.paho.Connect()); err != nil {
		return nil, err
	}
	t.Cleanup(func() { c.paho.Disconnect(100) })
	return c, nil
}

func outcome(token paho.Token) error {
	if !token.WaitTimeout(patience) {
		return errors.New("the broker does not answer")
	}
	return token.Error()
}

// Publish sends one message, and waits for its acknowledgement.
func (c *Client) Publish(topic, payload string) {
	c.t.Helper()
	Must(c.t, outcome(c.paho.Publish(topic, 1, false, payload)))
}

// Retain is Publish for a retained message.
func (c *Client) Retain(topic, payload string) {
	c.t.Helper()
	Must(c.t, outcome(c.paho.Publish(topic, 1, true, payload)))
}

// Send publishes messages in order, and waits until all are acknowledged. It may run on any goroutine.
func (c *Client) Send(messages iter.Seq[Message]) error {
	var waiting []paho.Token
	for m := range messages {
		if waiting = append(waiting, c.paho.Publish(m.Topic, 1, false, m.Payload)); len(waiting) >= publishWindow {
			if err := outcome(waiting[0]); err != nil {
				return err
			}
			waiting = waiting[1:]
		}
	}
	for _, token := range waiting {
		if err := outcome(token); err != nil {
			return err
		}
	}
	return nil
}

// Offer publishes without waiting, and returns a way to ask whether it has been acknowledged.
func (c *Client) Offer(topic, payload string) (acknowledged func() bool) {
	token := c.paho.Publish(topic, 1, false, payload)
	return func() bool {
		select {
		case <-token.Done():
			return token.Error() == nil
		default:
			return false
		}
	}
}

// Alert is one change of an alert's state.
type Alert struct {
	ID, Alert, State string
	Key              map[string]any
}

// Alerts holds changes of state in order of arrival. A resend, which keeps its id, counts once.
type Alerts struct {
	mu   sync.Mutex
	seen map[string]bool
	list []Alert
}

// WatchAlerts subscribes to alerts/#.
func (c *Client) WatchAlerts() *Alerts {
	c.t.Helper()
	alerts := &Alerts{}
	Must(c.t, outcome(c.paho.Subscribe("alerts/#", 1, func(_ paho.Client, m paho.Message) { alerts.add(m.Payload()) })))
	return alerts
}

func (a *Alerts) add(payload []byte) {
	var alert Alert
	if json.Unmarshal(payload, &alert) != nil {
		return // Whoever counts will miss it.
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.seen == nil {
		a.seen = map[string]bool{}
	}
	if !a.seen[alert.ID] {
		a.seen[alert.ID], a.list = true, append(a.list, alert)
	}
}

// Of returns the changes of one alert to a state, "firing" or "resolved".
func (a *Alerts) Of(name, state string) []Alert {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.list), func(x Alert) bool { return x.Alert != name || x.State != state })
}

// Count is the length of Of.
func (a *Alerts) Count(name, state string) int { return len(a.Of(name, state)) }
