package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/live"
	"github.com/crocoedge/crocoedge/agent/internal/web"
	"github.com/crocoedge/crocoedge/boards"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/collector"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// Reloaded says what a reload did, or would do, with the fields of `crocoedge reload --format json`.
type Reloaded = report.Reload

// Reload has the agent read its configuration and its SQL files again, and keep the state of all that is unchanged. If it
// fails, the agent goes on as it was. With drop it may discard data that cannot be made again, and deletes the rows of
// streams and tables that the SQL no longer has.
func (c *Client) Reload(ctx context.Context, drop bool) (*Reloaded, error) {
	return c.service.Reload(ctx, drop)
}

// PlanReload says what a reload or a start with the SQL in o would do to the store. With no SQL in o, a running agent
// says so of its own files. It changes nothing, and returns nil if there is no store or no SQL.
func PlanReload(ctx context.Context, o Options) (*Reloaded, error) {
	s, err := loadWithoutLogins(o)
	if err == nil {
		err = s.loadSchema()
	}
	if err != nil {
		return nil, err
	} else if s.catalog == nil {
		if running := s.runningAgent(); running != nil {
			return running.Plan(ctx, nil)
		}
		return nil, nil
	}
	sources := s.sources
	s.catalog, s.sources, s.config.SQL, s.inline = nil, nil, nil, ""
	s.config.Power.Source, s.battery = "none", &boards.Battery{}
	client, err := s.connect(ctx, deltastore.Options{ReadOnly: true})
	if errors.Is(err, deltastore.ErrNoStore) || errors.Is(err, errNoSchema) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	plan, err := client.service.Plan(ctx, sources)
	return plan, errors.Join(err, client.Close())
}

// runningAgent returns nil unless the settings name a store, and an agent that this user can reach has it.
func (s *setup) runningAgent() *web.Client {
	if s.config.Data == "" {
		return nil
	}
	running, _ := web.Dial(s.config.Data)
	return running
}

// service is all that a running agent offers: to its own Client, on the control socket, and to any other server.
type service struct {
	*live.Loop
	agent *Agent
}

func (s service) Status(ctx context.Context) (*report.Status, error) {
	status, err := s.Loop.Status(ctx)
	if err == nil {
		status.Reload = s.agent.reloads.Load()
	}
	return status, err
}

// Plan reads the agent's own files if it is given no SQL.
func (s service) Plan(ctx context.Context, sources []sql.Source) (*Reloaded, error) {
	if len(sources) > 0 {
		return s.Loop.Plan(ctx, sources)
	}
	s.agent.reloading.Lock()
	next, outcome, err := s.agent.readAgain()
	if s.agent.reloading.Unlock(); err != nil {
		return nil, err
	}
	plan, err := s.Loop.Plan(ctx, next.sources)
	if err != nil {
		return nil, err
	}
	outcome.Steps = plan.Steps
	return outcome, nil
}

func (s service) Reload(ctx context.Context, drop bool) (*Reloaded, error) {
	a := s.agent
	a.reloading.Lock()
	defer a.reloading.Unlock()
	outcome, err := a.reload(drop)
	status := *cmp.Or(a.reloads.Load(), &report.ReloadStatus{})
	if status.At, status.LastError = time.Now().UTC(), ""; err != nil {
		status.LastError = err.Error()
		a.log.Error("the reload failed, and the agent goes on as it was", "cause", err)
	} else {
		status.Done, status.NeedsRestart = status.Done+1, outcome.NeedsRestart
		a.logReload(outcome)
	}
	a.reloads.Store(&status)
	if err == nil && drop {
		if err := s.DropRetired(ctx); err != nil {
			return nil, fmt.Errorf("the reload is done, but: %w", err)
		}
	}
	return outcome, err
}

func (a *Agent) reload(drop bool) (*Reloaded, error) {
	s, outcome, err := a.readAgain()
	if err != nil {
		return nil, err
	}
	couriers, err := s.couriers(a.storeID, a.stateTopic)
	if err != nil {
		return nil, err
	}
	next := core.Renewal{Config: s.config, Catalog: s.catalog, Sources: s.sources, Drop: drop}
	if next.Sink, err = s.openSink(); err != nil {
		return nil, err
	}
	if outcome.Steps, err = a.loop.Renew(next, couriers); err != nil {
		return nil, err
	}
	a.setup = s
	s.level.Set(s.config.Log.Level)
	collector.SetLimit(s.config.MemoryLimit)
	s.warnOfAll()
	if slices.ContainsFunc(outcome.Settings, func(key string) bool { return strings.HasPrefix(key, "power.") || key == "board" }) {
		watch := a.nextWatch()
		a.loop.WatchAnew(watch, s.battery, s.config.Power.Poll, s.nextReading(watch))
	}
	return outcome, nil
}

// readAgain reads and checks the files. Settings that need a restart keep their values.
func (a *Agent) readAgain() (*setup, *Reloaded, error) {
	outcome, o := &Reloaded{}, a.options
	s, err := load(o)
	if err != nil {
		return nil, nil, err
	}
	outcome.NeedsRestart = slices.DeleteFunc(s.config.ChangedSince(a.first), func(key string) bool { return !needsRestart(key) })
	if s.config.Gateway != a.first.Gateway { // Other settings may contain it.
		o.Set = append(slices.Clone(o.Set), "gateway="+a.first.Gateway)
		if s, err = load(o); err != nil {
			return nil, nil, err
		}
	}
	outcome.Settings = slices.DeleteFunc(s.config.ChangedSince(a.setup.config), needsRestart)
	s.log, s.level = a.log, a.setup.level
	if err := errors.Join(s.checkEdges(), s.loadSchema()); err != nil {
		return nil, nil, err
	}
	s.config.Data, s.config.MQTT, s.config.Clock, s.config.Fleet = a.first.Data, a.first.MQTT, a.first.Clock, a.first.Fleet
	if s.catalog == nil {
		s.sources = a.setup.sources
		if s.catalog, err = sql.Load(s.sources); err != nil {
			return nil, nil, err
		}
	}
	return s, outcome, s.checkOutputs()
}

func needsRestart(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	return slices.Contains([]string{"gateway", "data", "mqtt", "clock", "fleet", "http"}, section)
}

func (a *Agent) logReload(outcome *Reloaded) {
	kept := 0
	for _, step := range outcome.Steps {
		if step.Action == "keep" {
			kept++
		} else {
			a.log.Info("reload: " + step.String())
		}
	}
	if len(outcome.NeedsRestart) > 0 {
		a.log.Warn("some settings change only at a restart", "keys", strings.Join(outcome.NeedsRestart, ","))
	}
	a.log.Info("reloaded", "kept", kept, "changed", len(outcome.Steps)-kept, "settings", strings.Join(outcome.Settings, ","))
}
