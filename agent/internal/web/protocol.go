// Package web is the agent's control socket, and its client.
//
// A connection carries one request, a line of JSON, and one reply: a line of
// JSON and then, for a query, the result in its binary form. A standing query gets
// a reply for each result. Hanging up cancels the request.
// Whoever may write to the socket may query; it is not a public protocol.
package web

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
)

const (
	socketName      = "control.sock"
	protocolVersion = 1
	maxRequestBytes = 8 << 20
	// maxSocketPath is what fits a socket address on every system.
	maxSocketPath = 100
)

// Service is what an agent offers to commands.
type Service interface {
	Upkeep
	Query(ctx context.Context, statement sql.Statement, freshness core.Freshness) (*report.Result, error)
	Stand(ctx context.Context, w core.Watch) (next func() (*report.Result, error), err error)
	Status(ctx context.Context) (*report.Status, error)
	Sync(ctx context.Context) error
	Backfill(ctx context.Context, b core.Backfill) (core.Backfilled, error)
	Reload(ctx context.Context, drop bool) (*report.Reload, error)
	Plan(ctx context.Context, sources []sql.Source) (*report.Reload, error)
}

type request struct {
	Version   int
	Command   string
	Statement sql.Statement
	Freshness core.Freshness
	Sources   []sql.Source
	Drop      bool
	DryRun    bool
	Watch     core.Watch
	Backfill  core.Backfill `json:",omitzero"`
}

type reply struct {
	Error       *RemoteError    `json:",omitempty"`
	Status      *report.Status  `json:",omitempty"`
	Repair      *report.Repair  `json:",omitempty"`
	Reload      *report.Reload  `json:",omitempty"`
	Backfilled  core.Backfilled `json:",omitzero"`
	ResultBytes int64
	// More says that another reply follows.
	More bool `json:",omitempty"`
}

// RemoteError is an error that the running agent gave.
type RemoteError struct {
	Message string
	// Invalid is what IsInvalid said of it.
	Invalid bool
}

func (e *RemoteError) Error() string { return e.Message }

// IsInvalid reports whether a request failed because of its SQL or the settings.
func IsInvalid(err error) bool {
	if remote, ok := errors.AsType[*RemoteError](err); ok {
		return remote.Invalid
	}
	_, badSQL := errors.AsType[*sql.Error](err)
	_, marked := errors.AsType[InvalidError](err)
	return badSQL || marked || errors.Is(err, core.ErrNoUpstream) || errors.Is(err, core.ErrRefused)
}

// InvalidError marks an error as the fault of the settings or the SQL.
type InvalidError interface {
	error
	Invalid()
}

// withSocketPath calls use with a path to the socket that is short enough, however deep the data directory lies.
func withSocketPath(dataDir string, use func(path string) error) error {
	if path := filepath.Join(dataDir, socketName); len(path) <= maxSocketPath {
		return use(path)
	}
	dir, err := os.Open(dataDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketName))
}
