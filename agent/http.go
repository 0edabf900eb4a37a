package agent

import (
	"context"

	"github.com/crocoedge/crocoedge/agent/internal/web/site"
	"github.com/crocoedge/crocoedge/internal/report"
)

func (s *setup) checkHTTP() error {
	if s.config.HTTP.Listen == "" {
		return nil
	}
	if err := site.Check(s.config.HTTP); err != nil {
		return invalidError{err}
	}
	return nil
}

// serveHTTP returns nil if http.listen is off.
func (s *setup) serveHTTP(service site.Service) (*site.Server, error) {
	if err := s.checkHTTP(); err != nil || s.config.HTTP.Listen == "" {
		return nil, err
	}
	server, err := site.Serve(s.config.HTTP, service, s.log)
	if err == nil {
		s.log.Info("serving the status page", "url", server.URL())
	}
	return server, err
}

func (s service) Overview(ctx context.Context) (*report.Overview, error) {
	overview, err := s.Loop.Overview(ctx)
	if err == nil {
		overview.Status.Reload = s.agent.reloads.Load()
	}
	return overview, err
}
