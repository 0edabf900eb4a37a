package remote

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/mqtt/internal/inbox"
	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

// follower is a Publisher's one subscription.
type follower struct {
	topic      string
	limitBytes int
	hear       func(*inbox.Message, error)
}

// Follow makes each connection subscribe to a topic at which a value is retained. That needs no session and no
// acknowledgements, since the next connection gets the value again. hear is called on another goroutine, with a
// message or with the broker's refusal, which does not stop publishing. Follow must come before Connect.
func (p *Publisher) Follow(topic string, limitBytes int, hear func(*inbox.Message, error)) {
	p.follower = &follower{topic, limitBytes, hear}
}

func (p *Publisher) subscribe(ctx context.Context) error {
	f := p.follower
	if f == nil {
		return nil
	}
	const reservedFlags = 2
	packet := wire.Header{First: wire.Subscribe<<4 | reservedFlags, Size: 2 + 2 + len(f.topic) + 1}.Append(nil)
	packet = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(packet, subscribeID), uint16(len(f.topic)))
	_, err := p.exchange(ctx, append(append(packet, f.topic...), 0), []uint16{subscribeID})
	return err
}

// readAnswer passes on what is published until the broker answers something. f may be nil.
func (f *follower) readAnswer(r *wire.Reader) (uint16, error) {
	h, err := r.Header()
	for ; err == nil && f != nil && h.Type() == wire.Publish; h, err = r.Header() {
		p, err := r.Publication(h, false, f.limitBytes)
		if err != nil {
			return 0, err
		}
		f.hear(&inbox.Message{Topic: p.Topic, Payload: slices.Clone(p.Payload), Retained: p.Retained, Oversize: p.Oversize}, nil)
	}
	if err != nil {
		return 0, err
	}
	if f == nil || h.Type() != wire.Suback {
		return readAnswer(r, h)
	}
	body, err := r.Body(h)
	if err == nil && (len(body) != 3 || body[2] > 2) {
		f.hear(nil, fmt.Errorf("the broker refused the subscription to %q: check its access rules", f.topic))
	}
	return subscribeID, err
}
