package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
)

const (
	// maxQueries bounds the memory of queries in progress. Further ones wait.
	maxQueries = 4
	// patience is how long a client may take to send its request, or to read the reply.
	patience = time.Minute
)

// Server answers on the control socket.
type Server struct {
	listener *net.UnixListener
	path     string
	service  Service
	queries  chan struct{}
	stop     context.CancelCauseFunc
	handlers sync.WaitGroup
}

// Serve listens in a data directory, whose lock the caller holds.
func Serve(dataDir string, service Service) (*Server, error) {
	s := &Server{path: filepath.Join(dataDir, socketName), service: service, queries: make(chan struct{}, maxQueries)}
	if err := os.Remove(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	err := withSocketPath(dataDir, func(path string) (err error) {
		s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("open the control socket %s: %w", s.path, err)
	}
	s.listener.SetUnlinkOnClose(false)
	if err := os.Chmod(s.path, 0o660); err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	ctx, stop := context.WithCancelCause(context.Background())
	s.stop = stop
	s.handlers.Go(func() { s.accept(ctx) })
	return s, nil
}

// Close removes the socket and ends its connections.
func (s *Server) Close() error {
	err := errors.Join(os.Remove(s.path), s.listener.Close())
	s.stop(core.ErrStopping)
	s.handlers.Wait()
	return err
}

func (s *Server) accept(ctx context.Context) {
	for {
		conn, err := s.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(100 * time.Millisecond) // Out of file descriptors, for now.
		default:
			s.handlers.Go(func() { s.handle(ctx, conn) })
		}
	}
}

func (s *Server) handle(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A reply that is ready when the agent stops still gets a moment to leave.
	context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(time.Second)) })

	var r request
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	if err := json.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&r); err != nil {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	answer, result, err := s.answer(ctx, conn, &r)
	if err != nil {
		answer.Error = &RemoteError{Message: err.Error(), Invalid: IsInvalid(err)}
	}
	if ctx.Err() == nil {
		_ = conn.SetWriteDeadline(time.Now().Add(patience))
	}
	_ = writeReply(conn, answer, result)
}

func writeReply(conn net.Conn, answer reply, result *report.Result) error {
	var body []byte
	if result != nil {
		body = result.Append(nil)
		answer.ResultBytes = int64(len(body))
	}
	if err := json.NewEncoder(conn).Encode(answer); err != nil {
		return err
	}
	_, err := conn.Write(body)
	return err
}

func (s *Server) answer(ctx context.Context, conn net.Conn, r *request) (answer reply, result *report.Result, err error) {
	switch {
	case r.Version != protocolVersion:
		err = errors.New("the running agent is of another release than this command: restart it")
	case r.Command == "status":
		answer.Status, err = s.service.Status(ctx)
	case r.Command == "sync":
		err = s.service.Sync(ctx)
	case r.Command == "reload":
		answer.Reload, err = s.service.Reload(ctx, r.Drop)
	case r.Command == "plan":
		answer.Reload, err = s.service.Plan(ctx, r.Sources)
	case r.Command == "backfill":
		answer.Backfilled, err = s.service.Backfill(ctx, r.Backfill)
	case r.Command == "repair":
		answer.Repair, err = s.service.Repair(ctx, r.DryRun)
	case r.Command == "backup":
		err = s.sendBackup(ctx, conn)
	case r.Command == "stand":
		err = s.sendResults(ctx, conn, r.Watch)
	case r.Command == "query":
		select {
		case s.queries <- struct{}{}:
			defer func() { <-s.queries }()
			result, err = s.service.Query(ctx, r.Statement, r.Freshness)
		case <-ctx.Done():
			err = ctx.Err()
		}
	default:
		err = fmt.Errorf("the running agent has no command %q", r.Command)
	}
	return answer, result, err
}
