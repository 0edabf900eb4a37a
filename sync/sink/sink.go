// Package sink puts finished files at an upstream destination. It is not offered
// as an API.
package sink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/httpclient"
)

// Sink is a destination for files.
type Sink interface {
	// Put stores size bytes of body under name, a relative path with slashes,
	// replacing any file there. Readers see the old file or the whole new one. If
	// it returns nil the file is durable; after an error it is safe to repeat.
	Put(ctx context.Context, name string, body io.ReadSeeker, size int64) error
	// WireBytes is what has crossed the link in both directions since Open, failed puts,
	// TLS and an allowance for TCP/IP included. It may be called during a Put.
	WireBytes() int64
	// Hangup ends a wake-up by closing the idle connection. The next Put opens another.
	Hangup()
}

// NeedsUser reports whether Put will fail alike until a setting or the destination is changed.
// Any other error is a passing one.
func NeedsUser(err error) bool { return httpclient.NeedsUser(err) }

// RetryAfter is the least wait that the destination asked for, at most a day, or 0.
func RetryAfter(err error) time.Duration { return httpclient.RetryAfter(err) }

// Config says where a sink is, and how to be let in.
type Config struct {
	// URL is a directory's path, or a file, http, https or s3 URL.
	URL string
	// Token is a bearer token for HTTP, and a session token for S3.
	Token                     Secret
	CAFile, CertFile, KeyFile string

	// The rest is for S3 alone. Addressing is auto, path or host.
	Endpoint, Region, Addressing string
	AccessKey, SecretKey         Secret
	// Getenv reads the AWS variables, and HOME. If it is nil, none is set.
	Getenv func(string) string
}

func (c Config) client() (*httpclient.Client, error) {
	return httpclient.New(httpclient.Config{Section: "upstream", CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile})
}

// CheckCredentials reads a sink's credentials as its next Put would. Open leaves that out,
// so that a gateway starts and records even if whatever writes them has not yet run.
func CheckCredentials(s Sink) (err error) {
	switch s := s.(type) {
	case *web:
		_, err = s.token.read("token")
	case *bucket:
		_, err = s.config.credentials()
	}
	return err
}

var schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)

// Open checks the settings and the certificate files. It does not reach the destination.
// Its errors do not repeat the URL, which may hold a secret.
func Open(c Config) (Sink, error) {
	if c.URL == "" {
		return nil, errors.New("the upstream URL is empty")
	}
	match := schemePattern.FindStringSubmatch(c.URL)
	if match == nil {
		return &directory{path: c.URL}, nil
	}
	switch scheme := strings.ToLower(match[1]); scheme {
	case "file":
		return fromFileURL(c.URL)
	case "http", "https":
		return openWeb(c)
	case "s3":
		return openBucket(c)
	default:
		return nil, fmt.Errorf("%s:// is not a kind of upstream; use a directory, https:// or s3://", scheme)
	}
}

func fromFileURL(text string) (Sink, error) {
	u, err := url.Parse(text)
	if err != nil || u.Path == "" || u.User != nil || u.Host != "" && u.Host != "localhost" || strings.ContainsAny(text, "?#") {
		return nil, errors.New("a file URL looks like file:///mnt/upstream, with any %, ? or # escaped; a plain path works too")
	}
	return &directory{path: u.Path}, nil
}
