package site

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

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
	default:
		return problem(http.StatusNotFound, "no such route: there are /, /metrics, /healthz, /api/status and /api/query")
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
	return jsonReply(status)
}

func (s *Server) health(ctx context.Context, _ request) *reply {
	status, err := look(ctx, s, s.service.Status)
	if err == nil {
		err = notRecording(status)
	}
	if err != nil {
		return &reply{code: http.StatusServiceUnavailable, contentType: textType, body: []byte(err.Error() + "\n")}
	}
	return &reply{code: http.StatusOK, contentType: textType, body: []byte("ok\n")}
}

// notRecording says why a reading that was sent now would not be stored.
func notRecording(status *report.Status) error {
	if !status.Broker.Subscribed {
		return errors.New("the broker is away: " + status.Broker.LastError)
	}
	return nil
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
		value, err := ask(ctx)
		<-slots
		done <- outcome{value, err}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
