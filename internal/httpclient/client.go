// Package httpclient is an HTTP/1.1 client for a slow, metered link. It keeps one
// connection until told to hang up, resumes TLS sessions, counts its bytes at the socket,
// and gives up on a request that has stalled, never on one that is merely slow.
// It runs no goroutine between requests.
package httpclient

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	defaultStall = 90 * time.Second
	maxRedirects = 3
)

// Config is a client's settings.
type Config struct {
	// Section starts the names of settings in errors, such as "upstream" or "outputs.cloud".
	Section string
	// CAFile replaces the system's authorities. All three files are read again for each connection.
	CAFile, CertFile, KeyFile string
	// Stall is how long the link may take nothing, or an answer may take. The default is 90 s.
	Stall time.Duration
	// Proxy chooses a request's proxy. The default obeys HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
	Proxy func(*http.Request) (*url.URL, error)
}

// Request must be safe to repeat: it is sent again if a kept connection turns out to be dead.
type Request struct {
	Method string
	// URL may hold a user and password, which are used if Header has no Authorization.
	URL    *url.URL
	Header http.Header
	// Body is read from its start, for Size bytes.
	Body io.ReadSeeker
	Size int64
	// NoRedirect returns every redirect. Otherwise a 307 or 308 to the same origin is followed.
	NoRedirect bool
}

// Response is a final answer, of any status.
type Response struct {
	Status int
	Header http.Header
	// Body holds the first 8 KiB.
	Body []byte
}

// Client sends one request at a time. Its methods may be called from any goroutine.
type Client struct {
	config Config
	wire   atomic.Int64

	mu   sync.Mutex
	tls  tlsSettings
	kept *connection
}

// New checks the certificate files, and reaches nothing.
func New(config Config) (*Client, error) {
	config.Stall = cmp.Or(config.Stall, defaultStall)
	if config.Proxy == nil {
		config.Proxy = http.ProxyFromEnvironment
	}
	c := &Client{config: config}
	if err := c.tls.load(config); err != nil {
		return nil, err
	}
	return c, nil
}

// WireBytes is all that has been sent and received, TLS included, plus the allowance for TCP/IP. It never blocks.
func (c *Client) WireBytes() int64 { return c.wire.Load() }

// Hangup closes the kept connection, unless a request is using it. It does not wait for the network.
func (c *Client) Hangup() {
	if c.mu.TryLock() {
		defer c.mu.Unlock()
		c.drop()
	}
}

func (c *Client) drop() {
	if c.kept != nil {
		c.kept.close()
		c.kept = nil
	}
}

// Do sends a request. An error means that no answer came; see Response.Err for one that did.
// No error repeats the URL's password or query.
func (c *Client) Do(ctx context.Context, r Request) (*Response, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for redirects := 0; ; redirects++ {
		response, err := c.send(ctx, &r)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), c.explain(err))
		}
		keepsMethod := response.Status == http.StatusTemporaryRedirect || response.Status == http.StatusPermanentRedirect
		if !keepsMethod || r.NoRedirect || redirects == maxRedirects {
			return response, nil
		}
		location := response.Header.Get("Location")
		next, err := r.URL.Parse(location)
		if err != nil || location == "" || origin(next) != origin(r.URL) {
			return response, nil
		}
		next.User, r.URL = r.URL.User, next
	}
}

func (c *Client) send(ctx context.Context, r *Request) (*Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c.kept != nil && c.kept.origin == origin(r.URL) {
		response, err := c.exchange(ctx, r)
		if _, badBody := errors.AsType[bodyError](err); err == nil || badBody || ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded) {
			return response, err
		}
	}
	c.drop()
	var err error
	if c.kept, err = c.dial(ctx, r.URL); err != nil {
		return nil, err
	}
	return c.exchange(ctx, r)
}

func (c *Client) exchange(ctx context.Context, r *Request) (*Response, error) {
	conn := c.kept
	stop := context.AfterFunc(ctx, conn.close)
	response, reusable, err := conn.exchange(r)
	if !stop() || !reusable {
		c.drop()
	}
	return response, err
}
