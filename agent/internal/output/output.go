// Package output carries messages from the outbox to a second broker or a webhook.
// It keeps nothing durable: a message is settled only when the far end has answered for it.
package output

import (
	"context"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/config"
)

// carrier is one protocol. Its methods wait for the network, and a failure leaves it disconnected.
type carrier interface {
	connect(ctx context.Context) error
	// send delivers the first of some messages, or all of them, in order.
	send(ctx context.Context, messages []deltastore.Outgoing) (Receipt, error)
	// ended is closed when an idle connection breaks, and ping then says why.
	ended() <-chan struct{}
	ping(ctx context.Context) error
	// hangUp leaves a state for a broker to retain.
	hangUp(ctx context.Context, state string)
	wireBytes() int64
}

// Receipt is what became of some messages.
type Receipt struct {
	// Settled is how many of the first need not be sent again.
	Settled int
	// Refused has those of them that were given up.
	Refused []Refusal
}

// Refusal is a message that will never be taken.
type Refusal struct {
	Message deltastore.Outgoing
	Why     error
}

// Sender says who the messages are from.
type Sender struct{ Gateway, StoreID, StateTopic string }

// New checks an output's settings and reaches nothing.
func New(settings *config.Output, from Sender) (*Courier, error) {
	open := newBroker
	if settings.IsWebhook() {
		open = newWebhook
	}
	carrier, err := open(settings, from)
	if err != nil {
		return nil, err
	}
	return &Courier{Settings: settings, carrier: carrier, work: make(chan []deltastore.Outgoing, 1)}, nil
}
