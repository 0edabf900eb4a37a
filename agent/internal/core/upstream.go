package core

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/powerpolicy"
	"github.com/crocoedge/crocoedge/sync/sink"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// ErrNoUpstream answers a request to sync when there is nowhere to sync to.
var ErrNoUpstream = errors.New("there is no upstream: set upstream.url")

const (
	firstRetry = 2 * time.Second
	// The wait between tries doubles up to a quarter of the interval between uploads, within these bounds.
	leastLongestRetry, mostLongestRetry = 15 * time.Minute, 6 * time.Hour
	// replayTries is how many failures in a row make a replay stop uploading until its end, since each costs real time.
	replayTries = 10
)

type upstream struct {
	sink      sink.Sink
	identity  identity
	schedules []*schedule
	// busy is set during a wake-up.
	busy       bool
	lastWakeUp time.Duration
	// wanted is a transfer that the driver has not taken yet.
	wanted       *Transfer
	files, bytes int64
	// wireBytes is the sink's count as of the last transfer.
	wireBytes    int64
	postponement postponement
	failure      failure
	// linkDown says that the last transfer failed.
	linkDown bool
	// held is the file at which the budget ended the last wake-up.
	held    *spool.File
	refused refusedFiles
	budget  budget
	urgent  urgency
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
	c.loadUrgent()
	u.sink = c.env.Sink
	return nil
}

// noteDestination warns if upstream.url or upstream.endpoint has changed. A stream's files cannot be sent again
// unasked: the new place may be the old one under another name, and they would double its rows.
func (c *Core) noteDestination() {
	url, earlier := c.destination(), string(c.store.Get(destinationKey))
	if earlier != "" && earlier != url && c.upstream.files > 0 {
		c.log.Warn("the upstream has changed: views and tables are sent whole, but rows of streams that went to the old one are not sent again; move its files over",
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
	if endpoint := c.env.Config.Destination.Endpoint; endpoint != "" && strings.HasPrefix(strings.ToLower(url), "s3:") {
		return withoutSecrets(url) + " at " + strings.TrimRight(withoutSecrets(endpoint), "/")
	}
	return withoutSecrets(url)
}

// planUpload starts a wake-up for an alert, for a schedule that is due, or for what an earlier one left.
func (c *Core) planUpload() {
	u := &c.upstream
	if u.sink == nil || u.busy || c.env.Role == Replay && (!c.replayUploads() || u.failure.count >= replayTries) {
		return
	}
	if !c.urgentDue() && !c.uploadDue() {
		return
	}
	u.busy = true
	c.refreshWithUpload()
	for _, s := range u.schedules {
		if c.Allows(powerpolicy.Upload) && c.nearlyDue(s) && c.hasNews(s) {
			c.begin(s)
		}
	}
	c.start(func(j *job) error { return (&wakeUp{core: c, job: j, urgent: c.beginUrgent()}).run() }, c.uploaded)
}

// replayUploads reports whether the settings ask a replay to upload as it goes.
func (c *Core) replayUploads() bool {
	settings := c.env.Config
	return c.budgetNow() != nil || settings.Upstream.Interval >= shortestReplayInterval && settings.IsSet("upstream.interval")
}

func (c *Core) uploadDue() bool {
	u := &c.upstream
	if !c.Allows(powerpolicy.Upload) || !c.mayRetry(&u.failure) || c.uploadAwaitsClock() {
		return false
	}
	files, _ := c.spool.Pending()
	due, views, left, patience := false, false, files > 0, Never
	for _, s := range u.schedules {
		left, views = left || s.owes != 0, views || s.owes&owesViews != 0
		if c.hasNews(s) {
			if c.uploadReached(s) {
				due, views, patience = true, views || c.viewsHaveNews(s), min(patience, s.interval)
			}
		} else if slices.ContainsFunc(s.views, func(v *view) bool { return v.def.Sync && v.changesAt != math.MaxInt64 }) {
			c.wakeAt(c.now.Mono + c.every(s.interval)) // Time alone will bring news.
		}
	}
	// The low tier has one upload a day, and leftovers wait for it. What the budget held waits for an interval.
	if !due && left && c.Allows(powerpolicy.Refresh) {
		due = u.held == nil || c.reached(u.lastWakeUp+c.every(c.env.Config.Upstream.Interval))
	}
	return due && c.affords(views || u.held == nil && files > 0) && !c.postponed(&u.postponement, patience)
}

// Sync refreshes and uploads everything received so far, whatever the tier, the budget
// and the back-off, and calls done with the outcome.
func (c *Core) Sync(done func(error)) (cancel func(error)) { return c.sync(true, done) }

// SyncWithinBudget is Sync, but leaves what the budget holds back.
func (c *Core) SyncWithinBudget(done func(error)) (cancel func(error)) { return c.sync(false, done) }

func (c *Core) sync(unmetered bool, done func(error)) (cancel func(error)) {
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
		if err := c.despiteRestatement(j, func() error { return c.refreshTogether(j, c.views) }); err != nil {
			return err
		}
		for _, s := range u.schedules {
			c.begin(s)
		}
		w := &wakeUp{core: c, job: j, forced: true, unmetered: unmetered}
		if err = errors.Join(w.run(), c.Commit()); err == nil && u.held != nil {
			c.log.Warn("upstream.budget holds files back; `crocoedge sync` sends them all the same")
		}
		return err
	}, func(err error) {
		if err == nil && stillHeld > 0 {
			err = fmt.Errorf("all that has arrived is upstream, but devices have not sent %d rows that they hold", stillHeld)
		}
		done(err)
	}).cancel
}

// uploaded ends a wake-up, and after a failure sets the time of the next.
func (c *Core) uploaded(err error) {
	u := &c.upstream
	u.busy = false
	c.noteSent()
	c.commitSoon()
	if err == nil && !u.linkDown {
		u.failure = failure{}
	}
	if err == nil || errors.Is(err, ErrStopping) || errors.Is(err, ErrCancelled) {
		return
	}
	longest := min(max(c.every(c.env.Config.Upstream.Interval)/4, leastLongestRetry), mostLongestRetry)
	wait := firstRetry << min(u.failure.count, 20)
	if sink.NeedsUser(err) {
		wait *= 8
	}
	wait = min(wait, longest)
	wait = max(wait/2, sink.RetryAfter(err)) + wait/2/1024*time.Duration(c.scatter()%1024)
	u.failure = failure{cause: err.Error(), count: u.failure.count + 1, retryAt: c.now.Mono + wait}
	c.warn("upload failed", "files", func() []any { return []any{"of", "files", "cause", err, "retry_in", wait.Round(time.Second)} })
}

// scatter is a repeatable number that differs from moment to moment, and between gateways whose clocks agree.
func (c *Core) scatter() uint32 {
	gateway := c.upstream.identity.prefix
	if c.simulated() {
		gateway = "" // It holds the store's random id.
	}
	sum := sha256.Sum256(fmt.Append(nil, gateway, c.now.Wall, int64(c.now.Mono)))
	return binary.LittleEndian.Uint32(sum[:])
}

func (c *Core) upstreamStatus() report.Upstream {
	u := &c.upstream
	status := report.Upstream{URL: withoutSecrets(c.env.Config.Upstream.URL), SentBytes: u.bytes, Uploads: u.files, LastError: u.failure.cause}
	_, status.PendingBytes = c.spool.Pending()
	if u.sink == nil {
		return status
	}
	status.Budget = c.budgetStatus()
	for _, s := range c.allSources() {
		if s.def.Sync {
			status.PendingBytes += max(0, s.committed.bytes-s.counts.exportedBytes)
		}
	}
	views := slices.ContainsFunc(c.views, c.unexported)
	switch {
	case u.busy:
		status.WaitingFor = "work in progress"
	case status.PendingBytes == 0 && !views:
	case !c.Allows(powerpolicy.Upload):
		status.WaitingFor = c.waitingForPower("upload")
	case c.uploadAwaitsClock():
		status.WaitingFor = "the clock to be set, for up to an hour"
	case c.waitingForBudget(views) != "":
		status.WaitingFor = c.waitingForBudget(views)
	case u.failure.count > 0:
		status.WaitingFor = "a retry after an error"
	case u.postponement.active:
		status.WaitingFor = u.postponement.cause
	case c.heldBackFor() != "":
		status.WaitingFor = "power: a longer interval " + c.heldBackFor()
	default:
		status.WaitingFor = "its interval"
	}
	return status
}
