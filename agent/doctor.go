package agent

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/doctor"
	"github.com/crocoedge/crocoedge/agent/internal/web"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/report"
)

// Diagnosis is the outcome of Diagnose.
type Diagnosis = report.Diagnosis

// Diagnose runs the named checks of `crocoedge doctor`, or all, each within a time limit. An agent may be running.
// It returns an error only for settings, SQL or names that are invalid.
func Diagnose(ctx context.Context, o Options, limit time.Duration, checks ...string) (*Diagnosis, error) {
	s, err := load(o)
	if err != nil {
		return nil, err
	}
	if err := s.loadSchema(); err != nil {
		return nil, err
	}
	s.config.Data = cmp.Or(s.config.Data, defaultDataDir())
	g := doctor.Gateway{
		Config: s.config, Machine: doctor.ThisMachine(), Broker: s.brokerConfig(), Look: s.look, OpenSink: s.openSink,
		ReadPower: func() (Power, error) { return ReadPower(o) },
	}
	if s.catalog != nil {
		for _, stream := range s.catalog.Streams {
			if stream.Topic != "" {
				g.Broker.Filters = append(g.Broker.Filters, stream.Topic)
			}
		}
		for _, table := range s.catalog.Tables {
			if table.Topic != "" {
				g.Broker.Filters = append(g.Broker.Filters, table.Topic)
			}
		}
	}
	d, err := doctor.Examine(ctx, g, limit, checks...)
	if err != nil {
		return nil, invalidError{err}
	}
	return d, nil
}

// look asks the running agent how it is, or else reads the store without changing it.
func (s *setup) look(ctx context.Context) doctor.Sight {
	remote, err := web.Dial(s.config.Data)
	if err == nil {
		status, err := remote.Status(ctx)
		return doctor.Sight{Status: status, Err: err, Running: true}
	} else if errors.Is(err, fs.ErrPermission) {
		return doctor.Sight{Err: err, Running: true}
	}
	visitor, settings := *s, *s.config
	visitor.config, visitor.log = &settings, slog.New(slog.DiscardHandler)
	if s.checkUpstream() != nil {
		settings.Upstream.URL = "" // That is another check's finding.
	}
	c, store, err := visitor.openCore(core.Env{Role: core.Visit}, deltastore.Options{ReadOnly: true}, clock.NewSystem(settings.Clock.Trust).Now())
	if errors.Is(err, deltastore.ErrNoStore) {
		return doctor.Sight{}
	} else if err != nil {
		return doctor.Sight{Err: err, Running: errors.Is(err, deltastore.ErrLocked)}
	}
	defer store.Close()
	defer c.Close()
	return doctor.Sight{Status: c.Status(), Filters: c.Filters()}
}
