package web

import (
	"context"

	"github.com/crocoedge/crocoedge/agent/internal/core"
)

// Backfill stores old rows.
func (c *Client) Backfill(ctx context.Context, b core.Backfill) (core.Backfilled, error) {
	answer, _, err := c.ask(ctx, request{Command: "backfill", Backfill: b})
	return answer.Backfilled, err
}
