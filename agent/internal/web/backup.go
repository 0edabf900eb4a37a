package web

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/crocoedge/crocoedge/internal/report"
)

// backupPiece is how much a client must take within its patience.
const backupPiece = 256 << 10

// Upkeep is what an agent offers for the care of its store.
type Upkeep interface {
	Repair(ctx context.Context, dryRun bool) (*report.Repair, error)
	Backup(ctx context.Context, take func(name string, bytes int64, content io.Reader) error) error
}

// backupLine comes before each file's bytes. The reply to the request is the last line, and has no name.
type backupLine struct {
	Error *RemoteError `json:",omitempty"`
	Name  string
	Bytes int64
}

// Repair verifies the store.
func (c *Client) Repair(ctx context.Context, dryRun bool) (*report.Repair, error) {
	answer, _, err := c.ask(ctx, request{Command: "repair", DryRun: dryRun})
	return answer.Repair, err
}

// Backup passes each file of the store to take, which must read all its bytes.
func (c *Client) Backup(ctx context.Context, take func(name string, bytes int64, content io.Reader) error) error {
	silent := func(err error) error {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("the agent in %s did not send the whole backup: %w", c.dataDir, err))
	}
	conn, err := c.dial()
	if err != nil {
		return silent(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := json.NewEncoder(conn).Encode(request{Version: protocolVersion, Command: "backup"}); err != nil {
		return silent(err)
	}
	for in := bufio.NewReader(conn); ; {
		var next backupLine
		line, err := in.ReadBytes('\n')
		if err == nil {
			err = json.Unmarshal(line, &next)
		}
		switch {
		case err != nil:
			return silent(err)
		case next.Error != nil:
			return next.Error
		case next.Name == "":
			return nil
		}
		if err := take(next.Name, next.Bytes, io.LimitReader(in, next.Bytes)); errors.Is(err, io.EOF) || ctx.Err() != nil {
			return silent(err)
		} else if err != nil {
			return err
		}
	}
}

// sendBackup hangs up if it fails in the middle of a file, whose bytes a reply would be taken for.
func (s *Server) sendBackup(ctx context.Context, conn net.Conn) error {
	return s.service.Backup(ctx, func(name string, bytes int64, content io.Reader) error {
		_ = conn.SetWriteDeadline(time.Now().Add(patience))
		err := json.NewEncoder(conn).Encode(backupLine{Name: name, Bytes: bytes})
		for ; err == nil && bytes > 0; bytes -= backupPiece {
			if err = ctx.Err(); err == nil {
				_ = conn.SetWriteDeadline(time.Now().Add(patience))
				_, err = io.CopyN(conn, content, min(bytes, backupPiece))
			}
		}
		if err != nil {
			_ = conn.Close()
		}
		return err
	})
}
