// Package remote keeps a persistent MQTT 3.1.1 session with a broker elsewhere.
//
// It uses paho's packet codecs and WebSocket transport but not its client, which cannot hold
// acknowledgements across a reconnect, skip a large packet, or stop reading and still ping.
// A connection has a reader and a writer. Only the reader ever waits for the agent, so
// keep-alives and our own publications flow however far behind the agent is.
package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crocoedge/crocoedge/mqtt/internal/inbox"
	"github.com/crocoedge/crocoedge/mqtt/internal/ledger"
	"github.com/crocoedge/crocoedge/mqtt/internal/quiet"
	"github.com/crocoedge/crocoedge/mqtt/internal/window"
	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 30 * time.Second
	// A connection that lasted stableAfter resets the back-off. A shorter one must not, or two
	// clients with one id would evict each other at full speed.
	stableAfter = 5 * time.Second
	closeGrace  = 2 * time.Second
)

// Options describe a session. They are already checked.
type Options struct {
	URL                          *url.URL // with a port and no user
	TLS                          *tls.Config
	ClientID, Username, Password string
	Clean                        bool // the broker keeps nothing between connections
	KeepAlive, Gather            time.Duration
	Filters                      []string // sorted; none overlaps another
	Inflight, MaxMessageBytes    int
	Memo                         []byte
	Log                          *slog.Logger
	// StateTopic, if set, retains Online while connected, and Offline after, by a last will if need be.
	StateTopic string
	// Rename gives the settings in a Publisher's errors their names.
	Rename func(string) string
	wire   *atomic.Int64
}

// Session outlives its connections.
type Session struct {
	opts  Options
	inbox *inbox.Inbox
	log   quiet.Log
	stop  context.CancelFunc
	done  chan struct{}

	announce bool // the next subscription is worth a log line; only run's goroutine uses it

	mu      sync.Mutex
	filters []string // opts.Filters, or what SetFilters has made of them
	ledger  *ledger.Ledger
	window  window.Guess
	outbox  outbox
	durable uint64
	conn    *connection // nil between connections
	closing bool
}

// Start begins to connect in the background.
func Start(opts Options, in *inbox.Inbox) (*Session, error) {
	if opts.ClientID == "" {
		return nil, errors.New("mqtt.client_id: a persistent session needs one")
	}
	book, err := ledger.Load(opts.Memo)
	if errors.Is(err, ledger.ErrDamaged) {
		opts.Log.Warn("messages that the broker resends may be stored twice", "error", err)
		book, err = ledger.Load(nil)
	}
	if err != nil {
		return nil, err
	}
	known := slices.Concat(book.Filters(), opts.Filters)
	slices.Sort(known)
	book.SetFilters(slices.Compact(known))

	ctx, stop := context.WithCancel(context.Background())
	s := &Session{
		opts: opts, inbox: in, log: quiet.Log{To: opts.Log}, stop: stop, done: make(chan struct{}),
		announce: true, filters: opts.Filters, ledger: book, window: window.New(opts.Inflight),
	}
	go s.run(ctx)
	return s, nil
}

func (s *Session) run(ctx context.Context) {
	defer close(s.done)
	for failures := 0; ; failures++ {
		lasted, err := s.connect(ctx)
		s.mu.Lock()
		closing := s.closing
		s.mu.Unlock()
		if closing || ctx.Err() != nil {
			return
		}
		if errors.Is(err, errParted) {
			failures = 0
			continue
		}
		s.inbox.SetState(false, err)
		if s.log.Warn("no connection to the MQTT broker; retrying", "error", err) {
			s.announce = true
		}
		if lasted >= stableAfter {
			failures = 0
		}
		select {
		case <-time.After(backoff(failures, rand.Float64())):
		case <-ctx.Done():
			return
		}
	}
}

// backoff doubles up to lastRetry, less up to half for a jitter from 0 to 1.
func backoff(failures int, jitter float64) time.Duration {
	limit := min(firstRetry<<min(failures, 16), lastRetry)
	return limit - time.Duration(jitter*float64(limit/2))
}

// Addr is the broker's host:port.
func (s *Session) Addr() string { return s.opts.URL.Host }

// Pressure reports whether the broker's window is probably full.
func (s *Session) Pressure() (urgent bool, within time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn != nil && s.window.Full(s.ledger.Waiting()), 0
}

// Memo covers the messages up to the taken position.
func (s *Session) Memo(taken uint64) (memo []byte, changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ledger.Memo(taken)
}

// Ack acknowledges the messages up to the durable position. One that came on an earlier
// connection is acknowledged only when the broker resends it.
func (s *Session) Ack(durable uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.durable = durable
	if waiting := s.ledger.Waiting(); s.conn != nil && s.conn.release() {
		s.window.Acked(time.Now(), waiting)
		s.conn.wakeWriter()
	}
}

// Publish queues a publication, unless the queue is full.
func (s *Session) Publish(id uint64, topic string, payload []byte, retain bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := wire.CheckPublish(topic, payload); err != nil {
		s.log.Warn("dropped a publication that MQTT cannot carry", "error", err)
		defer s.inbox.Signal()
		return s.outbox.skip(id, s.inbox.Confirm)
	}
	if !s.outbox.add(id, topic, payload, retain) {
		return false
	}
	if s.conn != nil {
		s.conn.wakeWriter()
	}
	return true
}

// Close gives the connection closeGrace to finish. The inbox must be closed first.
func (s *Session) Close() {
	s.mu.Lock()
	s.closing = true
	conn := s.conn
	s.mu.Unlock()
	if conn != nil {
		conn.wakeWriter()
		select {
		case <-conn.ended:
		case <-time.After(closeGrace):
		}
	}
	s.stop()
	<-s.done
}
