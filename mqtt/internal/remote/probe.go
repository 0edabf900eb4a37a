package remote

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

// Probe logs in, subscribes and leaves. It returns the broker's answer for each filter: a QoS, or more than 2 for a refusal.
func Probe(ctx context.Context, o Options) (grants []byte, err error) {
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			err = o.describe(err)
		}
	}()
	socket, _, err := o.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	if _, err := o.handshake(socket); err != nil {
		return nil, err
	}
	defer packets.NewControlPacket(packets.Disconnect).Write(socket) //nolint:errcheck // The answer is known by then.
	if len(o.Filters) == 0 {
		return nil, nil
	}
	p := packets.NewControlPacket(packets.Subscribe).(*packets.SubscribePacket)
	p.MessageID, p.Topics, p.Qoss = subscribeID, o.Filters, bytes.Repeat([]byte{1}, len(o.Filters))
	if err := p.Write(socket); err != nil {
		return nil, err
	}
	return awaitGrants(bufio.NewReader(socket), len(o.Filters))
}

// awaitGrants skips the publications that may come first.
func awaitGrants(in *bufio.Reader, filters int) ([]byte, error) {
	for {
		first, err := in.ReadByte()
		if err != nil {
			return nil, err
		}
		size, err := binary.ReadUvarint(in)
		switch isAnswer := first>>4 == packets.Suback; {
		case err != nil:
			return nil, err
		case size > wire.MaxBodyBytes || isAnswer && size != uint64(2+filters):
			return nil, fmt.Errorf("%w: a packet of %d bytes in answer to %d subscriptions", wire.ErrMalformed, size, filters)
		case isAnswer:
			body := make([]byte, size)
			_, err = io.ReadFull(in, body)
			return body[2:], err
		}
		if _, err := in.Discard(int(size)); err != nil {
			return nil, err
		}
	}
}
