package sink

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOpen(t *testing.T) {
	for url, want := range map[string]string{"up": "up", "/mnt/a:b#c": "/mnt/a:b#c", "file:///a%20b": "/a b", "FILE://localhost/a": "/a"} {
		if got, err := Open(Config{URL: url}); err != nil || got.(*directory).path != want {
			t.Errorf("%s: got %v, %v", url, got, err)
		}
	}
	for url, want := range map[string]string{
		"": "empty", "s3://b/p": "not supported yet; use a directory", "https://u:secret@example.invalid": "not supported yet",
		"ftp://h": "not a kind", "file://mnt/up": "file:///", "file://": "file:///", "file:///a?b": "file:///",
	} {
		if _, err := Open(Config{URL: url}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

type watchedBody struct {
	io.ReadSeeker
	onRead func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.onRead()
	return b.ReadSeeker.Read(p)
}

func TestPutIsAllOrNothing(t *testing.T) {
	dir, text := t.TempDir(), strings.Repeat("new", copyBytes)
	to, size := &directory{path: dir}, int64(len(text))
	holds := func(pattern, want string) {
		t.Helper()
		names, _ := filepath.Glob(filepath.Join(dir, "r/dt=1", pattern))
		if got, _ := os.ReadFile(filepath.Join(dir, "r/dt=1/a.parquet")); len(names) != 1 || string(got) != want {
			t.Fatalf("files %v, with %d bytes for %d", names, len(got), len(want))
		}
	}
	if err := to.Put(t.Context(), "r/dt=1/a.parquet", strings.NewReader("old"), 3); err != nil {
		t.Fatal(err)
	}
	body := strings.NewReader(text)
	ctx, cancel := context.WithCancel(t.Context())
	for why, err := range map[string]error{
		"short body": to.Put(t.Context(), "r/dt=1/a.parquet", body, size+1),
		"cancelled":  to.Put(ctx, "r/dt=1/a.parquet", watchedBody{body, cancel}, size),
		"outside":    (&directory{path: filepath.Join(dir, "r")}).Put(t.Context(), "../a.parquet", body, size),
	} {
		if err == nil {
			t.Errorf("%s: no error", why)
		}
	}
	holds("*", "old")
	if err := to.Put(t.Context(), "r/dt=1/a.parquet", watchedBody{body, func() { holds("*.parquet", "old") }}, size); err != nil {
		t.Fatal(err)
	}
	holds("*", text)
}
