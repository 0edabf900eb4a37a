package httpclient

import (
	"cmp"
	"context"
	"net/url"
)

// Reach connects to a URL's server, with TLS if it has that, and hangs up without a request.
func (c *Client) Reach(ctx context.Context, to *url.URL) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	conn, err := c.dial(ctx, to)
	if err != nil {
		return cmp.Or(context.Cause(ctx), c.explain(err))
	}
	conn.close()
	return nil
}
