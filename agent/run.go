package agent

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/live"
	"github.com/crocoedge/crocoedge/agent/internal/web"
	"github.com/crocoedge/crocoedge/boards"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/collector"
	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// visitorPatience is how long a starting agent waits for a command that has the store open.
const visitorPatience = 500 * time.Millisecond

// Run runs an agent until ctx ends, and then stops it cleanly. It returns at
// once if another agent has the store.
func Run(ctx context.Context, o Options) (err error) {
	s, err := load(o)
	if err != nil {
		return err
	}
	if err := errors.Join(s.checkEdges(), s.loadSchema()); err != nil {
		return err
	}
	if err := s.checkOutputs(); err != nil {
		return err
	}
	s.config.Data = cmp.Or(s.config.Data, defaultDataDir())
	systemClock := clock.NewSystem(s.config.Clock.Trust)
	c, store, err := s.openLive(systemClock)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	s.logWarnings()
	if err := s.checkCredentials(); err != nil {
		s.log.Warn("uploads will fail until the credentials can be read", "error", err)
	}
	if err := s.checkHooks(); err != nil {
		s.log.Warn("a hook will fail until its program is there", "error", err)
	}
	collector.SetLimit(s.config.MemoryLimit)
	pendingReading := s.firstReading(ctx, c)

	loop := live.New(c, systemClock)
	control, err := web.Serve(s.config.Data, loop)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, control.Close()) }()

	couriers, err := s.couriers(store.ID(), c.StateTopic())
	if err != nil {
		return err
	}
	broker := s.brokerConfig()
	broker.Filters, broker.Memo, broker.StateTopic = c.Filters(), c.Memo(), c.StateTopic()
	broker.ClientID = cmp.Or(broker.ClientID, "crocoedge-"+s.config.Gateway+"-"+store.ID())
	link, err := mqtt.Open(broker)
	if err != nil {
		return err
	}
	loop.Listen(link, func() { s.log.Info("ready", "broker", link.Addr(), "streams", len(s.catalog.Streams)) })
	for _, courier := range couriers {
		loop.Deliver(courier)
	}
	if s.battery.Polled() {
		loop.Watch(ctx, s.battery, s.config.Power.Poll, pendingReading)
	}
	s.log.Info("started", "gateway", s.config.Gateway, "data", s.config.Data, "store", store.ID())
	defer s.log.Info("stopped")
	return loop.Run(ctx)
}

func (s *setup) openLive(systemClock *clock.System) (*core.Core, *deltastore.Store, error) {
	env := core.Env{Role: core.Live, Load: loadReader(), Pressure: readPressure, GiveBack: debug.FreeOSMemory}
	env.CPUTime = boards.CPUTime
	for giveUp := time.Now().Add(visitorPatience); ; time.Sleep(10 * time.Millisecond) {
		c, store, err := s.openCore(env, deltastore.Options{Create: true}, systemClock.Now())
		if !errors.Is(err, deltastore.ErrLocked) || time.Now().After(giveUp) {
			return c, store, err
		}
		if _, absent := web.Dial(s.config.Data); absent == nil {
			return nil, nil, err
		}
	}
}

// loadReader treats a CPU that cannot be read as idle.
func loadReader() func() powerpolicy.Load {
	cpu := boards.NewCPU()
	return func() powerpolicy.Load {
		load, _ := cpu.Read()
		return load
	}
}
