package httpclient

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// maxRetryAfter keeps one mistaken answer from silencing a gateway for good.
const maxRetryAfter = 24 * time.Hour

// Fault is an error that says what to do next. Any other error is a passing one.
type Fault struct {
	Err error
	// NeedsUser says that a retry will fail alike until a setting or the server is changed.
	NeedsUser bool
	// RetryAfter is the least wait that the server asked for, or 0.
	RetryAfter time.Duration
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// Permanent marks an error as one that needs the user.
func Permanent(err error) error { return &Fault{Err: err, NeedsUser: true} }

// NeedsUser reports whether a retry will fail alike until a setting or the server is changed.
func NeedsUser(err error) bool {
	f, ok := errors.AsType[*Fault](err)
	return ok && f.NeedsUser
}

// RetryAfter is the least wait that the server asked for, at most a day, or 0.
func RetryAfter(err error) time.Duration {
	if f, ok := errors.AsType[*Fault](err); ok {
		return f.RetryAfter
	}
	return 0
}

func (r *Response) ok() bool { return r.Status/100 == 2 }

// Err is nil for a 2xx status, and otherwise a *Fault. It never quotes the body, which may echo a secret.
func (r *Response) Err() error {
	if r.ok() {
		return nil
	}
	text := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", r.Status, http.StatusText(r.Status)))
	if to, err := url.Parse(r.Header.Get("Location")); err == nil && r.Status/100 == 3 && to.Host+to.Path != "" {
		text += fmt.Sprintf(" to %.200q, which is not followed", &url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path})
	}
	f := &Fault{Err: errors.New(text), RetryAfter: r.retryAfter()}
	switch r.Status {
	case http.StatusRequestTimeout, http.StatusLocked, http.StatusTooEarly, http.StatusTooManyRequests:
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		f.NeedsUser = true
	default:
		f.NeedsUser = r.Status < http.StatusInternalServerError && f.RetryAfter == 0
	}
	return f
}

// retryAfter measures a date from the server's own, as the gateway's clock may be wrong.
func (r *Response) retryAfter() time.Duration {
	text := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(r.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}

// explain adds the likely cure to a failure of the connection.
func (c *Client) explain(err error) error {
	section := c.config.Section
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		// This passes by itself if the clock is yet to be set.
		return fmt.Errorf("%w; check this gateway's clock", err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return Permanent(fmt.Errorf("%w; check the host's name, and name a private authority in %s.ca_file", err, section))
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return Permanent(fmt.Errorf("%w; check the port, or use http://", err))
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" && (strings.Contains(op.Error(), "certificate") || strings.Contains(op.Error(), "handshake failure")) {
		return Permanent(fmt.Errorf("%w; check %[2]s.cert_file and %[2]s.key_file", err, section))
	}
	if _, badBody := errors.AsType[bodyError](err); !badBody && errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the server hung up without an answer")
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("nothing has moved for %s: %w", c.config.Stall, os.ErrDeadlineExceeded)
	}
	return err
}
