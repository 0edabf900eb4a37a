package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/live"
	"github.com/crocoedge/crocoedge/agent/internal/web"
	"github.com/crocoedge/crocoedge/boards"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// lockPatience is how long a client waits for an agent that is starting or stopping, or for another client.
const lockPatience = 30 * time.Second

// Freshness says whether a query first refreshes the views that it reads.
type Freshness uint8

const (
	// ByTier is Fresh unless the power tier is low or critical.
	ByTier = Freshness(core.ByTier)
	// Fresh gives the exact answer.
	Fresh = Freshness(core.Fresh)
	// Stale does no maintenance, and gives bounds.
	Stale = Freshness(core.Stale)
)

// Client asks things of an agent. It may be used from several goroutines.
type Client struct {
	service web.Service
	close   func() error
}

// Connect reaches the agent that runs on the data directory. If none does, it
// opens the store itself, and no agent can start on it until Close.
// A missing store is made, with a warning, unless DataDir is likely to be a slip: it is given with no SQL, and is no empty directory.
func Connect(ctx context.Context, o Options) (*Client, error) {
	s, err := loadWithoutLogins(o)
	if err != nil {
		return nil, err
	}
	client, err := s.connect(ctx, deltastore.Options{})
	if !errors.Is(err, deltastore.ErrNoStore) || s.catalog == nil {
		return client, err
	}
	if o.DataDir != "" && len(o.SQLFiles) == 0 && o.SQL == "" && !isEmptyDir(o.DataDir) {
		return nil, fmt.Errorf("%w; to start one there, run the agent on it or add --sql", err)
	}
	if client, err = s.connect(ctx, deltastore.Options{Create: true}); err == nil {
		s.log.Warn("there was no store, so an empty one was made", "data", s.config.Data)
	}
	return client, err
}

func isEmptyDir(path string) bool {
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}

func connect(ctx context.Context, o Options, opening deltastore.Options) (*Client, error) {
	s, err := loadWithoutLogins(o)
	if err != nil {
		return nil, err
	}
	return s.connect(ctx, opening)
}

func (s *setup) connect(ctx context.Context, opening deltastore.Options) (*Client, error) {
	s.config.Data = cmp.Or(s.config.Data, defaultDataDir())
	var givePower func(*core.Core)
	for giveUp := time.Now().Add(lockPatience); ; time.Sleep(20 * time.Millisecond) {
		remote, err := web.Dial(s.config.Data)
		if err == nil {
			return &Client{service: remote, close: func() error { return nil }}, nil
		}
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("this user may not use the store in %s: %w", s.config.Data, err)
		}
		if givePower == nil {
			givePower = s.onlyReading(ctx)
		}
		client, err := s.visit(core.Visit, opening, givePower)
		if !errors.Is(err, deltastore.ErrLocked) || time.Now().After(giveUp) || ctx.Err() != nil {
			return client, err
		}
	}
}

// OpenScratch returns a client of a throwaway database that also accepts CREATE and DROP.
// It starts with the schema in o.SQLFiles, if any. No store or broker in the settings is touched.
func OpenScratch(o Options) (*Client, error) {
	s, err := loadWithoutLogins(o)
	if err != nil {
		return nil, err
	}
	if len(o.SQLFiles) == 0 {
		s.config.SQL = nil
	}
	if err := s.loadSchema(); err != nil {
		return nil, err
	}
	s.catalog = cmp.Or(s.catalog, &catalog.Catalog{})
	s.config.Upstream.URL = ""
	s.config.Power.Source, s.battery = "none", &boards.Battery{}
	if s.config.Data, err = os.MkdirTemp("", "crocoedge-scratch-"); err != nil {
		return nil, err
	}
	client, err := s.visit(core.Scratch, deltastore.Options{Create: true, NoSync: true}, s.onlyReading(context.Background()))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.config.Data))
	}
	stop := client.close
	client.close = func() error { return errors.Join(stop(), os.RemoveAll(s.config.Data)) }
	return client, nil
}

// visit runs a loop of the client's own on the store.
func (s *setup) visit(role core.Role, o deltastore.Options, givePower func(*core.Core)) (*Client, error) {
	if s.catalog == nil {
		if err := errors.Join(s.checkUpstream(), s.loadSchema()); err != nil {
			return nil, err
		}
	}
	systemClock := clock.NewSystem(s.config.Clock.Trust)
	c, store, err := s.openCore(core.Env{Role: role}, o, systemClock.Now())
	if err != nil {
		return nil, errors.Join(err, s.leave())
	}
	givePower(c)
	loop := live.New(c, systemClock)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- errors.Join(loop.Run(ctx), store.Close()) }()
	return &Client{service: loop, close: func() error {
		stop()
		return errors.Join(<-stopped, s.leave())
	}}, nil
}

// leave ends a visit, so that root's command can go on to write its own files.
func (s *setup) leave() error {
	regain := s.regainRoot
	if s.regainRoot = nil; regain == nil {
		return nil
	}
	return regain()
}

// Close releases the store, if the client opened it, and stops an Agent cleanly. Only an Agent may be closed twice.
func (c *Client) Close() error { return c.close() }

// Query runs the statements of a script one by one, and yields the outcome of
// each: an error, or a result, which is nil unless it is a SELECT or EXPLAIN. An INTERMITTENT
// statement yields results until it terminates, the loop is left or ctx ends. Errors call the script by the given name.
func (c *Client) Query(ctx context.Context, name, script string, freshness Freshness) iter.Seq2[*Result, error] {
	return func(yield func(*Result, error) bool) {
		for _, statement := range sql.Split(sql.Source{Name: name, Text: script}) {
			if sql.IsIntermittent(statement) {
				if !c.stand(ctx, core.Watch{Statement: statement, Freshness: core.Freshness(freshness)}, yield) {
					return
				}
				continue
			}
			answer, err := c.service.Query(ctx, statement, core.Freshness(freshness))
			if !yield(newResult(answer, time.Now().UnixMicro()), err) || ctx.Err() != nil {
				return
			}
		}
	}
}

// stand yields the results of a standing query, and reports whether the script should go on.
func (c *Client) stand(ctx context.Context, w core.Watch, yield func(*Result, error) bool) bool {
	standing, stop := context.WithCancel(ctx)
	defer stop()
	next, err := c.service.Stand(standing, w)
	for number := 1; err == nil; number++ {
		var answer *report.Result
		if answer, err = next(); err == nil && !yield(&Result{answer: answer, now: time.Now().UnixMicro(), number: number}, nil) {
			return false
		} else if number > 1 && ctx.Err() != nil {
			return false // That is the usual way to end one.
		}
	}
	return errors.Is(err, io.EOF) || yield(nil, err) && ctx.Err() == nil
}

// Status describes the agent.
func (c *Client) Status(ctx context.Context) (*Status, error) { return c.service.Status(ctx) }

// Sync refreshes and uploads everything, whatever the power tier. It returns nil once upstream has it all.
func (c *Client) Sync(ctx context.Context) error { return c.service.Sync(ctx) }
