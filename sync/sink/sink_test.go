package sink

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var testKeys = Config{AccessKey: Secret{Value: "id"}, SecretKey: Secret{Value: "hush"}}

func open(t *testing.T, c Config) Sink {
	t.Helper()
	to, err := Open(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(to.Hangup)
	return to
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func s3At(endpoint string) Config {
	c := testKeys
	c.URL, c.Endpoint = "s3://lake/pre", endpoint
	return c
}

func put(t *testing.T, to Sink, name, text string) error {
	return to.Put(t.Context(), name, strings.NewReader(text), int64(len(text)))
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func requireError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v, want %q and no secret", err, want)
	}
}

func TestOpen(t *testing.T) {
	for url, want := range map[string]string{"up": "up", "/mnt/a:b#c": "/mnt/a:b#c", "file:///a%20b": "/a b", "FILE://localhost/a": "/a"} {
		if got := open(t, Config{URL: url}).(*directory).path; got != want {
			t.Errorf("%s: got %s", url, got)
		}
	}
	for _, c := range []struct {
		Config
		want string
	}{
		{Config{}, "empty"}, {Config{URL: "ftp://h"}, "not a kind"},
		{Config{URL: "file://mnt/up"}, "file:///"}, {Config{URL: "file://"}, "file:///"}, {Config{URL: "file:///a?b"}, "file:///"},
		{Config{URL: "https://u:hush#@h"}, "escaped"}, {Config{URL: "https://u:hush@h", Token: Secret{Value: "hush"}}, "keep one"},
		{Config{URL: "https://h", CertFile: "c"}, "both or neither"}, {Config{URL: "https://h", CAFile: os.DevNull}, "no PEM"},
		{Config{URL: "s3://id:hush@b"}, "s3://bucket/prefix"}, {Config{URL: "s3://h:9000/b"}, "upstream.endpoint"},
		{Config{URL: "s3://b/a/../c"}, "prefix"}, {Config{URL: "s3://b/" + strings.Repeat("p", 1024)}, "1024"},
		{Config{URL: "s3://b", Region: "a.b/"}, "upstream.region"}, {Config{URL: "s3://b", Endpoint: "ftp://u:hush@h"}, "upstream.endpoint"},
		{Config{URL: "s3://b", Endpoint: "127.0.0.1:9", Addressing: "host"}, "IP address"},
	} {
		_, err := Open(c.Config)
		requireError(t, err, c.want)
	}
}

// destination is a sink, and a way to see what a reader would.
type destination struct {
	Sink
	root string

	mu sync.Mutex
	// lostReplies is how many more files are stored with no answer.
	lostReplies int
}

// store keeps a body only if it is whole and matches the digest of its protocol.
func (d *destination) store(t *testing.T, prefix string, matches func(http.Header, []byte) bool) http.HandlerFunc {
	files := &directory{path: d.root}
	return func(w http.ResponseWriter, r *http.Request) {
		name, inside := strings.CutPrefix(r.URL.Path, prefix)
		if r.Method != http.MethodPut || !inside || r.ContentLength < 0 || len(r.TransferEncoding) > 0 {
			t.Errorf("%s %s, of length %d", r.Method, r.URL, r.ContentLength)
		}
		body, err := io.ReadAll(r.Body)
		if sum := sha256.Sum256(body); err != nil || !matches(r.Header, sum[:]) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		if err := files.Put(context.Background(), name, bytes.NewReader(body), r.ContentLength); err != nil {
			t.Error(err)
		}
		if d.lostReplies > 0 {
			d.lostReplies--
			panic(http.ErrAbortHandler)
		}
	}
}

func eachDestination(t *testing.T, test func(*testing.T, *destination)) {
	for kind, config := range map[string]func(*testing.T, *destination) Config{
		"directory": func(_ *testing.T, d *destination) Config { return Config{URL: d.root} },
		"http": func(t *testing.T, d *destination) Config {
			return Config{URL: serve(t, d.store(t, "/a b/", func(h http.Header, sum []byte) bool {
				return h.Get("Content-Digest") == "sha-256=:"+base64.StdEncoding.EncodeToString(sum)+":"
			})) + "/a%20b/"}
		},
		"s3": func(t *testing.T, d *destination) Config {
			return s3At(serve(t, d.store(t, "/lake/pre/", func(h http.Header, sum []byte) bool {
				return h.Get("X-Amz-Content-Sha256") == hex.EncodeToString(sum)
			})))
		},
	} {
		t.Run(kind, func(t *testing.T) {
			d := &destination{root: filepath.Join(t.TempDir(), "up")}
			d.Sink = open(t, config(t, d))
			test(t, d)
		})
	}
}

// holdsOnly ignores hidden files, as a reader's glob does.
func (d *destination) holdsOnly(t *testing.T, name, text string) {
	t.Helper()
	var names []string
	_ = fs.WalkDir(os.DirFS(filepath.Dir(d.root)), ".", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && entry.Name()[0] != '.' {
			names = append(names, path)
		}
		return nil
	})
	if got, _ := os.ReadFile(filepath.Join(d.root, name)); len(names) != 1 || string(got) != text {
		t.Errorf("files %q, with %d bytes for %d", names, len(got), len(text))
	}
}

// cutBody calls cut whenever its second half is read, from a given pass on. The last pass is the one that is sent.
type cutBody struct {
	*strings.Reader
	passes int
	cut    func() error
}

func (b *cutBody) Seek(offset int64, whence int) (int64, error) {
	b.passes--
	return b.Reader.Seek(offset, whence)
}

func (b *cutBody) Read(p []byte) (int, error) {
	if b.passes <= 0 && int64(b.Len()) < b.Size()/2 {
		if err := b.cut(); err != nil {
			return 0, err
		}
	}
	return b.Reader.Read(p)
}

func TestPutIsAllOrNothing(t *testing.T) {
	const name = "r/dt=1/a.parquet"
	text := strings.Repeat("new", copyBytes)
	eachDestination(t, func(t *testing.T, d *destination) {
		passes := 2
		if _, local := d.Sink.(*directory); local {
			passes = 1
		}
		putCut := func(ctx context.Context, cut func() error) error {
			return d.Put(ctx, name, &cutBody{strings.NewReader(text), passes, cut}, int64(len(text)))
		}
		if err := put(t, d, name, "old"); err != nil {
			t.Fatal(err)
		}
		requireError(t, d.Put(t.Context(), name, strings.NewReader(text), int64(len(text))+1), "after 786432 of 786433 bytes")
		requireError(t, put(t, d, "../a.parquet", text), "not the name")
		before := d.WireBytes()
		requireError(t, putCut(t.Context(), func() error { return errors.New("bad card") }), "bad card")
		if spent := d.WireBytes() - before; spent < int64(len(text))/3 || spent >= int64(len(text)) {
			t.Errorf("half of %d bytes cost %d", len(text), spent)
		}
		ctx, cancel := context.WithCancel(t.Context())
		if err := putCut(ctx, func() error { cancel(); return ctx.Err() }); !errors.Is(err, context.Canceled) || NeedsUser(err) {
			t.Errorf("cancelled: %v", err)
		}
		d.holdsOnly(t, name, "old")
		if err := putCut(t.Context(), func() error { d.holdsOnly(t, name, "old"); return nil }); err != nil {
			t.Fatal(err)
		}
		d.holdsOnly(t, name, text)
	})
}

func TestRetryAfterALostReplyLeavesOneFile(t *testing.T) {
	const name = "odd name/dt=2026-03-01/gw é+%41&?#;'-1.parquet"
	eachDestination(t, func(t *testing.T, d *destination) {
		d.mu.Lock()
		d.lostReplies = 1
		d.mu.Unlock()
		_, local := d.Sink.(*directory)
		if err := put(t, d, name, "rows"); (err == nil) != local || NeedsUser(err) {
			t.Errorf("got %v", err)
		}
		if err := put(t, d, name, "rows"); err != nil {
			t.Fatal(err)
		}
		d.holdsOnly(t, name, "rows")
	})
}
