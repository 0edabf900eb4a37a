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
)

// Sink is a destination for files.
type Sink interface {
	// Put stores size bytes of body under name, a relative path with slashes,
	// replacing any file there. Readers see the old file or the whole new one. If
	// it returns nil the file is durable; after an error it is safe to repeat.
	Put(ctx context.Context, name string, body io.ReadSeeker, size int64) error
}

var schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)

// New returns the sink for a directory path or a file:// URL. It does no I/O.
// Its errors do not repeat the URL, which may hold a secret.
func New(url string) (Sink, error) {
	if url == "" {
		return nil, errors.New("the upstream URL is empty; use a directory")
	}
	match := schemePattern.FindStringSubmatch(url)
	if match == nil {
		return directory(url), nil
	}
	switch scheme := strings.ToLower(match[1]); scheme {
	case "file":
		return fromFileURL(url)
	case "http", "https", "s3":
		return nil, fmt.Errorf("%s:// is not supported yet; use a directory", scheme)
	default:
		return nil, fmt.Errorf("%s:// is not a kind of upstream; use a directory", scheme)
	}
}

func fromFileURL(text string) (Sink, error) {
	u, err := url.Parse(text)
	if err != nil || u.Path == "" || u.User != nil || u.Host != "" && u.Host != "localhost" || strings.ContainsAny(text, "?#") {
		return nil, errors.New("a file URL looks like file:///mnt/upstream, with any %, ? or # escaped; a plain path works too")
	}
	return directory(u.Path), nil
}
