package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/live"
	"github.com/crocoedge/crocoedge/agent/internal/web"
	"github.com/crocoedge/crocoedge/boards"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/collector"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// visitorPatience is how long a starting agent waits for a command that has the store open.
const visitorPatience = 500 * time.Millisecond

// Agent is an agent that runs in this program. Its Client asks things of it, and closes it.
// It may be used from several goroutines.
type Agent struct {
	*Client
	options Options
	log     *slog.Logger
	loop    *live.Loop
	// first has the settings of the start.
	first               *config.Config
	storeID, stateTopic string

	// life ends at Close. ended is closed when all is released, and err then says what went wrong.
	life  context.Context
	ended chan struct{}
	err   error

	// reloading is held during a reload, and guards setup and unwatch.
	reloading sync.Mutex
	setup     *setup
	unwatch   context.CancelFunc
	reloads   atomic.Pointer[report.ReloadStatus]
}

// Run is Open and then Agent.Run.
func Run(ctx context.Context, o Options) error {
	a, err := Open(o)
	if err != nil {
		return err
	}
	return a.Run(ctx)
}

// Open starts an agent, which works in the background until Close. It fails at once if another agent has the store.
func Open(o Options) (*Agent, error) {
	s, err := load(o)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.checkEdges(), s.loadSchema()); err != nil {
		return nil, err
	}
	if err := s.checkOutputs(); err != nil {
		return nil, err
	}
	s.config.Data = cmp.Or(s.config.Data, defaultDataDir())
	systemClock := clock.NewSystem(s.config.Clock.Trust)
	c, store, err := s.openLive(systemClock)
	if err != nil {
		return nil, err
	}
	s.warnOfAll()
	collector.SetLimit(s.config.MemoryLimit)

	life, stop := context.WithCancel(context.Background())
	a := &Agent{
		options: o, log: s.log, loop: live.New(c, systemClock), first: s.config, setup: s,
		storeID: store.ID(), stateTopic: c.StateTopic(), life: life, ended: make(chan struct{}), unwatch: func() {},
	}
	a.Client = &Client{service: service{a.loop, a}, close: sync.OnceValue(func() error {
		stop()
		<-a.ended
		return a.err
	})}
	a.reloading.Lock() // A server may ask for a reload as soon as it listens.
	servers, err := a.connectAll(c)
	if a.reloading.Unlock(); err != nil {
		stop()
	} else {
		s.log.Info("started", "gateway", a.first.Gateway, "data", a.first.Data, "store", a.storeID)
	}
	go func() {
		defer close(a.ended)
		a.err = a.loop.Run(life)
		stop()
		for _, server := range servers {
			a.err = errors.Join(a.err, server.Close())
		}
		if a.err = errors.Join(a.err, store.Close()); err == nil {
			a.log.Info("stopped")
		}
	}()
	if err != nil {
		<-a.ended
		return nil, errors.Join(err, a.err)
	}
	return a, nil
}

// Run waits until ctx ends, or the agent is closed or fails, and then closes it cleanly.
func (a *Agent) Run(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-a.ended:
	}
	return a.Close()
}

// connectAll joins the loop to its servers, broker, outputs and battery. It returns the servers that it opened, even with an error.
func (a *Agent) connectAll(c *core.Core) (servers []io.Closer, err error) {
	s := a.setup
	pendingReading := s.firstReading(a.life, c)
	couriers, err := s.couriers(a.storeID, a.stateTopic)
	if err != nil {
		return nil, err
	}
	// Each server is given a.service.
	control, err := web.Serve(s.config.Data, a.service)
	if err != nil {
		return nil, err
	}
	servers = append(servers, control)
	if page, err := s.serveHTTP(service{a.loop, a}); err != nil {
		return servers, err
	} else if page != nil {
		servers = append(servers, page)
	}
	if err := a.connectBroker(c); err != nil {
		return servers, err
	}
	for _, courier := range couriers {
		a.loop.Deliver(courier)
	}
	a.loop.Watch(a.nextWatch(), s.battery, s.config.Power.Poll, pendingReading)
	return servers, nil
}

func (a *Agent) connectBroker(c *core.Core) error {
	if a.options.NoBroker {
		a.loop.Alone()
		return nil
	}
	broker := a.setup.brokerConfig()
	broker.Filters, broker.Memo = c.Filters(), c.Memo()
	if a.first.MQTT.PublishState {
		broker.StateTopic = a.stateTopic
	}
	broker.ClientID = cmp.Or(broker.ClientID, "crocoedge-"+a.first.Gateway+"-"+a.storeID)
	link, err := mqtt.Open(broker)
	if err == nil {
		a.loop.Listen(link, func() { a.log.Info("ready", "broker", link.Addr(), "streams", c.Streams()) })
	}
	return err
}

// nextWatch ends the watch of the battery, and returns the life of the next.
func (a *Agent) nextWatch() (ctx context.Context) {
	a.unwatch()
	ctx, a.unwatch = context.WithCancel(a.life)
	return ctx
}

func (s *setup) warnOfAll() {
	s.logWarnings()
	if err := s.checkCredentials(); err != nil {
		s.log.Warn("uploads will fail until the credentials can be read", "error", err)
	}
	if err := s.checkHooks(); err != nil {
		s.log.Warn("a hook will fail until its program is there", "error", err)
	}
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
