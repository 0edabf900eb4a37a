package core

import (
	"errors"
	"log/slog"
	"time"

	"github.com/crocoedge/crocoedge/deltastore"
)

const repeatLogAfter = time.Minute

// throttledLog keeps a broken device or disk from flooding the journal.
type throttledLog struct {
	*slog.Logger
	last map[logKind]*logRecord
}

type logKind struct{ message, subject string }

type logRecord struct {
	at      time.Duration
	skipped int
}

func newThrottledLog(log *slog.Logger) *throttledLog {
	return &throttledLog{Logger: log, last: map[logKind]*logRecord{}}
}

// warn logs a message about a subject from the schema, at most once a minute, and counts the rest.
func (c *Core) warn(message, subject string, details func() []any) {
	kind, now := logKind{message, subject}, c.now.Mono
	if c.env.Role == Replay {
		now = 0 // A capture's minutes pass in no time.
	}
	last := c.log.last[kind]
	if last != nil && now-last.at < repeatLogAfter {
		last.skipped++
		return
	}
	args := details()
	if last != nil && last.skipped > 0 {
		args = append(args, "more_since_last_logged", last.skipped)
	}
	c.log.last[kind] = &logRecord{at: now}
	c.log.Warn(message, args...)
}

// failure is the state of recurring work that may fail.
type failure struct {
	cause   string
	count   int
	retryAt time.Duration
}

// note records an outcome. After each failure in a row the next try waits twice as long, up to a quarter of an hour.
func (c *Core) note(f *failure, what, subject string, err error) {
	if err == nil {
		*f = failure{}
		return
	}
	if deltastore.NoSpace(err) {
		c.noteDiskFull()
	}
	wait := min(2*time.Second<<min(f.count, 10), 15*time.Minute)
	// The jitter keeps a fleet from retrying in step; the clock is random enough, and repeatable.
	wait += wait * time.Duration(uint64(c.now.Wall)%251) / 1000
	*f = failure{cause: err.Error(), count: f.count + 1, retryAt: c.now.Mono + wait}
	c.warn(what+" failed", subject, func() []any { return []any{"of", subject, "cause", err, "retry_in", wait.Round(time.Second)} })
}

// mayRetry reports whether work that failed has waited long enough.
func (c *Core) mayRetry(f *failure) bool { return f.count == 0 || c.reached(f.retryAt) }

// noteUnlessStopping is note for a job, whose being stopped is no failure.
func (c *Core) noteUnlessStopping(f *failure, what, subject string, err error) {
	if !errors.Is(err, ErrStopping) && !errors.Is(err, ErrCancelled) {
		c.note(f, what, subject, err)
	}
}
