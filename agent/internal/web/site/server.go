// Package site serves the status page, and the routes for programs that docs/http.md lists. Nothing here changes a row.
//
// It speaks HTTP/1.1 on its own accept loop, as net/http's Server would add much to the binary. It has no
// timer but a connection's deadline, so with no client it never wakes.
package site

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/metrics"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// Service is what the routes ask of an agent.
type Service interface {
	Query(ctx context.Context, statement sql.Statement, freshness core.Freshness) (*report.Result, error)
	Status(ctx context.Context) (*report.Status, error)
	Overview(ctx context.Context) (*report.Overview, error)
	Metrics(ctx context.Context) (*metrics.Sample, error)
	NotRecording(ctx context.Context) (why string, err error)
}

// limits bound what clients can take.
type limits struct {
	connections, queries, looks        int
	headerBytes, bodyBytes, replyBytes int
	// read is the time for a whole request to come, counted from the last reply; write, for a reply to leave.
	read, write time.Duration
	// look is how long the loop may take to describe itself before it counts as stuck.
	look, query time.Duration
}

var usualLimits = limits{
	connections: 32, queries: 2, looks: 4, headerBytes: 16 << 10, bodyBytes: 64 << 10, replyBytes: 4 << 20,
	read: 10 * time.Second, write: 30 * time.Second, look: 5 * time.Second, query: 30 * time.Second,
}

// Server answers on http.listen.
type Server struct {
	settings config.HTTP
	service  Service
	log      *slog.Logger
	limits   limits
	listener net.Listener
	tls      *tls.Config
	// queries and looks hold a token for each call of the service in progress.
	queries, looks chan struct{}
	clients        clients
	guesses        guesses
	stop           context.CancelCauseFunc
	handlers       sync.WaitGroup
}

// Check reads the files that the settings name.
func Check(settings config.HTTP) error {
	_, err := readToken(settings.Token)
	if err == nil {
		_, err = serverTLS(settings)
	}
	return err
}

// Serve starts to listen.
func Serve(settings config.HTTP, service Service, log *slog.Logger) (*Server, error) {
	return serve(settings, service, log, usualLimits)
}

func serve(settings config.HTTP, service Service, log *slog.Logger, l limits) (_ *Server, err error) {
	s := &Server{
		settings: settings, service: service, log: log, limits: l,
		queries: make(chan struct{}, l.queries), looks: make(chan struct{}, l.looks),
	}
	if s.tls, err = serverTLS(settings); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", settings.Listen); err != nil {
		return nil, fmt.Errorf("http.listen: %w", err)
	}
	ctx, stop := context.WithCancelCause(context.Background())
	s.stop = stop
	s.handlers.Go(func() { s.accept(ctx) })
	return s, nil
}

// URL is the address of the page.
func (s *Server) URL() string {
	if s.tls != nil {
		return "https://" + s.listener.Addr().String() + "/"
	}
	return "http://" + s.listener.Addr().String() + "/"
}

// Close stops listening and ends every connection.
func (s *Server) Close() error {
	err := s.listener.Close()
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
		case s.clients.admit(conn, s.limits.connections):
			s.handlers.Go(func() { s.converse(ctx, conn) })
		default:
			_ = conn.Close()
		}
	}
}

// serverTLS returns nil if there is no certificate. The files are read again for each connection, so a renewal needs no restart.
func serverTLS(settings config.HTTP) (*tls.Config, error) {
	if settings.CertFile == "" {
		return nil, nil
	}
	var mutex sync.Mutex
	var good *tls.Certificate
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mutex.Lock()
		defer mutex.Unlock()
		pair, err := tls.LoadX509KeyPair(settings.CertFile, settings.KeyFile)
		if err == nil {
			good = &pair
		} else if good == nil {
			return nil, fmt.Errorf("http.cert_file and http.key_file: %w", err)
		}
		return good, nil
	}
	_, err := load(nil)
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: load, NextProtos: []string{"http/1.1"}}, err
}
