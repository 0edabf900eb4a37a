package site

import (
	"context"
	"net/http"

	"github.com/crocoedge/crocoedge/agent/internal/metrics"
)

// measured is a Service that has metrics.
type measured interface {
	Metrics(ctx context.Context) (*metrics.Sample, error)
}

func (s *Server) metrics(ctx context.Context, _ request) *reply {
	sample, err := look(ctx, s, func(ctx context.Context) (*metrics.Sample, error) {
		if service, has := s.service.(measured); has {
			return service.Metrics(ctx)
		}
		status, err := s.service.Status(ctx)
		return &metrics.Sample{Status: status}, err
	})
	if err != nil {
		return problem(http.StatusServiceUnavailable, err.Error())
	}
	return &reply{code: http.StatusOK, contentType: metrics.ContentType, body: sample.Text()}
}
