package live

import (
	"context"

	"github.com/crocoedge/crocoedge/agent/internal/core"
)

// Backfill stores old rows, and returns once they are durable.
func (l *Loop) Backfill(ctx context.Context, b core.Backfill) (core.Backfilled, error) {
	return request(ctx, l, func(done func(core.Backfilled, error)) func(error) { return l.core.Backfill(b, done) })
}
