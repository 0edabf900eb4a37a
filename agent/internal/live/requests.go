package live

import (
	"context"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// Query runs a statement. Like the other requests, it may be called from any goroutine.
func (l *Loop) Query(ctx context.Context, statement sql.Statement, freshness core.Freshness) (*report.Result, error) {
	return request(ctx, l, func(done func(*report.Result, error)) func(error) {
		return l.core.Query(statement, freshness, done)
	})
}

// Status describes the agent.
func (l *Loop) Status(ctx context.Context) (*report.Status, error) {
	return request(ctx, l, func(done func(*report.Status, error)) func(error) {
		done(l.core.Status(), nil)
		return func(error) {}
	})
}

// Sync refreshes and uploads everything.
func (l *Loop) Sync(ctx context.Context) error {
	_, err := request(ctx, l, func(done func(struct{}, error)) func(error) {
		return l.core.Sync(func(err error) { done(struct{}{}, err) })
	})
	return err
}

// request starts work on the loop and waits for its outcome. If ctx ends first, the work is cancelled.
func request[T any](ctx context.Context, l *Loop, start func(done func(T, error)) (cancel func(error))) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	var none T
	var cancel func(error)
	finished := make(chan outcome, 1)
	if !l.call(func() { cancel = start(func(value T, err error) { finished <- outcome{value, err} }) }) {
		return none, core.ErrStopping
	}
	select {
	case o := <-finished:
		return o.value, o.err
	case <-ctx.Done():
		l.call(func() { cancel(core.ErrCancelled) })
		return none, context.Cause(ctx)
	case <-l.stopped:
		if len(finished) == 0 {
			return none, core.ErrStopping
		}
		o := <-finished
		return o.value, o.err
	}
}
