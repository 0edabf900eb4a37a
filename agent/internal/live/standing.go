package live

import (
	"context"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
)

// Stand follows something until ctx ends. next waits for a result, and gives io.EOF after the last.
func (l *Loop) Stand(ctx context.Context, w core.Watch) (next func() (*report.Result, error), err error) {
	var standing *core.Standing
	started := make(chan struct{})
	if !l.call(func() { standing, err = l.core.Stand(w); close(started) }) {
		return nil, core.ErrStopping
	}
	if <-started; err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { l.call(standing.Close) })
	return func() (*report.Result, error) {
		return request(ctx, l, func(done func(*report.Result, error)) func(error) {
			standing.Next(done)
			return func(error) { standing.Close() }
		})
	}, nil
}
