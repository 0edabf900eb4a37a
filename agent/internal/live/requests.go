package live

import (
	"context"
	"errors"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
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
func (l *Loop) Sync(ctx context.Context) error { return l.perform(ctx, l.core.Sync) }

// Ingest takes messages, and returns once they are durable.
func (l *Loop) Ingest(ctx context.Context, messages []mqtt.Message) error {
	return l.perform(ctx, func(done func(error)) func(error) { return l.core.Ingest(messages, done) })
}

// perform is request for work with no result.
func (l *Loop) perform(ctx context.Context, start func(done func(error)) (cancel func(error))) error {
	_, err := request(ctx, l, func(done func(struct{}, error)) func(error) {
		return start(func(err error) { done(struct{}{}, err) })
	})
	return err
}

// request starts work on the loop and waits for its outcome. If ctx ends first, the work is cancelled.
// Work that a reload stops has changed nothing that it would change twice, and is started again.
func request[T any](ctx context.Context, l *Loop, start func(done func(T, error)) (cancel func(error))) (T, error) {
	for {
		value, err := attempt(ctx, l, start)
		select {
		case <-l.stopping:
		default:
			if errors.Is(err, core.ErrStopping) && ctx.Err() == nil {
				continue
			}
		}
		return value, err
	}
}

func attempt[T any](ctx context.Context, l *Loop, start func(done func(T, error)) (cancel func(error))) (T, error) {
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
