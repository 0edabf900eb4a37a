//go:build linux

package rig

import (
	"slices"
	"sync"

	paho "github.com/eclipse/paho.mqtt.golang"
)

// Listen subscribes to a filter, and returns a way to ask for the payloads so far.
func (c *Client) Listen(filter string) func() []string {
	c.t.Helper()
	var mu sync.Mutex
	var payloads []string
	Must(c.t, outcome(c.paho.Subscribe(filter, 1, func(_ paho.Client, m paho.Message) {
		mu.Lock()
		defer mu.Unlock()
		payloads = append(payloads, string(m.Payload()))
	})))
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(payloads)
	}
}
