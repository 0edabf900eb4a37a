package embedded

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

const (
	backlogBytes = 2 << 20
	closeGrace   = time.Second
)

var errSlow = errors.New("the client does not read what is sent to it")

// outlet is a connection whose writes never block. mochi writes while holding a lock that
// publishers need, so one stuck subscriber would otherwise stall every device, and the agent.
type outlet struct {
	net.Conn
	limitBytes int

	mu       sync.Mutex
	idle     sync.Cond
	out      []byte
	flushing bool
	closed   error // why, or nil
}

func newOutlet(socket net.Conn, maxMessageBytes int) *outlet {
	o := &outlet{Conn: socket, limitBytes: max(backlogBytes, maxMessageBytes)}
	o.idle.L = &o.mu
	return o
}

// Write queues whole packets, or closes the connection if too much is queued already.
func (o *outlet) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.out) > o.limitBytes {
		o.closeLocked(errSlow)
	}
	if o.closed != nil {
		return 0, o.closed
	}
	o.out = append(o.out, p...)
	if !o.flushing {
		o.flushing = true
		go o.flush()
	}
	return len(p), nil
}

func (o *outlet) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.out) > 0 {
		batch := o.out
		o.out = nil
		o.mu.Unlock()
		_, err := o.Conn.Write(batch)
		o.mu.Lock()
		if err != nil {
			o.out = nil
			o.closeLocked(err)
		}
	}
	o.flushing = false
	o.idle.Broadcast()
}

func (o *outlet) readUntil(deadline time.Time, p []byte) (int, error) {
	o.mu.Lock()
	err := o.closed
	if err == nil {
		err = o.SetReadDeadline(deadline)
	}
	o.mu.Unlock()
	if err != nil {
		return 0, err
	}
	n, err := o.Read(p)
	if err != nil && o.cause() != nil {
		err = o.cause()
	}
	return n, err
}

func (o *outlet) cause() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.closed
}

// Close stops reads at once and gives queued writes a moment. awaitClosed frees the socket.
func (o *outlet) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closeLocked(net.ErrClosed)
	return nil
}

func (o *outlet) closeLocked(why error) {
	if o.closed == nil {
		o.closed = why
		// These fail only on a socket that is dead already.
		_ = o.SetReadDeadline(time.Now())
		_ = o.SetWriteDeadline(time.Now().Add(closeGrace))
	}
}

func (o *outlet) awaitClosed() {
	o.mu.Lock()
	for o.flushing {
		o.idle.Wait()
	}
	o.mu.Unlock()
	// Closing with input unread resets the connection, which can discard the last acknowledgements.
	if half, ok := o.Conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = o.SetReadDeadline(time.Now().Add(closeGrace / 10))
		_, _ = io.Copy(io.Discard, o.Conn)
	}
	o.Conn.Close()
}
