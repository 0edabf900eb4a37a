// Package embedded runs the agent's own broker, on mochi.
//
// mochi keeps sessions, subscriptions and retained messages, in memory. It never reads a device's
// PUBLISH: it would acknowledge it at once, and hold one of any size. Each connection is wrapped in
// a device, which takes those packets out of the stream, gives them to the inbox, passes them on to
// subscribers, and acknowledges them when they are durable. So the agent is not a subscriber, and
// nothing is dropped on the way to it. mochi's event loop is never started, since it ticks every
// second; what it would expire is expired when a client next connects or subscribes.
package embedded

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"

	"github.com/crocoedge/crocoedge/mqtt/internal/inbox"
	"github.com/crocoedge/crocoedge/mqtt/internal/passwd"
	"github.com/crocoedge/crocoedge/mqtt/internal/quiet"
	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

const (
	commitWithin   = 50 * time.Millisecond
	maxConnections = 2048
	acceptRetry    = time.Second
	// mochi drops what overflows a subscriber's queue, so its writers get a turn after so many of a burst.
	yieldEvery = 32
	// handOver is how long mochi's writers get, on Close, to pick up our last publication.
	handOver = 100 * time.Millisecond
)

// Options describe the broker. They are already checked.
type Options struct {
	Address                   string
	TLS                       *tls.Config
	Users                     passwd.Users // nil admits everyone
	AllowAnonymous            bool
	Filters                   []string
	Inflight, MaxMessageBytes int
	StateTopic                string
	Log                       *slog.Logger
}

// Broker is a listening broker.
type Broker struct {
	opts        Options
	inbox       *inbox.Inbox
	log         quiet.Log
	server      *mochi.Server
	listener    net.Listener
	running     sync.WaitGroup
	closed      chan struct{}
	subscribers atomic.Bool // someone has subscribed, so publications must be passed on
	filters     atomic.Pointer[[]string]
	publishedAt time.Time

	mu         sync.Mutex
	devices    map[*device]struct{}
	waiting    map[*device]struct{} // those that are owed an acknowledgement
	unreleased map[string]handshake // by client id
	durable    uint64
	swept      time.Time
}

// Listen binds the address and starts serving.
func Listen(opts Options, in *inbox.Inbox) (*Broker, error) {
	listener, err := bind(opts.Address)
	if err != nil {
		return nil, err
	}
	b := &Broker{
		opts: opts, inbox: in, log: quiet.Log{To: opts.Log}, server: newServer(), listener: listener, closed: make(chan struct{}),
		devices: map[*device]struct{}{}, waiting: map[*device]struct{}{}, unreleased: map[string]handshake{},
	}
	b.filters.Store(&opts.Filters)
	if err := b.server.AddHook(&hooks{broker: b}, nil); err != nil {
		listener.Close()
		return nil, fmt.Errorf("start the embedded broker: %w", err)
	}
	in.SetState(true, nil)
	b.retainState("online")
	b.running.Go(b.accept)
	return b, nil
}

// TryListen says why Listen could not bind an address.
func TryListen(address string) error {
	listener, err := bind(address)
	if err != nil {
		return err
	}
	return listener.Close()
}

func bind(address string) (net.Listener, error) {
	// TCP's keep-alive would wake sleeping devices; they choose their own with MQTT's.
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("mqtt.broker: %s is already in use: if that is a broker, use it with mqtt.broker=tcp://%s, or else pick another port", address, dialable(address))
	} else if err != nil {
		return nil, fmt.Errorf("mqtt.broker: %w", err)
	}
	return listener, nil
}

func dialable(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

func newServer() *mochi.Server {
	limits := mochi.NewDefaultServerCapabilities()
	limits.MaximumMessageExpiryInterval = 0 // by default, retained messages vanish after a day
	limits.MaximumClientWritesPending = 1024
	limits.TopicAliasMaximum = 0
	return mochi.New(&mochi.Options{Capabilities: limits, InlineClient: true, Logger: slog.New(slog.DiscardHandler)})
}

func (b *Broker) accept() {
	for {
		socket, err := b.listener.Accept()
		if err == nil {
			b.admit(socket)
			continue
		}
		if !errors.Is(err, net.ErrClosed) {
			b.log.Warn("the embedded broker cannot accept connections", "error", err)
		}
		select {
		case <-b.closed:
			return
		case <-time.After(acceptRetry):
		}
	}
}

func (b *Broker) admit(socket net.Conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.devices) >= maxConnections {
		b.log.Warn("the embedded broker refused a connection: it has too many", "limit", maxConnections)
	}
	if len(b.devices) >= maxConnections || b.isClosed() {
		socket.Close()
		return
	}
	if b.opts.TLS != nil {
		socket = tls.Server(socket, b.opts.TLS)
	}
	d := newDevice(b, socket)
	b.devices[d] = struct{}{}
	b.running.Go(d.serve)
}

func (b *Broker) isClosed() bool {
	select {
	case <-b.closed:
		return true
	default:
		return false
	}
}

// Addr is the address that was bound.
func (b *Broker) Addr() string { return b.listener.Addr().String() }

// Memo is empty: sessions end with the process, so nothing is ever redelivered to us.
func (b *Broker) Memo(uint64) (memo []byte, changed bool) { return nil, false }

// Pressure tells how soon the devices that wait need a commit.
func (b *Broker) Pressure() (urgent bool, within time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) == 0 {
		return false, 0
	}
	total, now, within := 0, time.Now(), commitWithin
	for d := range b.waiting {
		total += len(d.owed)
		urgent = urgent || d.window.Full(len(d.owed)) || len(d.owed) >= maxOwed
		within = min(within, commitWithin-now.Sub(d.owed[0].since))
	}
	return urgent || total >= b.opts.Inflight, max(within, time.Millisecond)
}

// Ack acknowledges the messages up to the durable position.
func (b *Broker) Ack(durable uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.durable = durable
	now := time.Now()
	for d := range b.waiting {
		if waiting := len(d.owed); d.release() {
			d.window.Acked(now, waiting)
		}
	}
}

// Publish hands a publication to the subscribers. It cannot block, since writes to devices do not.
func (b *Broker) Publish(id uint64, name string, payload []byte, retain bool) bool {
	err := wire.CheckPublish(name, payload)
	if err == nil {
		err = b.server.Publish(name, payload, retain, 1)
	}
	if err != nil {
		b.log.Warn("dropped a publication that MQTT cannot carry", "error", err)
	}
	if id%yieldEvery == 0 {
		runtime.Gosched()
	}
	b.publishedAt = time.Now()
	b.inbox.Confirm(id)
	b.inbox.Signal()
	return true
}

func (b *Broker) retainState(state string) {
	if b.opts.StateTopic == "" {
		return
	}
	if err := b.server.Publish(b.opts.StateTopic, []byte(state), true, 1); err != nil {
		b.log.Warn("cannot publish the gateway's state", "error", err)
	}
	b.publishedAt = time.Now()
}

// Close flushes what was written to each device and hangs up. The inbox must be closed first.
func (b *Broker) Close() {
	b.retainState("offline")
	if b.subscribers.Load() {
		time.Sleep(time.Until(b.publishedAt.Add(handOver)))
	}
	close(b.closed)
	b.listener.Close()
	b.mu.Lock()
	for d := range b.devices {
		d.Close()
		d.paid.Broadcast()
	}
	b.mu.Unlock()
	b.running.Wait()
}
