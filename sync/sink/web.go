package sink

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/crocoedge/crocoedge/internal/httpclient"
)

// web is an HTTP server that takes a PUT for each file.
type web struct {
	*httpclient.Client
	base  url.URL
	token Secret
}

func openWeb(c Config) (Sink, error) {
	base, err := url.Parse(c.URL)
	if err != nil || base.Hostname() == "" || base.Fragment != "" {
		return nil, errors.New("an HTTP URL looks like https://host/prefix, with any # or odd character in a password escaped")
	}
	if base.User != nil && c.Token.given() {
		return nil, errors.New("upstream.url has a user and upstream.token is set; keep one of the two")
	}
	client, err := c.client()
	if err != nil {
		return nil, err
	}
	return &web{Client: client, base: *base, token: c.Token}, nil
}

func (w *web) Put(ctx context.Context, name string, body io.ReadSeeker, size int64) error {
	if err := w.put(ctx, name, body, size); err != nil {
		return fmt.Errorf("put %q at %s: %w", name, w.base.Host, err)
	}
	return nil
}

func (w *web) put(ctx context.Context, name string, body io.ReadSeeker, size int64) error {
	target, err := under(w.base, name)
	if err != nil {
		return err
	}
	token, err := w.token.read("token")
	if err != nil {
		return httpclient.Permanent(err)
	}
	sum := sha256.New()
	if err := digest(body, size, sum); err != nil {
		return err
	}
	header := http.Header{"Content-Type": {contentType}, "Content-Digest": {"sha-256=:" + base64.StdEncoding.EncodeToString(sum.Sum(nil)) + ":"}}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	answer, err := w.Do(ctx, httpclient.Request{Method: http.MethodPut, URL: target, Header: header, Body: body, Size: size})
	if err != nil {
		return err
	}
	if advice := webAdvice(answer.Status, size); advice != "" {
		return fmt.Errorf("%w; %s", answer.Err(), advice)
	}
	return answer.Err()
}

func webAdvice(status int, size int64) string {
	switch status {
	case http.StatusUnauthorized:
		return "check upstream.token, or the user and password in upstream.url"
	case http.StatusForbidden:
		return "the token, user or client certificate may not write there"
	case http.StatusNotFound:
		return "check the path in upstream.url"
	case http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return "the server must allow PUT under the path in upstream.url"
	case http.StatusConflict:
		return "the server must create missing folders itself, and let a file be replaced"
	case http.StatusRequestEntityTooLarge:
		return fmt.Sprintf("raise its limit on a request's size to over %d bytes", size)
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return "if that is the right place, name it in upstream.url"
	}
	return ""
}
