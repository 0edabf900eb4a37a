package site

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/metrics"
	"github.com/crocoedge/crocoedge/internal/report"
)

func (s *Server) route(ctx context.Context, r request) *reply {
	var handle func(context.Context, request) *reply
	methods := "GET, HEAD"
	switch strings.TrimSuffix(r.URL.Path, "/") {
	case "/healthz":
		handle = s.health
	case "/metrics":
		handle = s.metrics
	case "/api/status":
		handle = s.status
	case "/api/query":
		handle, methods = s.query, "POST"
	case "/api/page":
		handle = s.pageData
	default:
		part := file(r.URL.Path)
		if part == nil {
			return problem(http.StatusNotFound, "no such route: there are /, /metrics, /healthz, /api/status and /api/query")
		}
		handle = func(context.Context, request) *reply { return part }
	}
	for method := range strings.SplitSeq(methods, ", ") {
		if method == r.Method {
			return handle(ctx, r)
		}
	}
	return problem(http.StatusMethodNotAllowed, "this route takes "+methods).with("Allow", methods)
}

func (s *Server) status(ctx context.Context, _ request) *reply {
	status, err := look(ctx, s, s.service.Status)
	if err != nil {
		return problem(http.StatusServiceUnavailable, err.Error())
	}
	var body bytes.Buffer
	if err := status.Print(&body, report.JSON, time.Time{}); err != nil {
		return problem(http.StatusInternalServerError, err.Error())
	}
	return &reply{code: http.StatusOK, contentType: jsonType, body: body.Bytes()}
}

func (s *Server) metrics(ctx context.Context, _ request) *reply {
	sample, err := look(ctx, s, s.service.Metrics)
	if err != nil {
		return problem(http.StatusServiceUnavailable, err.Error())
	}
	return &reply{code: http.StatusOK, contentType: metrics.ContentType, body: sample.Text()}
}

func (s *Server) health(ctx context.Context, _ request) *reply {
	why, err := look(ctx, s, s.service.NotRecording)
	if err != nil {
		why = err.Error()
	}
	if why != "" {
		return &reply{code: http.StatusServiceUnavailable, contentType: textType, body: []byte(why + "\n")}
	}
	return &reply{code: http.StatusOK, contentType: textType, body: []byte("ok\n")}
}

// look asks the loop something that it answers at once, unless it is stuck.
func look[T any](ctx context.Context, s *Server, ask func(context.Context) (T, error)) (T, error) {
	return within(ctx, s.looks, s.limits.look, fmt.Errorf("the agent's loop is stuck: it has not answered for %s", s.limits.look), ask)
}

// within waits for a slot and then for ask, and gives up with late even if ask does not. The slot is held
// until ask returns, so a stuck loop collects no more goroutines than there are slots.
func within[T any](ctx context.Context, slots chan struct{}, limit time.Duration, late error, ask func(context.Context) (T, error)) (none T, _ error) {
	type outcome struct {
		value T
		err   error
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	select {
	case slots <- struct{}{}:
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			if fault := recover(); fault != nil {
				o.err = fmt.Errorf("internal error: %v", fault)
			}
			<-slots
			done <- o
		}()
		o.value, o.err = ask(ctx)
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
