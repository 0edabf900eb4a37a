// Package pahotransport connects devices to a broker with the Eclipse Paho client.
// Several devices may share one Transport.
package pahotransport

import (
	"context"
	"errors"
	"fmt"
	"sync"

	paho "github.com/eclipse/paho.mqtt.golang"
)

const (
	atLeastOnce = 1
	refused     = 0x80
)

// Transport is a device.Transport that reconnects and resubscribes by itself.
type Transport struct {
	client paho.Client

	mu       sync.Mutex
	handlers map[string][]func([]byte)
}

// Dial connects with the given options, whose OnConnect handler still runs. Set a
// client ID and turn off the clean session to get the pulls sent during an outage.
func Dial(ctx context.Context, options *paho.ClientOptions) (*Transport, error) {
	t, own := &Transport{handlers: map[string][]func([]byte){}}, *options
	theirs := options.OnConnect
	own.SetAutoReconnect(true).SetOnConnectHandler(func(c paho.Client) {
		t.resubscribe()
		if theirs != nil {
			theirs(c)
		}
	})
	t.client = paho.NewClient(&own)
	if err := wait(ctx, t.client.Connect()); err != nil {
		t.client.Disconnect(0)
		return nil, fmt.Errorf("connecting to the broker: %w", err)
	}
	return t, nil
}

// Close disconnects. Close the devices first.
func (t *Transport) Close() {
	const graceMillis = 250
	t.client.Disconnect(graceMillis)
}

// Publish implements device.Transport.
func (t *Transport) Publish(ctx context.Context, topic string, payload []byte) error {
	// Paho would queue a copy for every retry.
	if !t.client.IsConnectionOpen() {
		return errors.New("not connected to the broker")
	}
	return wait(ctx, t.client.Publish(topic, atLeastOnce, false, payload))
}

// Subscribe implements device.Transport.
func (t *Transport) Subscribe(ctx context.Context, topic string, handle func(payload []byte)) error {
	t.mu.Lock()
	t.handlers[topic] = append(t.handlers[topic], handle)
	t.mu.Unlock()
	token := t.client.Subscribe(topic, atLeastOnce, t.deliver)
	if err := wait(ctx, token); err != nil {
		return err
	}
	if granted, ok := token.(*paho.SubscribeToken); ok && granted.Result()[topic] == refused {
		return fmt.Errorf("the broker refused a subscription to %q", topic)
	}
	return nil
}

func (t *Transport) resubscribe() {
	t.mu.Lock()
	topics := map[string]byte{}
	for topic := range t.handlers {
		topics[topic] = atLeastOnce
	}
	t.mu.Unlock()
	if len(topics) > 0 {
		// If the connection fails again, so that this does, the next one repeats it.
		t.client.SubscribeMultiple(topics, t.deliver)
	}
}

func (t *Transport) deliver(_ paho.Client, m paho.Message) {
	t.mu.Lock()
	handlers := t.handlers[m.Topic()]
	t.mu.Unlock()
	for _, handle := range handlers {
		handle(m.Payload())
	}
}

func wait(ctx context.Context, token paho.Token) error {
	select {
	case <-token.Done():
		return token.Error()
	case <-ctx.Done():
		return ctx.Err()
	}
}
