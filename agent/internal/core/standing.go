package core

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

const (
	maxStanding = 32
	// leastGap is the time between two results of a query with no INTERVAL.
	leastGap = time.Second
)

// Watch says what a client wants to follow.
type Watch struct {
	// Statement is an INTERMITTENT, unless Alerts is set.
	Statement sql.Statement
	Freshness Freshness
	// Passive leaves a view with a REFRESH WHEN to its schedule, and tells of each refresh.
	Passive bool
	// Alerts asks for the rows of _alerts from now on, each once it is committed.
	Alerts bool
}

// Standing is a query that goes on for one client. It works only while that client
// waits for a result, so one that is slow gets fewer results, and none queues up.
type Standing struct {
	core  *Core
	watch Watch

	def *catalog.Intermittent
	// schema is the catalog under which def was bound.
	schema *catalog.Catalog
	// own keeps the state of def.Own. Its sources list it, but the core does not, so it is never stored or scheduled.
	own *view
	// views and sources are what the query reads.
	views   []*view
	sources []*source

	waiter         func(*report.Result, error)
	job            *job
	results        int64
	nextAt, endsAt time.Duration
	seen           progress
	// unplaced is set from a refresh until own has been weighed against MEMORY.
	unplaced bool
	// ended, once set, is the answer to every further Next.
	ended error

	changes  changeTracker
	warnings []string
	// cursor is how far _alerts has been read.
	cursor uint64
}

// progress differs whenever a result may.
type progress struct {
	rows, refreshes int64
	fresh           bool
}

// Stand starts to follow something. The caller must Close it.
func (c *Core) Stand(w Watch) (*Standing, error) {
	if len(c.standing) >= maxStanding {
		return nil, fmt.Errorf("%d standing queries and subscriptions are open, which is the limit", maxStanding)
	}
	s := &Standing{core: c, watch: w, nextAt: c.now.Mono, endsAt: Never}
	if w.Alerts {
		c.flushArrivals()
		c.recordAlertChanges()
		s.cursor, s.seen.rows = c.store.Head(), c.builtins.alerts.counts.rows
	} else if err := s.bind(); err != nil {
		return nil, err
	} else if s.def.After > 0 {
		s.endsAt = c.now.Mono + min(s.def.After, Never-c.now.Mono)
	}
	c.standing = append(c.standing, s)
	return s, nil
}

// Next has done called once: with the next result, or with io.EOF after the last.
func (s *Standing) Next(done func(*report.Result, error)) {
	if s.ended != nil {
		done(nil, s.ended)
	} else {
		s.waiter = done
	}
}

// Finish makes the next result the last, and due at once.
func (s *Standing) Finish() { s.endsAt = min(s.endsAt, s.core.now.Mono) }

// Close frees all that the query holds.
func (s *Standing) Close() { s.end(ErrCancelled) }

func (s *Standing) end(cause error) {
	if s.ended == nil {
		s.ended = cause
	}
	if s.job != nil {
		s.job.cancel(cause) // It comes back here.
		return
	}
	s.core.standing = slices.DeleteFunc(slices.Clone(s.core.standing), func(other *Standing) bool { return other == s })
	s.core.discard(s.dropOwn())
	s.changes, s.views, s.sources = changeTracker{}, nil, nil
	s.answer(nil, s.ended)
}

func (s *Standing) answer(result *report.Result, err error) {
	if done := s.waiter; done != nil {
		s.waiter = nil
		done(result, err)
	}
}

func (c *Core) planStanding() {
	for _, s := range c.standing {
		if s.waiter != nil && s.job == nil && s.due() {
			s.start()
		}
	}
}

func (s *Standing) due() bool {
	c := s.core
	switch {
	case s.watch.Alerts:
		return c.builtins.alerts.committed.rows > s.seen.rows
	case s.results == 0 || c.reached(s.endsAt):
		return true
	case s.def.Every > 0:
		return c.reached(s.nextAt)
	}
	return s.mayHaveChanged() && (s.scheduled() || c.reached(s.nextAt))
}

// scheduled reports whether the views that it reads decide when it changes.
func (s *Standing) scheduled() bool {
	return s.watch.Passive && s.own == nil && !slices.ContainsFunc(s.views, func(v *view) bool { return v.def.Refresh == nil })
}

func (s *Standing) refreshes() bool {
	freshness := s.watch.Freshness
	return !s.scheduled() && (freshness == Fresh || freshness == ByTier && s.core.Allows(powerpolicy.Refresh))
}

func (s *Standing) progress() progress {
	p := progress{fresh: s.refreshes()}
	for _, v := range s.views {
		p.refreshes += v.refreshes
	}
	if !s.scheduled() {
		for _, source := range s.sources {
			p.rows += source.counts.rows + source.held.rows
		}
	}
	return p
}

// mayHaveChanged also asks to be woken when now() alone will change a result.
func (s *Standing) mayHaveChanged() bool {
	c := s.core
	if s.schema != c.env.Catalog || s.progress() != s.seen {
		return true
	}
	return s.seen.fresh && slices.ContainsFunc(s.views, func(v *view) bool {
		return v.changesAt != math.MaxInt64 && c.reached(c.now.Mono+time.Duration(min(max(v.changesAt, c.now.Wall)-c.now.Wall, 365*row.Day))*time.Microsecond)
	})
}

func (s *Standing) start() {
	c := s.core
	var result *report.Result
	var last bool
	s.job = c.start(func(j *job) error {
		return c.despiteRestatement(j, func() (err error) {
			if s.watch.Alerts {
				result, err = s.readAlerts(j)
			} else {
				result, last, err = s.refresh(j)
			}
			return err
		})
	}, func(err error) {
		switch s.job = nil; {
		case s.ended != nil:
			s.end(s.ended)
		case errors.Is(err, ErrStopping): // After a reload it is due again.
		case err != nil:
			s.end(err)
		case last:
			if s.ended = io.EOF; result != nil {
				s.answer(result, nil)
			}
			s.end(io.EOF)
		case result != nil:
			s.answer(result, nil)
		}
	})
}

// refresh returns the next result, or nil if there is nothing to tell.
func (s *Standing) refresh(j *job) (result *report.Result, last bool, err error) {
	c, began := s.core, s.core.now.Mono
	first, changed, onTime := s.results == 0, s.mayHaveChanged(), s.def.Every > 0 && began >= s.nextAt
	if last = began >= s.endsAt; !first && !changed && !onTime {
		return nil, last, nil
	}
	if s.schema != c.env.Catalog || s.own == nil {
		if err := s.bind(); err != nil {
			return nil, false, err
		}
	}
	if s.own != nil && !first && !changed && !s.def.Snapshot && !c.behind(s.own) {
		result = s.changes.none(c.now.Wall)
	} else {
		var met bool
		if result, met, err = s.evaluate(j); err != nil {
			return nil, false, err
		}
		last = last || met
	}
	s.results++
	if every := s.def.Every; every > 0 {
		s.nextAt += min(((c.now.Mono-s.nextAt)/every+1)*every, Never-s.nextAt)
	} else {
		s.nextAt = began + leastGap
	}
	if last = last || s.results == s.def.Refreshes; !last && !c.watchful() {
		result.Warnings = append(result.Warnings, "no agent is running on this store, so nothing arrives, and the first result is the last")
		last = true
	}
	return result, last, nil
}

// evaluate also reports whether a row meets TERMINATE ON.
func (s *Standing) evaluate(j *job) (result *report.Result, met bool, err error) {
	seen := s.progress()
	// Like any query on streams, the first result is exact in every tier.
	fresh := seen.fresh || s.own != nil && (s.own.refreshes == 0 || s.own.cut == 0)
	j.own = s.own
	if result, err = s.core.query(j, s.def.Query, fresh); err != nil {
		return nil, false, err
	}
	if s.seen = seen; fresh {
		s.unplaced = true
		s.seen.refreshes = s.progress().refreshes
	}
	if s.def.Until != nil {
		if met, err = anyMeets(s.def.Until, result.Rows); err != nil {
			return nil, false, err
		}
	}
	told := s.warnings
	s.warnings = slices.Clone(result.Warnings)
	result.Warnings = slices.DeleteFunc(result.Warnings, func(warning string) bool { return slices.Contains(told, warning) })
	if !s.def.Snapshot {
		result = s.changes.since(result)
	}
	return result, met, nil
}

func anyMeets(condition *expr.Expr, rows *row.Batch) (bool, error) {
	verdicts, faults := expr.Compile(condition).Eval(rows)
	if len(faults) > 0 {
		return false, fmt.Errorf("TERMINATE ON: %s", faults[0].Cause)
	}
	for i := range rows.Len() {
		if verdicts.Value(i).True() {
			return true, nil
		}
	}
	return false, nil
}

// readAlerts reads a part of the log at a time, since a client may be far behind.
func (s *Standing) readAlerts(j *job) (*report.Result, error) {
	c, source := s.core, s.core.builtins.alerts
	columns, committed := source.def.Columns, source.committed.rows
	result := &report.Result{Columns: columns, Rows: row.NewBatch(columns), Exact: true, AsOf: c.now.Wall}
	from, to := s.cursor, min(s.cursor+positionsPerStep, c.store.Committed())
	whole := to == c.store.Committed()
	var values []row.Value
	err := c.newReader(source, source.current(), allColumns(columns)).read(j, from, to, func(b *row.Batch) error {
		for i := range b.Len() {
			values = b.Row(i, values)
			result.Rows.AppendRow(values, 1)
		}
		return j.err()
	})
	if err != nil {
		return nil, err
	}
	if s.cursor = max(from, to); whole {
		s.seen.rows = committed
	}
	if result.Rows.Len() == 0 {
		return nil, nil
	}
	return result, nil
}

func (c *Core) standingStatus() (all []report.Standing) {
	for _, s := range c.standing {
		status := report.Standing{Statement: shorten(s.watch.Statement.Text), Results: s.results}
		if s.watch.Alerts {
			status.Statement = "a subscription to alerts"
		}
		if s.own != nil {
			status.StateBytes, status.SpilledBytes = s.own.state.StateBytes(), spilledBytes(s.own.state)
		}
		all = append(all, status)
	}
	return all
}
