package core

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/powerpolicy"
	"github.com/crocoedge/crocoedge/sync/sink"
)

// ErrNoUpstream answers a request to sync when there is nowhere to sync to.
var ErrNoUpstream = errors.New("there is no upstream: set upstream.url")

type upstream struct {
	sink      sink.Sink
	schedules []*schedule
	// busy is set from the start of an upload until its files are sent.
	busy bool
	// wanted is a transfer that the driver has not taken yet.
	wanted       *Transfer
	files, bytes int64
	postponement postponement
	failure      failure
	budget       budget
	urgent       urgency
}

// schedule is the relations that share an interval, and so go up together.
type schedule struct {
	interval time.Duration
	last     time.Duration
	sources  []*source
	views    []*view
}

// Transfer is the effect of sending the finished files upstream.
type Transfer struct {
	send         func(ctx context.Context, sent func(bytes int64)) error
	files, bytes int64
	err          error
	done         bool
}

// Run sends the files. It may run on any goroutine, and must be followed by Core.Transferred.
func (t *Transfer) Run(ctx context.Context) {
	t.err = t.send(ctx, func(bytes int64) { t.files, t.bytes = t.files+1, t.bytes+bytes })
}

// TakeTransfer returns a transfer for the driver to run, or nil.
func (c *Core) TakeTransfer() *Transfer {
	t := c.upstream.wanted
	c.upstream.wanted = nil
	return t
}

// Transferred takes back a transfer that has run.
func (c *Core) Transferred(t *Transfer) {
	t.done = true
	c.upstream.files += t.files
	c.upstream.bytes += t.bytes
	c.commitSoon()
}

func (c *Core) openUpstream() error {
	u := &c.upstream
	c.loadNumbers(upstreamKey, &u.files, &u.bytes)
	for _, s := range c.allSources() {
		// A crash may have come between staging files and committing the cursor.
		s.counts.exportedThrough = max(s.counts.exportedThrough, int64(c.spool.Staged(s.def.Name)))
	}
	if c.env.Config.Upstream.URL == "" {
		return nil
	}
	c.noteDestination()
	for _, s := range c.allSources() {
		group := c.scheduleOf(&s.def.Relation)
		group.sources = append(group.sources, s)
	}
	for _, v := range c.views {
		group := c.scheduleOf(&v.def.Relation)
		group.views = append(group.views, v)
	}
	u.sink = c.env.Sink
	return nil
}

// noteDestination warns if upstream.url has changed. A stream's files cannot be sent again
// unasked: the new place may be the old one under another name, and they would double its rows.
func (c *Core) noteDestination() {
	url, earlier := c.destination(), string(c.store.Get(destinationKey))
	if earlier != "" && earlier != url && c.upstream.files > 0 {
		c.log.Warn("upstream.url has changed: views and tables are sent whole, but rows of streams that went to the old one are not sent again; move its files over",
			"old", earlier, "new", url)
		for _, s := range c.sources {
			if s.isTable() {
				s.counts.exportedRows = 0
			}
		}
	}
	c.store.Set(destinationKey, []byte(url))
}

func (c *Core) destination() string {
	url := c.env.Config.Upstream.URL
	if absolute, err := filepath.Abs(url); err == nil && url != "" && !strings.Contains(url, "://") {
		return absolute
	}
	return withoutSecrets(url)
}

func (c *Core) scheduleOf(r *catalog.Relation) *schedule {
	interval := r.SyncInterval
	if interval == 0 {
		interval = c.env.Config.Upstream.Interval
	}
	u := &c.upstream
	if i := slices.IndexFunc(u.schedules, func(s *schedule) bool { return s.interval == interval }); i >= 0 {
		return u.schedules[i]
	}
	s, last := &schedule{interval: interval}, c.now.Wall
	c.loadNumbers(s.key(), &last)
	c.restart(s, min(last, c.now.Wall))
	u.schedules = append(u.schedules, s)
	return s
}

func (s *schedule) key() string { return schedulePrefix + s.interval.String() }

// restart counts a schedule's interval from a wall time. It is stored, or frequent restarts would put uploads off for ever.
func (c *Core) restart(s *schedule, wall int64) {
	s.last = c.monoOf(wall)
	c.saveNumbers(s.key(), &wall)
}

// planUpload starts an upload when a schedule with something to send is due, or files are left from a failed one.
func (c *Core) planUpload() {
	u := &c.upstream
	if u.sink == nil || u.busy || !c.Allows(powerpolicy.Upload) || !c.mayRetry(&u.failure) || c.uploadAwaitsClock() {
		return
	}
	var due []*schedule
	patience := Never
	for _, s := range u.schedules {
		if every, _ := c.power.tier.UploadEvery(s.interval); c.hasNews(s) {
			if c.reached(s.last + every) {
				due, patience = append(due, s), min(patience, s.interval)
			}
		} else if slices.ContainsFunc(s.views, func(v *view) bool { return v.def.Sync && v.changesAt != math.MaxInt64 }) {
			c.wakeAt(c.now.Mono + every) // Time alone will bring news.
		}
	}
	// The low tier has one upload a day, and leftovers wait for it.
	leftovers, _ := c.spool.Pending()
	if len(due) == 0 && (leftovers == 0 || !c.Allows(powerpolicy.Refresh)) {
		return
	}
	if !c.postponed(&u.postponement, patience) {
		u.busy = true
		c.start(func(j *job) error { return c.upload(j, due, false) }, c.uploaded)
	}
}

func (c *Core) hasNews(s *schedule) bool {
	return slices.ContainsFunc(s.sources, (*source).unexported) ||
		slices.ContainsFunc(s.views, func(v *view) bool { return c.unexported(v) && c.Allows(v.work()) })
}

// Sync refreshes and uploads everything received so far, whatever the tier, and calls done with the outcome.
func (c *Core) Sync(done func(error)) (cancel func(error)) {
	u := &c.upstream
	var stillHeld int64
	return c.start(func(j *job) (err error) {
		if u.sink == nil {
			return ErrNoUpstream
		}
		if c.env.Role == Peek {
			return errOtherSchema
		}
		if c.env.Role == Live {
			stillHeld = c.awaitHeld(j, c.sources)
		}
		j.wait(func() bool { return !u.busy })
		u.busy = true
		defer func() { c.uploaded(err) }()
		if err := c.refreshTogether(j, c.views); err != nil {
			return err
		}
		return errors.Join(c.upload(j, u.schedules, true), c.Commit())
	}, func(err error) {
		if err == nil && stillHeld > 0 {
			err = fmt.Errorf("all that has arrived is upstream, but devices have not sent %d rows that they hold", stillHeld)
		}
		done(err)
	}).cancel
}

func (c *Core) uploaded(err error) {
	c.upstream.busy = false
	c.noteSent()
	c.noteUnlessStopping(&c.upstream.failure, "upload", "files", err)
}

// upload writes out the relations of some schedules, then sends every finished file.
func (c *Core) upload(j *job, due []*schedule, forced bool) error {
	// Files that were written before a failure are still worth sending.
	exportErr := c.export(j, due, forced)
	// Once a file has been sent it leaves the spool, and only the cursor remembers its rows.
	if err := c.Commit(); err != nil {
		return err
	}
	if files, _ := c.spool.Pending(); files == 0 || j.err() != nil {
		return errors.Join(exportErr, j.err())
	}
	files, to := c.spool, c.upstream.sink
	t := &Transfer{send: func(ctx context.Context, sent func(int64)) error { return files.Send(ctx, to, sent) }}
	c.upstream.wanted = t
	// Even a cancelled upload waits, so that there is never a second transfer.
	j.wait(func() bool { return t.done || c.stopping })
	if !t.done {
		return ErrStopping
	}
	return errors.Join(exportErr, t.err)
}

func (c *Core) export(j *job, due []*schedule, forced bool) error {
	j.wait(func() bool { return !c.storage.writing })
	c.storage.writing = true
	defer func() { c.storage.writing = false }()
	c.healthBeforeUpload()
	var failures []error
	for _, s := range due {
		began, failedBefore := c.now.Wall, len(failures)
		views := slices.DeleteFunc(slices.Clone(s.views), func(v *view) bool { return !c.unexported(v) || (!forced && !c.Allows(v.work())) })
		// Whatever fails here is tried again, and reported, for each view alone.
		_ = c.refreshTogether(j, slices.DeleteFunc(slices.Clone(views), func(v *view) bool { return v.family == nil }))
		for _, v := range views {
			if j.err() == nil {
				failures = appendError(failures, c.exportView(j, v))
			}
		}
		for _, source := range s.sources {
			if forced || !c.rowsAwaitClock() {
				failures = appendError(failures, c.exportSource(j, source))
			}
		}
		if len(failures) == failedBefore {
			c.restart(s, began)
			c.noteExported(s, began, views)
		}
	}
	return errors.Join(failures...)
}

func appendError(list []error, err error) []error {
	if err == nil {
		return list
	}
	return append(list, err)
}
