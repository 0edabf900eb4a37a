package core

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/planner"
)

// ErrStopping ends requests that are still running when the agent stops.
var ErrStopping = errors.New("the agent is stopping")

// ErrCancelled ends a request whose client has gone.
var ErrCancelled = errors.New("the request was cancelled")

// job is long work, written as straight code that pauses between slices. It is a
// coroutine: it runs only inside Work, so it shares the core's state without locks.
// A nil job is work short enough to do at once.
type job struct {
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	// until, if set, must hold before the job resumes.
	until     func() bool
	cancelled error
	// deadline is the monotonic time at which the job is cancelled with timeout.
	deadline time.Duration
	timeout  error
	// wakeAt is when a waiting job wants its condition looked at again.
	wakeAt time.Duration
	// own is the view of the standing query that it works for, if any.
	own *view
	// urgency is set on a scheduled refresh, and passedOver counts the turns that it has just given up to another.
	urgency    *planner.Urgency
	passedOver int
	// began is the core's count of turns when it started, and turns how many were its own.
	began, turns int64
}

// start adds a job, and calls done with its outcome.
func (c *Core) start(work func(j *job) error, done func(error)) *job {
	j := &job{deadline: Never, wakeAt: Never, began: c.turns}
	j.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		j.yield = yield
		done(protect(func() error { return work(j) }))
	})
	c.jobs = append(c.jobs, j)
	return j
}

// Work runs one slice of the job whose turn it is. It returns false if no job can run.
func (c *Core) Work() bool {
	i := c.nextTurn()
	if i < 0 {
		return false
	}
	c.flushArrivals()
	c.stir()
	j := c.jobs[i]
	c.jobs = slices.Delete(c.jobs, i, i+1)
	c.turns, j.turns, j.passedOver = c.turns+1, j.turns+1, 0
	if c.now.Mono >= j.deadline {
		j.cancel(j.timeout)
	}
	if _, more := j.resume(); more {
		c.jobs = append(c.jobs, j)
	}
	c.emptyObsolete()
	return true
}

// nextTurn returns the place of the job to run, or -1. Jobs go round, but a scheduled
// refresh gives most of its turns to the most urgent one.
func (c *Core) nextTurn() int {
	first := slices.IndexFunc(c.jobs, (*job).canRun)
	if first < 0 || c.jobs[first].urgency == nil || c.jobs[first].passedOver >= planner.MaxPassedOver {
		return first
	}
	best := first
	for i, j := range c.jobs {
		if j.urgency != nil && j.urgency.Compare(*c.jobs[best].urgency) < 0 && j.canRun() {
			best = i
		}
	}
	if best == first {
		return first
	}
	// It goes to the back, as if it had had its turn, so that it holds up no query behind it.
	passed := c.jobs[first]
	passed.passedOver++
	urgent := c.jobs[best]
	c.jobs = append(slices.Delete(c.jobs, first, first+1), passed)
	return slices.Index(c.jobs, urgent)
}

func (j *job) canRun() bool { return j.until == nil || j.until() }

// pause lets messages, alerts and other jobs have a turn.
func (j *job) pause() {
	if j != nil {
		j.yield(struct{}{})
	}
}

// wait pauses until the condition holds.
func (j *job) wait(until func() bool) {
	if !until() {
		j.until = until
		j.pause()
		j.until = nil
	}
}

func (j *job) cancel(cause error) {
	if j.cancelled == nil {
		j.cancelled = cause
	}
}

// err says why the job should stop, or is nil.
func (j *job) err() error {
	if j == nil {
		return nil
	}
	return j.cancelled
}

// protect makes a bug in one piece of work fail that work alone, so that recording goes on.
func protect(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error, please report it: %v", cause)
		}
	}()
	return work()
}
