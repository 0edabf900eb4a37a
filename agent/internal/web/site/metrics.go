package site

import (
	"context"
	"fmt"
	"net/http"
)

func (s *Server) metrics(ctx context.Context, _ request) *reply {
	status, err := look(ctx, s, s.service.Status)
	if err != nil {
		return problem(http.StatusServiceUnavailable, err.Error())
	}
	body := fmt.Appendf(nil, "# HELP crocoedge_store_bytes Size of the store.\n# TYPE crocoedge_store_bytes gauge\ncrocoedge_store_bytes %d\n", status.Store.Bytes)
	return &reply{code: http.StatusOK, contentType: "text/plain; version=0.0.4; charset=utf-8", body: body}
}
