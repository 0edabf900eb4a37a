package web

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
)

// sendResults writes a reply that says the query stands, and then one for each result.
// A client may read as slowly as it likes: the next result is not made until this one has left.
func (s *Server) sendResults(ctx context.Context, conn net.Conn, w core.Watch) error {
	next, err := s.service.Stand(ctx, w)
	for result := (*report.Result)(nil); err == nil; {
		if err = writeReply(conn, reply{More: true}, result); err == nil {
			result, err = next()
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}

// Stand follows something until ctx ends.
func (c *Client) Stand(ctx context.Context, w core.Watch) (next func() (*report.Result, error), err error) {
	conn, err := c.send(request{Command: "stand", Watch: w})
	if err != nil {
		return nil, fmt.Errorf("the agent in %s did not answer: %w", c.dataDir, err)
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	in := bufio.NewReader(conn)
	next = func() (*report.Result, error) {
		switch answer, body, err := readReply(in); {
		case err != nil:
			return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("the agent in %s has gone: %v", c.dataDir, err)) //nolint:errorlint // Its io.EOF is not the query's.
		case answer.Error != nil:
			return nil, answer.Error
		case !answer.More:
			return nil, io.EOF
		case len(body) > 0:
			return report.ReadResult(body)
		}
		return nil, nil
	}
	_, err = next()
	return next, err
}
