package sink

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"

	"github.com/crocoedge/crocoedge/internal/httpclient"
)

// S3's own limits.
const (
	maxKeyBytes    = 1024
	maxObjectBytes = 5 << 30
)

// bucket is S3. Each file is one PutObject, whose signature covers the hash of the body.
type bucket struct {
	*httpclient.Client
	config       Config
	name, prefix string
	// endpoint is nil for AWS, whose host follows from the region.
	endpoint *url.URL
	now      func() time.Time

	mu sync.Mutex
	// region and skew are corrected from refusals. skew is the server's clock less ours.
	region string
	skew   time.Duration
}

func openBucket(c Config) (Sink, error) {
	u, err := url.Parse(c.URL)
	if err != nil || !madeOf(u.Host, alphanumerics+"ABCDEFGHIJKLMNOPQRSTUVWXYZ.-_") || u.User != nil || strings.ContainsAny(c.URL, "?#") {
		return nil, errors.New("an S3 URL looks like s3://bucket/prefix; the server goes in upstream.endpoint, and keys in upstream.access_key and upstream.secret_key")
	}
	b := &bucket{name: u.Host, now: time.Now}
	b.prefix = strings.Join(strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' }), "/")
	if b.prefix != "" && (!fs.ValidPath(b.prefix) || b.prefix == "." || len(b.prefix) >= maxKeyBytes) {
		return nil, fmt.Errorf("an S3 prefix must be UTF-8, under %d bytes, and free of . and .. as folders", maxKeyBytes)
	}
	// If the keys are to come from a profile that cannot be read, credentials reports that.
	profile, _ := c.profile()
	b.region = cmp.Or(c.Region, c.env("AWS_REGION", "AWS_DEFAULT_REGION"), profile["region"], "us-east-1")
	if endpoint := cmp.Or(c.Endpoint, c.env("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"), profile["endpoint_url"]); endpoint == "" {
		b.region = strings.ToLower(b.region)
	} else if b.endpoint, err = parseEndpoint(endpoint); err != nil {
		return nil, err
	}
	if !isRegion(b.region) {
		return nil, fmt.Errorf("upstream.region: %.40q is not the name of a region, such as eu-west-1", b.region)
	}
	if c.Addressing == "host" && b.endpoint != nil && isAddress(b.endpoint.Hostname()) {
		return nil, errors.New("upstream.addressing: host needs a name in upstream.endpoint, not an IP address")
	}
	c.CAFile = cmp.Or(c.CAFile, c.env("AWS_CA_BUNDLE"))
	if b.Client, err = c.client(); err != nil {
		return nil, err
	}
	b.config = c
	return b, nil
}

const alphanumerics = "abcdefghijklmnopqrstuvwxyz0123456789"

func madeOf(text, characters string) bool { return text != "" && strings.Trim(text, characters) == "" }

// isRegion guards the host name and header that a region becomes part of.
func isRegion(text string) bool {
	return len(text) < 64 && madeOf(strings.ToLower(text), alphanumerics+"-_")
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

func parseEndpoint(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return nil, errors.New("upstream.endpoint, or AWS_ENDPOINT_URL, looks like https://host:9000")
	}
	// Servers and proxies drop a default port before they check the signature.
	u.Host = strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return u, nil
}

func (b *bucket) locate(key string) (*url.URL, error) {
	base := url.URL{Scheme: "https", Host: "s3." + b.region + ".amazonaws.com"}
	if b.endpoint != nil {
		base = *b.endpoint
	} else if strings.HasPrefix(b.region, "cn-") {
		base.Host += ".cn"
	}
	// AWS's certificates cover a bucket's name only if it is a single label.
	suitsAWS := strings.HasSuffix(strings.TrimSuffix(base.Host, ".cn"), ".amazonaws.com") && madeOf(b.name, alphanumerics+"-")
	if style := b.config.Addressing; style == "host" || style != "path" && suitsAWS {
		base.Host = b.name + "." + base.Host
		return under(base, key)
	}
	return under(base, b.name+"/"+key)
}

func (b *bucket) Put(ctx context.Context, name string, body io.ReadSeeker, size int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.put(ctx, name, body, size); err != nil {
		return fmt.Errorf("put %q in bucket %s: %w", name, b.name, err)
	}
	return nil
}

func (b *bucket) put(ctx context.Context, name string, body io.ReadSeeker, size int64) error {
	key := path.Join(b.prefix, name)
	switch {
	case !fs.ValidPath(name) || name == ".":
		return errBadName
	case len(key) > maxKeyBytes:
		return httpclient.Permanent(fmt.Errorf("its key has %d bytes, and S3 allows %d; shorten the prefix", len(key), maxKeyBytes))
	case size > maxObjectBytes:
		return httpclient.Permanent(fmt.Errorf("it has %d bytes, and S3 takes at most 5 GiB in one request", size))
	}
	keys, err := b.config.credentials()
	if err != nil {
		return httpclient.Permanent(err)
	}
	// Object Lock, and servers that ignore the signed hash, go by Content-MD5.
	sum, oldSum := sha256.New(), md5.New()
	if err := digest(body, size, sum, oldSum); err != nil {
		return err
	}
	// The region and the clock may each need correcting once.
	for corrections := 0; ; corrections++ {
		request := httpclient.Request{Method: http.MethodPut, Body: body, Size: size, NoRedirect: true,
			Header: http.Header{"Content-Type": {contentType}, "Content-Md5": {base64.StdEncoding.EncodeToString(oldSum.Sum(nil))}}}
		if request.URL, err = b.locate(key); err != nil {
			return err
		}
		if err := b.sign(&request, sum.Sum(nil), keys); err != nil {
			return err
		}
		answer, err := b.Do(ctx, request)
		if err != nil {
			return err
		}
		if err := refusal(answer, keys); err == nil || corrections == 2 || !b.learn(answer) {
			return err
		}
	}
}

type everyHeader struct{}

func (everyHeader) IsSigned(string) bool { return true }

func (b *bucket) sign(r *httpclient.Request, payloadHash []byte, keys credentials.Credentials) error {
	// The signer adds Host, which the client writes itself.
	defer r.Header.Del("Host")
	return sigv4.New(func(o *v4.SignerOptions) {
		o.HeaderRules, o.DisableDoublePathEscape, o.AddPayloadHashHeader = everyHeader{}, true, true
	}).SignRequest(&sigv4.SignRequestInput{
		Request: &http.Request{Method: r.Method, URL: r.URL, Header: r.Header}, PayloadHash: payloadHash,
		Credentials: keys, Service: "s3", Region: b.region, Time: b.now().Add(b.skew),
	})
}
