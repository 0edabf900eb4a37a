package live

import (
	"context"
	"io"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/report"
)

// Repair verifies the store, a slice at a time.
func (l *Loop) Repair(ctx context.Context, dryRun bool) (*report.Repair, error) {
	return request(ctx, l, func(done func(*report.Repair, error)) func(error) { return l.core.Repair(dryRun, done) })
}

// Backup passes each file of the store, as of one commit, to take. That runs on the caller's goroutine, while the loop goes on.
func (l *Loop) Backup(ctx context.Context, take func(name string, bytes int64, content io.Reader) error) error {
	var frozen *deltastore.Frozen
	var err error
	done := make(chan struct{})
	if !l.call(func() { frozen, err = l.core.Freeze(); close(done) }) {
		return core.ErrStopping
	}
	if <-done; err != nil {
		return err
	}
	defer frozen.Close()
	for _, f := range frozen.Files {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := take(f.Name, f.Bytes, f.Reader); err != nil {
			return err
		}
	}
	return nil
}
