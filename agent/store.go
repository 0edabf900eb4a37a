package agent

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/sql"
)

var errNoSchema = invalidError{errors.New("there is no schema: name an SQL file with --sql, or with sql in the configuration")}

// openCore opens the store and recovers a core on it. The caller closes both.
// A visit under other SQL than the store's leaves the store as it is.
func (s *setup) openCore(env core.Env, o deltastore.Options, now clock.Time) (*core.Core, *deltastore.Store, error) {
	if err := s.becomeOwner(env.Role, o.ReadOnly); err != nil {
		return nil, nil, err
	}
	o.Create = o.Create && s.catalog != nil
	o.Check = func() error { return core.RefuseNewer(s.config.Data) }
	store, err := deltastore.Open(s.config.Data, o)
	if errors.Is(err, deltastore.ErrNoStore) && env.Role != core.Visit {
		return nil, nil, errNoSchema
	}
	if err != nil {
		return nil, nil, err
	}
	kept, err := core.KeptSchema(store)
	if s.catalog != nil {
		err = nil // The files take the place of a copy that cannot be read.
	}
	switch {
	case err != nil:
		err = fmt.Errorf("%w: name the SQL files with --sql", err)
	case s.catalog == nil && len(kept) == 0:
		err = errNoSchema
	case s.catalog == nil:
		s.sources = kept
		s.catalog, err = sql.Load(kept)
	case slices.EqualFunc(kept, s.sources, func(a, b sql.Source) bool { return a.Text == b.Text }):
	case env.Role != core.Visit || len(kept) == 0:
		if !o.ReadOnly {
			err = core.SaveDoomedViews(core.Env{Config: s.config, Catalog: s.catalog, Store: store, Log: s.log, Hardware: config.Hardware("/")}, kept, now)
		}
		core.KeepSchema(store, s.sources)
	default:
		env.Role = core.Peek
	}
	if err == nil {
		env.Sink, err = s.openSink()
	}
	if o.ReadOnly {
		env.Role = core.Peek
	}
	var c *core.Core
	if err == nil {
		env.Hardware = config.Hardware("/")
		env.Config, env.Catalog, env.Store, env.Log = s.config, s.catalog, store, s.log
		c, err = core.New(env, now)
	}
	if err != nil {
		return nil, nil, errors.Join(err, store.Close())
	}
	return c, store, nil
}
