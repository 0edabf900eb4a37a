package site

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// request is one that has been let in, with its whole body.
type request struct {
	*http.Request
	body []byte
}

// connection is one client's.
type connection struct {
	*Server
	// socket is beneath conn, if that is TLS.
	socket, conn net.Conn
	allowance    io.LimitedReader
	in           *bufio.Reader
}

func (s *Server) converse(ctx context.Context, socket net.Conn) {
	defer s.clients.leave(socket)
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	defer func() {
		// A fault in a route must not stop the recording of readings.
		if fault := recover(); fault != nil {
			s.log.Error("an HTTP request failed", "fault", fault)
		}
	}()
	c := &connection{Server: s, socket: socket, conn: socket}
	if s.tls != nil {
		c.conn = tls.Server(socket, s.tls)
	}
	c.allowance.R, c.in = c.conn, bufio.NewReader(&c.allowance)
	for c.exchange(ctx) {
	}
}

// exchange answers one request, and reports whether another may follow.
func (c *connection) exchange(ctx context.Context) bool {
	_ = c.conn.SetDeadline(time.Now().Add(c.limits.read))
	c.allowance.N = int64(c.limits.headerBytes)
	if _, err := c.in.Peek(1); err != nil {
		if plain, is := errors.AsType[tls.RecordHeaderError](err); is && plain.Conn != nil {
			c.conn = c.socket
			return c.refuse(nil, problem(http.StatusBadRequest, "this port speaks HTTPS: write https:// in the address"))
		}
		return false
	}
	r, refusal := c.read()
	if refusal != nil {
		return c.refuse(r.Request, refusal)
	}
	if !c.clients.begin(c.socket) {
		return false
	}
	answer := c.whileConnected(ctx, r)
	_ = c.conn.SetDeadline(time.Now().Add(c.limits.write))
	last := r.Close || !r.ProtoAtLeast(1, 1)
	err := answer.write(c.conn, r.Request, last)
	c.clients.rest(c.socket)
	return err == nil && !last
}

func (c *connection) read() (r request, refusal *reply) {
	var err error
	if r.Request, err = http.ReadRequest(c.in); err != nil && c.allowance.N == 0 {
		return r, problem(http.StatusRequestHeaderFieldsTooLarge, fmt.Sprintf("the headers may have at most %d KiB", c.limits.headerBytes>>10))
	} else if err != nil || r.ProtoMajor != 1 {
		return r, problem(http.StatusBadRequest, "this is not a whole HTTP/1.1 request")
	}
	if refusal = c.guard(r.Request, c.socket.RemoteAddr()); refusal != nil {
		return r, refusal
	}
	most := int64(c.limits.bodyBytes)
	if r.ContentLength <= most {
		if strings.EqualFold(r.Header.Get("Expect"), "100-continue") {
			_, _ = io.WriteString(c.conn, "HTTP/1.1 100 Continue\r\n\r\n")
		}
		c.allowance.N = 2 * most // Chunks have framing.
		r.body, err = io.ReadAll(io.LimitReader(r.Body, most+1))
	}
	switch {
	case max(r.ContentLength, int64(len(r.body))) > most:
		return r, problem(http.StatusRequestEntityTooLarge, fmt.Sprintf("a request's body may have at most %d KiB", most>>10))
	case err != nil:
		return r, problem(http.StatusBadRequest, "the request's body did not come whole")
	}
	return r, nil
}

// refuse ends the connection. Closing it with input unread would reset it, and the client might never see why.
func (c *connection) refuse(r *http.Request, refusal *reply) bool {
	const mostDiscarded = 16 << 20
	_ = c.conn.SetDeadline(time.Now().Add(time.Second))
	if half, can := c.conn.(interface{ CloseWrite() error }); refusal.write(c.conn, r, true) == nil && can && half.CloseWrite() == nil {
		_, _ = io.CopyN(io.Discard, c.socket, mostDiscarded)
	}
	return false
}

// whileConnected routes a request. A query is cancelled if its client hangs up.
func (c *connection) whileConnected(ctx context.Context, r request) *reply {
	if r.Method != http.MethodPost {
		return c.route(ctx, r)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_ = c.conn.SetDeadline(time.Time{})
	c.allowance.N = int64(c.limits.headerBytes)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		if _, err := c.in.Peek(1); err != nil {
			cancel()
		}
	}()
	answer := c.route(ctx, r)
	_ = c.conn.SetReadDeadline(time.Unix(1, 0))
	<-watched
	return answer
}
