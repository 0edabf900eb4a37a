package httpclient

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

const (
	maxAnswerBytes = 64 << 10
	keptBodyBytes  = 8 << 10
	// writeBytes is the largest TLS record, so that headers and a small body share one.
	writeBytes = 16 << 10
)

type connection struct {
	origin string
	socket *meteredConn
	// stream is the socket, or TLS on top of it.
	stream net.Conn
	// relay is the proxy that is sent whole URLs, or nil.
	relay *url.URL
}

func origin(u *url.URL) string { return u.Scheme + "://" + address(u) }

func address(u *url.URL) string {
	port := u.Port()
	if port == "" {
		if port = "80"; u.Scheme == "https" {
			port = "443"
		}
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}

func (c *Client) dial(ctx context.Context, to *url.URL) (*connection, error) {
	proxy, err := c.config.Proxy(&http.Request{URL: to})
	if err != nil || proxy != nil && proxy.Scheme != "http" {
		return nil, Permanent(errors.New("a proxy in HTTP_PROXY or HTTPS_PROXY must look like http://host:port"))
	}
	if to.Scheme == "https" {
		if err := c.tls.load(c.config); err != nil {
			return nil, Permanent(err)
		}
	}
	first := to
	if proxy != nil {
		first = proxy
	}
	socket, err := dialMetered(ctx, address(first), &c.wire, c.config.Stall)
	if err != nil {
		return nil, err
	}
	conn := &connection{origin: origin(to), socket: socket, stream: socket, relay: proxy}
	if to.Scheme != "https" {
		return conn, nil
	}
	defer context.AfterFunc(ctx, conn.close)()
	if proxy != nil {
		err = conn.tunnel(to)
	}
	if err == nil {
		secure := tls.Client(socket, c.tls.forHost(to.Hostname()))
		conn.stream, err = secure, secure.Handshake()
	}
	if err != nil {
		conn.close()
		return nil, err
	}
	return conn, nil
}

func (c *connection) tunnel(to *url.URL) error {
	head := fmt.Sprintf("CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n%s\r\n", address(to), basicAuth("Proxy-Authorization", c.relay.User))
	c.relay = nil
	if _, err := io.WriteString(c.socket, head); err != nil {
		return err
	}
	answer, err := http.ReadResponse(bufio.NewReader(io.LimitReader(c.socket, maxAnswerBytes)), &http.Request{Method: http.MethodConnect})
	if err == nil {
		err = (&Response{Status: answer.StatusCode, Header: answer.Header}).Err()
	}
	if err != nil {
		return fmt.Errorf("proxy: %w", err)
	}
	return nil
}

func basicAuth(field string, user *url.Userinfo) string {
	if user == nil {
		return ""
	}
	password, _ := user.Password()
	return field + ": Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)) + "\r\n"
}

// close skips TLS's farewell, which could block: every message has a length, so none can be cut short unseen.
func (c *connection) close() { _ = c.socket.Close() }

// bodyError is a failure to read the request's body, as opposed to one of the link.
type bodyError struct{ error }

func (e bodyError) Unwrap() error { return e.error }

// exchange reads while it writes, so that an early refusal is heard, and stops the rest of the body.
func (c *connection) exchange(r *Request) (_ *Response, reusable bool, _ error) {
	c.socket.extend()
	written := make(chan error, 1)
	go func() {
		err := c.write(r)
		if _, badBody := errors.AsType[bodyError](err); badBody {
			defer c.close()
		}
		written <- err
	}()
	response, reusable, err := c.read(r.Method)
	// A server may say yes before it has everything. That only counts once the whole body has gone.
	accepted := err == nil && response.ok()
	if !accepted && (len(written) == 0 || err != nil) {
		c.close()
		reusable = false
	}
	writeErr := <-written
	if _, badBody := errors.AsType[bodyError](writeErr); badBody || accepted && writeErr != nil {
		return nil, false, writeErr
	}
	return response, reusable && writeErr == nil, err
}

func (c *connection) write(r *Request) error {
	out := bufio.NewWriterSize(c.stream, writeBytes)
	target, authorization := r.URL.RequestURI(), ""
	if r.Header.Get("Authorization") == "" {
		authorization = basicAuth("Authorization", r.URL.User)
	}
	if c.relay != nil {
		target = r.URL.Scheme + "://" + r.URL.Host + target
		authorization += basicAuth("Proxy-Authorization", c.relay.User)
	}
	fmt.Fprintf(out, "%s %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: crocoedge\r\nContent-Length: %d\r\n%s", r.Method, target, r.URL.Host, r.Size, authorization)
	_ = r.Header.Write(out) // The writer keeps its first error for Flush.
	_, _ = out.WriteString("\r\n")
	if r.Size > 0 {
		if _, err := r.Body.Seek(0, io.SeekStart); err != nil {
			return bodyError{err}
		}
	}
	for left := r.Size; left > 0; {
		if out.Available() == 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		piece := out.AvailableBuffer()[:min(left, int64(out.Available()))]
		if _, err := io.ReadFull(r.Body, piece); err != nil {
			return bodyError{fmt.Errorf("read the body after %d of %d bytes: %w", r.Size-left, r.Size, err)}
		}
		if _, err := out.Write(piece); err != nil {
			return err
		}
		left -= int64(len(piece))
	}
	return out.Flush()
}

func (c *connection) read(method string) (_ *Response, reusable bool, _ error) {
	in := bufio.NewReader(io.LimitReader(c.stream, maxAnswerBytes))
	for {
		answer, err := http.ReadResponse(in, &http.Request{Method: method})
		if err != nil {
			return nil, false, err
		}
		if answer.StatusCode < http.StatusOK {
			continue
		}
		// The status has been given, so a body that is cut or too long only costs the connection.
		body, err := io.ReadAll(io.LimitReader(answer.Body, keptBodyBytes))
		reusable = err == nil && len(body) < keptBodyBytes && !answer.Close && in.Buffered() == 0
		return &Response{Status: answer.StatusCode, Header: answer.Header, Body: body}, reusable, nil
	}
}
