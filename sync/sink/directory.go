package sink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/internal/httpclient"
)

// copyBytes is how much is copied between looks at the context.
const copyBytes = 256 << 10

// directory is a sink on a mounted filesystem. A file is written as .<name>.tmp,
// which no *.parquet glob matches and a retry overwrites.
type directory struct {
	path    string
	written atomic.Int64
}

// Directory returns the path of a sink that is one.
func Directory(s Sink) (path string, is bool) {
	if d, is := s.(*directory); is {
		return d.path, true
	}
	return "", false
}

func (d *directory) WireBytes() int64 { return d.written.Load() }

func (d *directory) Hangup() {}

func (d *directory) Put(ctx context.Context, name string, body io.ReadSeeker, size int64) error {
	if err := d.put(ctx, filepath.FromSlash(name), body, size); err != nil {
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.ENAMETOOLONG) {
			err = httpclient.Permanent(err)
		}
		return fmt.Errorf("put %q in %s: %w", name, d.path, err)
	}
	return nil
}

func (d *directory) put(ctx context.Context, name string, body io.ReadSeeker, size int64) error {
	if !filepath.IsLocal(name) || filepath.Clean(name) == "." {
		return errors.New("that is not the name of a file inside the directory")
	}
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return err
	}
	file, err := durable.Create(filepath.Join(d.path, name), 0o644)
	if err != nil {
		return err
	}
	defer file.Discard()
	for copied := int64(0); copied < size && ctx.Err() == nil; {
		n, err := io.CopyN(struct{ io.Writer }{file}, body, min(size-copied, copyBytes))
		d.written.Add(n)
		if copied += n; err != nil {
			return fmt.Errorf("after %d of %d bytes: %w", copied, size, err)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return file.Commit()
}
