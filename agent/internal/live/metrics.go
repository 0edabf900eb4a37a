package live

import (
	"context"

	"github.com/crocoedge/crocoedge/agent/internal/metrics"
)

// Metrics gathers what a scrape shows.
func (l *Loop) Metrics(ctx context.Context) (*metrics.Sample, error) {
	return request(ctx, l, l.core.Metrics)
}
