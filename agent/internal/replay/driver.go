// Package replay drives a core on a clock of the caller's choosing, with no
// waiting: all work that falls due is finished before time moves on.
package replay

import (
	"context"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
)

const (
	// Messages within a second of each other share a round, as those of a burst do in a live agent.
	roundLength   = time.Second
	roundMessages = row.BatchRows

	progressEvery = 1 << 13
	// longestStep keeps a capture with an absurd date from overflowing the monotonic clock.
	longestStep = 100 * 365 * row.Day
)

// Driver holds a core and its clock.
type Driver struct {
	Core *core.Core
	// OnHook, if set, gets each hook and owes the core a HookDone. Otherwise a hook succeeds at once, and nothing runs.
	OnHook func(*core.Hook)
	now    clock.Time
	// start and latest are the first and greatest wall times. Monotonic time is
	// their difference, so it stands still while a capture's clock has stepped back.
	start, latest int64

	inRound    int
	roundBegan time.Duration
}

// NewDriver takes a core that was opened at the given time, with a monotonic time of zero.
func NewDriver(c *core.Core, start clock.Time) *Driver {
	c.SetSubscribed(true, nil)
	return &Driver{Core: c, now: start, start: start.Wall, latest: start.Wall}
}

// Now returns the time on the driver's clock.
func (d *Driver) Now() clock.Time { return d.now }

// Play feeds a whole capture to the core, and commits it.
func (d *Driver) Play(ctx context.Context, feed *Feed, progress func(messages int64)) error {
	for m := feed.next; m != nil; m = feed.next {
		message := mqtt.Message{Topic: m.Topic, Payload: m.Payload, QoS: 1, Retained: m.Retain, Oversize: m.Oversize}
		if m.QoS0 {
			message.QoS = 0
		}
		if err := d.Receive(ctx, m.Arrival, &message); err != nil {
			return err
		}
		if feed.Messages++; feed.Messages%progressEvery == 0 && progress != nil {
			progress(feed.Messages)
		}
		if err := feed.advance(); err != nil {
			return err
		}
	}
	d.Core.SetSubscribed(false, nil)
	if err := d.Finish(ctx); err != nil {
		return err
	}
	return d.Core.Commit()
}

// Receive delivers a message at a wall time.
func (d *Driver) Receive(ctx context.Context, wall int64, m *mqtt.Message) error {
	if err := d.AdvanceTo(ctx, wall); err != nil {
		return err
	}
	if d.inRound == 0 {
		d.roundBegan = d.now.Mono
	}
	d.Core.Receive(m)
	if d.inRound++; d.inRound >= roundMessages || d.Core.Full() {
		if err := d.Finish(ctx); err != nil {
			return err
		}
		return d.Core.CheckRoom()
	}
	return nil
}

// AdvanceTo moves the clock to a wall time, stopping at each deadline before it.
func (d *Driver) AdvanceTo(ctx context.Context, wall int64) error {
	d.latest = max(d.latest, wall)
	mono := time.Duration(min(d.latest-d.start, longestStep)) * time.Microsecond
	if d.inRound > 0 && (mono-d.roundBegan >= roundLength || d.Core.Deadline() < mono) {
		if err := d.Finish(ctx); err != nil {
			return err
		}
	}
	for deadline := d.Core.Deadline(); deadline < mono; deadline = d.Core.Deadline() {
		deadline = max(deadline, d.now.Mono)
		d.now.Wall, d.now.Mono = wall-(mono-deadline).Microseconds(), deadline
		d.Core.Advance(d.now)
		if err := d.Finish(ctx); err != nil {
			return err
		}
	}
	d.now.Wall, d.now.Mono = wall, mono
	d.Core.Advance(d.now)
	return nil
}

// Finish does all the work that is due now.
func (d *Driver) Finish(ctx context.Context) error {
	d.inRound = 0
	for worked := true; worked; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		d.Core.Settle()
		if d.Core.CommitDue() {
			if err := d.Core.Commit(); err != nil {
				return err
			}
			d.Core.Settle()
		}
		worked = d.Core.Work()
		if t := d.Core.TakeTransfer(); t != nil {
			t.Run(ctx)
			d.Core.Transferred(t)
		}
		if h := d.Core.TakeHook(); h != nil {
			if worked = true; d.OnHook != nil {
				d.OnHook(h)
			} else {
				d.Core.HookDone(h, "", nil)
			}
		}
	}
	return nil
}

// Query runs a statement to its end.
func (d *Driver) Query(ctx context.Context, statement sql.Statement, freshness core.Freshness) (*report.Result, error) {
	var result *report.Result
	var outcome error
	d.Core.Query(statement, freshness, func(r *report.Result, err error) { result, outcome = r, err })
	if err := d.Finish(ctx); err != nil {
		return nil, err
	}
	return result, outcome
}

// Sync refreshes and uploads everything.
func (d *Driver) Sync(ctx context.Context) error { return d.await(ctx, d.Core.Sync) }

// SyncWithinBudget leaves what upstream.budget holds back.
func (d *Driver) SyncWithinBudget(ctx context.Context) error {
	return d.await(ctx, d.Core.SyncWithinBudget)
}

func (d *Driver) await(ctx context.Context, request func(done func(error)) (cancel func(error))) error {
	var outcome error
	request(func(err error) { outcome = err })
	if err := d.Finish(ctx); err != nil {
		return err
	}
	return outcome
}
