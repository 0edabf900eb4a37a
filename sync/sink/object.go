package sink

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"strings"

	"github.com/crocoedge/crocoedge/internal/httpclient"
)

const contentType = "application/vnd.apache.parquet"

var errBadName = httpclient.Permanent(errors.New("that is not the name of a file under the prefix"))

// under returns the URL of a name under base. It escapes all but the unreserved characters
// and slashes, which is the one spelling that S3's signatures accept.
func under(base url.URL, name string) (*url.URL, error) {
	if !fs.ValidPath(name) || name == "." {
		return nil, errBadName
	}
	segments := strings.Split(name, "/")
	for i, segment := range segments {
		segments[i] = strings.ReplaceAll(url.QueryEscape(segment), "+", "%20")
	}
	base.RawPath = strings.TrimRight(base.EscapedPath(), "/") + "/" + strings.Join(segments, "/")
	var err error
	base.Path, err = url.PathUnescape(base.RawPath)
	return &base, err
}

// digest feeds a body to its hashes. That also finds a short one before anything is sent.
func digest(body io.ReadSeeker, size int64, hashes ...io.Writer) error {
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if n, err := io.CopyN(io.MultiWriter(hashes...), body, size); err != nil {
		return fmt.Errorf("after %d of %d bytes: %w", n, size, err)
	}
	return nil
}
