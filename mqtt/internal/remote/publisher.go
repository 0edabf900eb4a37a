package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/crocoedge/crocoedge/internal/httpclient"
	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

const (
	// answerTimeout is how long a broker may leave a publisher without any answer.
	answerTimeout = 30 * time.Second
	// pingID stands for a ping among the packet ids that await an answer.
	pingID = 0
	// writePiece is how much must leave within answerTimeout, so that a slow link is not taken for a dead one.
	writePiece = 4 << 10
)

// Publication is a message for a Publisher.
type Publication struct {
	Topic   string
	Payload []byte
	Retain  bool
}

// Publisher is a clean session that publishes, and at most follows one retained topic. Its caller decides when it connects, pings and
// hangs up, and every method waits for the network. One goroutine calls them all.
type Publisher struct {
	opts   Options
	wire   atomic.Int64
	lastID uint16
	line   *line // nil between connections
	// follower is nil unless Follow was called.
	follower *follower
}

// line is one connection, and the goroutine that reads it.
type line struct {
	socket  net.Conn
	answers chan uint16
	// failure is set before ended is closed.
	ended   chan struct{}
	failure error
}

// NewPublisher reaches nothing.
func NewPublisher(opts Options) *Publisher {
	p := &Publisher{opts: opts}
	p.opts.Clean, p.opts.wire = true, &p.wire
	return p
}

// WireBytes is all that has been sent and received, with an allowance for TCP/IP.
func (p *Publisher) WireBytes() int64 { return p.wire.Load() }

// Connect opens a connection, and retains Online.
func (p *Publisher) Connect(ctx context.Context) error {
	p.drop()
	socket, _, err := p.opts.dial(ctx)
	if err != nil {
		return p.fail(err)
	}
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	_, err = p.opts.handshake(socket)
	if stop(); err == nil {
		err = socket.SetDeadline(time.Time{})
	}
	if err != nil {
		socket.Close()
		return p.fail(err)
	}
	p.line = &line{socket: socket, answers: make(chan uint16, p.opts.Inflight+1), ended: make(chan struct{})}
	go p.line.read(p.follower)
	if err := p.subscribe(ctx); err != nil {
		return err
	}
	return p.retain(ctx, Online)
}

func (p *Publisher) retain(ctx context.Context, state string) error {
	if p.opts.StateTopic == "" {
		return nil
	}
	_, err := p.exchange(ctx, p.opts.appendState(nil, state), []uint16{stateID})
	return err
}

func (l *line) read(f *follower) {
	defer close(l.ended)
	r := wire.NewReader(l.socket, 0)
	for {
		var id uint16
		if id, l.failure = f.readAnswer(r); l.failure != nil {
			return
		}
		select {
		case l.answers <- id:
		default:
			l.failure = fmt.Errorf("%w: it answers what was not sent", wire.ErrMalformed)
			return
		}
	}
}

func readAnswer(r *wire.Reader, h wire.Header) (uint16, error) {
	if h.Type() != wire.Puback && h.Type() != wire.Pingresp {
		return 0, fmt.Errorf("%w: a publisher is not sent type %d", wire.ErrMalformed, h.Type())
	}
	body, err := r.Body(h)
	if err != nil || h.Type() == wire.Pingresp {
		return pingID, err
	}
	return wire.ID(body)
}

// Ended is closed when the connection has broken. Ping then says why.
func (p *Publisher) Ended() <-chan struct{} {
	if p.line == nil {
		return nil
	}
	return p.line.ended
}

// Publish sends up to Inflight messages at QoS 1, and returns how many of the first the broker has confirmed.
// Like Connect and Ping, it leaves no connection if it fails.
func (p *Publisher) Publish(ctx context.Context, messages []Publication) (int, error) {
	var packets []byte
	var ids []uint16
	for _, m := range messages[:min(len(messages), p.opts.Inflight, stateID-1)] {
		p.lastID = p.lastID%(stateID-1) + 1
		var next wire.Publication
		next.ID, next.QoS, next.Topic, next.Payload, next.Retained = p.lastID, 1, m.Topic, m.Payload, m.Retain
		packets, ids = next.Append(packets), append(ids, p.lastID)
	}
	return p.exchange(ctx, packets, ids)
}

// Ping keeps the connection alive, and proves that it is.
func (p *Publisher) Ping(ctx context.Context) error {
	_, err := p.exchange(ctx, []byte{wire.Pingreq << 4, 0}, []uint16{pingID})
	return err
}

// exchange writes packets, and returns how many of the first ids were answered.
func (p *Publisher) exchange(ctx context.Context, packets []byte, ids []uint16) (answered int, err error) {
	l := p.line
	defer context.AfterFunc(ctx, func() { l.socket.Close() })()
	for piece := range slices.Chunk(packets, writePiece) {
		if err = l.socket.SetWriteDeadline(time.Now().Add(answerTimeout)); err == nil {
			_, err = l.socket.Write(piece)
		}
		if err != nil {
			return 0, p.fail(err)
		}
	}
	// The kernel may still hold all that was written, and the link may carry a kilobyte a second.
	patience := answerTimeout + time.Duration(len(packets))*time.Millisecond
	early := map[uint16]bool{}
	for answered < len(ids) {
		id, err := l.await(patience)
		if err != nil {
			return answered, p.fail(err)
		}
		for early[id] = true; answered < len(ids) && early[ids[answered]]; {
			answered++
		}
	}
	return answered, nil
}

func (l *line) await(patience time.Duration) (uint16, error) {
	select {
	case id := <-l.answers:
		return id, nil
	case <-l.ended:
		if len(l.answers) > 0 {
			return <-l.answers, nil
		}
		return 0, l.failure
	case <-time.After(patience):
		return 0, fmt.Errorf("no answer for %v", patience.Round(time.Second))
	}
}

// Hangup retains a state and disconnects. If that fails, the broker publishes the will.
func (p *Publisher) Hangup(ctx context.Context, state string) {
	if p.line != nil && p.retain(ctx, state) == nil {
		if _, err := p.exchange(ctx, []byte{wire.Disconnect << 4, 0}, nil); err == nil {
			// A new connection that overtook the DISCONNECT would have the will published after all.
			select {
			case <-p.line.ended:
			case <-time.After(closeGrace):
			case <-ctx.Done():
			}
		}
	}
	p.drop()
}

func (p *Publisher) drop() {
	if p.line != nil {
		p.line.socket.Close()
		<-p.line.ended
		p.line = nil
	}
}

func (p *Publisher) fail(err error) error {
	p.drop()
	return errors.New(p.opts.Rename(p.opts.describe(err).Error()))
}

// metered counts a socket's bytes, if anyone asks.
func (o *Options) metered(socket net.Conn) net.Conn {
	if o.wire == nil {
		return socket
	}
	return meteredConn{socket, o.wire}
}

type meteredConn struct {
	net.Conn
	wire *atomic.Int64
}

func (c meteredConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.wire.Add(httpclient.OnWire(n))
	return n, err
}

func (c meteredConn) Write(b []byte) (int, error) {
	n, err := c.Conn.Write(b)
	c.wire.Add(httpclient.OnWire(n))
	return n, err
}

// countDial counts what opening a connection costs beyond what metered sees. paho hides a WebSocket's own socket.
func (o *Options) countDial() {
	const upgradeBytes, tlsBytes = 700, 5000
	if o.wire == nil {
		return
	}
	o.wire.Add(httpclient.ConnectionAllowance)
	switch o.URL.Scheme {
	case "ws":
		o.wire.Add(upgradeBytes)
	case "wss":
		o.wire.Add(upgradeBytes + tlsBytes)
	}
}
