package httpclient

import (
	"context"
	"net"
	"sync/atomic"
	"time"
)

// The allowance for what a socket does not show. docs/destinations.md states it.
const (
	segmentBytes = 1400
	// headerBytes is IPv4 and TCP with timestamps.
	headerBytes = 52
	// connectionBytes is three packets to open and four to close.
	connectionBytes = 7*headerBytes + 16
	// lookupBytes is two DNS questions and their answers.
	lookupBytes = 400
)

// onWire adds a header for each segment, and an acknowledgement for every second one.
func onWire(n int) int64 {
	segments := (n + segmentBytes - 1) / segmentBytes
	return int64(n + (segments+(segments+1)/2)*headerBytes)
}

// meteredConn counts its bytes. Only writing puts off its deadline, so a trickled answer cannot hold it for ever.
type meteredConn struct {
	net.Conn
	wire  *atomic.Int64
	stall time.Duration
}

func dialMetered(ctx context.Context, address string, wire *atomic.Int64, stall time.Duration) (*meteredConn, error) {
	wire.Add(connectionBytes)
	if host, _, _ := net.SplitHostPort(address); net.ParseIP(host) == nil {
		wire.Add(lookupBytes)
	}
	// Keep-alive probes would wake the radio.
	dialer := net.Dialer{Timeout: stall, KeepAlive: -1, Control: limitUnsent}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &meteredConn{Conn: conn, wire: wire, stall: stall}, nil
}

func (c *meteredConn) extend() { _ = c.SetDeadline(time.Now().Add(c.stall)) }

func (c *meteredConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.wire.Add(onWire(n))
	return n, err
}

func (c *meteredConn) Write(p []byte) (int, error) {
	c.extend()
	n, err := c.Conn.Write(p)
	c.wire.Add(onWire(n))
	if err == nil {
		c.extend()
	}
	return n, err
}
