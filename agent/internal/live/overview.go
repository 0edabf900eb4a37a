package live

import (
	"context"

	"github.com/crocoedge/crocoedge/internal/report"
)

// Overview describes the agent for the status page.
func (l *Loop) Overview(ctx context.Context) (*report.Overview, error) {
	return glance(ctx, l, l.core.Overview)
}

// NotRecording says why a reading that was sent now would not be stored, or is empty.
func (l *Loop) NotRecording(ctx context.Context) (string, error) {
	return glance(ctx, l, l.core.NotRecording)
}

func glance[T any](ctx context.Context, l *Loop, look func() T) (T, error) {
	return request(ctx, l, func(done func(T, error)) func(error) {
		done(look(), nil)
		return func(error) {}
	})
}
