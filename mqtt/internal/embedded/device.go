package embedded

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"

	"github.com/crocoedge/crocoedge/mqtt/internal/window"
	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

const connectTimeout = 30 * time.Second

// device is a client's connection as mochi sees it: without PUBLISH and PUBREL packets.
type device struct {
	*outlet
	broker *Broker

	// Used only by the goroutine that mochi reads on.
	reader  *wire.Reader
	unread  []byte        // the rest of a packet for mochi
	client  *mochi.Client // nil until it is admitted
	relay   *mochi.Client // publishes in the client's name
	relayed int
	readAt  time.Time
	news    bool // Take has something new, and has not been told

	// Guarded by broker.mu.
	owed   []debt
	paid   sync.Cond
	window window.Guess
	acks   []byte
}

func newDevice(b *Broker, socket net.Conn) *device {
	d := &device{outlet: newOutlet(socket, b.opts.MaxMessageBytes), broker: b, window: window.New(b.opts.Inflight)}
	d.reader, d.paid.L = wire.NewReader(source{d}, 0), &b.mu
	return d
}

func (d *device) serve() {
	defer d.finish()
	err := d.broker.server.EstablishConnection("embedded", d)
	if errors.Is(d.cause(), errSlow) {
		d.broker.log.Warn("the embedded broker dropped a client that does not keep up", "address", d.RemoteAddr().String())
	} else if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) {
		d.broker.log.Warn("the embedded broker lost or refused a client", "address", d.RemoteAddr().String(), "error", err)
	}
}

func (d *device) finish() {
	b := d.broker
	if fault := recover(); fault != nil {
		b.log.Warn("the embedded broker failed on a client's packet", "address", d.RemoteAddr().String(), "error", fault)
	}
	b.inbox.Signal()
	d.Close()
	d.awaitClosed()
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.devices, d)
	delete(b.waiting, d)
}

// SetDeadline ignores mochi, which does not see all of the traffic. The source sets deadlines.
func (d *device) SetDeadline(time.Time) error { return nil }

// Read gives mochi at most one packet. So by the next call it has dealt with that packet, and
// publications keep their place among the others.
func (d *device) Read(p []byte) (int, error) {
	for len(d.unread) == 0 {
		if err := d.readPacket(); err != nil {
			return 0, err
		}
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *device) readPacket() error {
	h, err := d.reader.Header()
	switch {
	case err != nil:
		return err
	case d.client == nil && h.Type() != wire.Connect:
		return errors.New("it did not begin with an MQTT CONNECT (does it expect TLS?)")
	case h.Type() == wire.Publish:
		return d.readPublication(h)
	}
	body, err := d.reader.Body(h)
	if err != nil {
		return err
	}
	if h.Type() == wire.Pubrel {
		return d.complete(body)
	}
	d.unread = append(h.Append(nil), body...)
	return nil
}

// source feeds a device's packet reader.
type source struct{ *device }

// Read is called only when the buffer is used up, which makes it the moment to wake the agent.
func (s source) Read(p []byte) (int, error) {
	if s.news {
		s.news = false
		s.broker.inbox.Signal()
	}
	var deadline time.Time
	if s.client == nil {
		deadline = time.Now().Add(connectTimeout)
	} else if seconds := s.client.State.Keepalive; seconds > 0 {
		deadline = time.Now().Add(time.Duration(seconds) * time.Second * 3 / 2)
	}
	n, err := s.readUntil(deadline, p)
	s.readAt = time.Now()
	return n, err
}
