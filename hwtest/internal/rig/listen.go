//go:build linux

package rig

import (
	"slices"
	"sync"

	paho "github.com/eclipse/paho.mqtt.golang"
)

// Hear subscribes to a filter. hear is called in order, on another goroutine.
func (c *Client) Hear(filter string, hear func(topic string, payload []byte)) {
	c.t.Helper()
	Must(c.t, outcome(c.paho.Subscribe(filter, 1, func(_ paho.Client, m paho.Message) { hear(m.Topic(), m.Payload()) })))
}

// Listen subscribes to a filter, and returns a way to ask for the payloads so far.
func (c *Client) Listen(filter string) func() []string {
	c.t.Helper()
	var mu sync.Mutex
	var payloads []string
	c.Hear(filter, func(_ string, payload []byte) {
		mu.Lock()
		defer mu.Unlock()
		payloads = append(payloads, string(payload))
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(payloads)
	}
}
