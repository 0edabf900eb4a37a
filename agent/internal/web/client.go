package web

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// Client is the Service of an agent in another process.
type Client struct{ dataDir string }

// Dial returns a client if an agent is listening in the data directory.
func Dial(dataDir string) (*Client, error) {
	c := &Client{dataDir: dataDir}
	conn, err := c.dial()
	if err != nil {
		return nil, err
	}
	return c, conn.Close()
}

// Query runs a statement.
func (c *Client) Query(ctx context.Context, statement sql.Statement, freshness core.Freshness) (*report.Result, error) {
	_, body, err := c.ask(ctx, request{Command: "query", Statement: statement, Freshness: freshness})
	if err != nil || len(body) == 0 {
		return nil, err
	}
	return report.ReadResult(body)
}

// Status describes the agent.
func (c *Client) Status(ctx context.Context) (*report.Status, error) {
	answer, _, err := c.ask(ctx, request{Command: "status"})
	return answer.Status, err
}

// Sync refreshes and uploads everything.
func (c *Client) Sync(ctx context.Context) error {
	_, _, err := c.ask(ctx, request{Command: "sync"})
	return err
}

// Reload has the agent read its files again.
func (c *Client) Reload(ctx context.Context, drop bool) (*report.Reload, error) {
	answer, _, err := c.ask(ctx, request{Command: "reload", Drop: drop})
	return answer.Reload, err
}

// Plan says what a reload with other SQL would do.
func (c *Client) Plan(ctx context.Context, sources []sql.Source) (*report.Reload, error) {
	answer, _, err := c.ask(ctx, request{Command: "plan", Sources: sources})
	return answer.Reload, err
}

func (c *Client) dial() (conn net.Conn, err error) {
	err = withSocketPath(c.dataDir, func(path string) error {
		conn, err = net.Dial("unix", path)
		return err
	})
	return conn, err
}

func (c *Client) ask(ctx context.Context, r request) (answer reply, body []byte, err error) {
	if answer, body, err = c.exchange(ctx, r); err != nil {
		return answer, nil, cmp.Or(context.Cause(ctx), fmt.Errorf("the agent in %s did not answer: %w", c.dataDir, err))
	}
	if answer.Error != nil {
		return answer, nil, answer.Error
	}
	return answer, body, nil
}

func (c *Client) exchange(ctx context.Context, r request) (answer reply, body []byte, err error) {
	conn, err := c.send(r)
	if err != nil {
		return answer, nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	return readReply(bufio.NewReader(conn))
}

func (c *Client) send(r request) (net.Conn, error) {
	conn, err := c.dial()
	if err != nil {
		return nil, err
	}
	r.Version = protocolVersion
	if err := json.NewEncoder(conn).Encode(r); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func readReply(in *bufio.Reader) (answer reply, body []byte, err error) {
	line, err := in.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &answer)
	}
	if err != nil {
		return answer, nil, err
	}
	body = make([]byte, answer.ResultBytes)
	_, err = io.ReadFull(in, body)
	return answer, body, err
}
