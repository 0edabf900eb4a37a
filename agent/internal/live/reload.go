package live

import (
	"context"
	"errors"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/output"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
)

const (
	// Work in progress gets finishWithin to end by itself, and then until stopWithin to reach a place where it can stop.
	finishWithin = time.Second
	stopWithin   = 30 * time.Second
	// answerWithin is how long a reload waits for the broker to grant new filters.
	answerWithin = 5 * time.Second
)

// renewal is a reload that waits for the core's jobs. Messages and alerts go on meanwhile.
type renewal struct {
	core.Renewal
	couriers []*output.Courier
	began    time.Duration

	done     chan struct{}
	steps    []report.Step
	answered <-chan struct{}
	err      error
}

// Renew puts new settings and SQL in force, with a courier for each output. Calls must not overlap.
func (l *Loop) Renew(next core.Renewal, couriers []*output.Courier) ([]report.Step, error) {
	r := &renewal{Renewal: next, couriers: couriers, done: make(chan struct{})}
	if !l.call(func() {
		if _, r.err = l.core.Vet(next); r.err != nil {
			close(r.done)
		} else {
			r.began, l.renewal = l.clock.Now().Mono, r
		}
	}) {
		return nil, core.ErrStopping
	}
	select {
	case <-r.done:
	case <-l.stopped:
		return nil, core.ErrStopping
	}
	if r.answered != nil {
		select {
		case <-r.answered:
		case <-time.After(answerWithin):
		}
	}
	return r.steps, r.err
}

// planRenewal carries out a reload whose time has come, and reports whether it did.
func (l *Loop) planRenewal() bool {
	r := l.renewal
	if r == nil {
		return false
	}
	if waited := l.clock.Now().Mono - r.began; l.core.Busy() && (waited < finishWithin || waited < stopWithin && l.core.Interrupt()) {
		return false
	}
	l.renewal = nil
	defer close(r.done)
	if r.steps, r.err = l.core.Vet(r.Renewal); r.err != nil {
		return true
	}
	l.core.Stop()
	if l.transfers > 0 {
		l.endTransfer()
		l.transfers--
		l.core.Transferred(<-l.sending)
	}
	if old := l.core.Sink(); old != nil {
		old.Hangup() // An upload that was stopped has left its connection open.
	}
	if r.err = l.core.Reload(r.Renewal); errors.Is(r.err, core.ErrBroken) {
		l.broken = r.err
		return true
	}
	for _, route := range l.routes {
		route.outbox = l.core.Output(route.courier.Settings.Name)
	}
	if r.err == nil {
		l.core.NoteUnreadFiles(r.steps)
		l.reroute(r.couriers)
		if l.link != nil {
			r.answered = l.link.SetFilters(l.core.Filters())
		}
	}
	return true
}

// deadline is the core's, or sooner if a reload waits.
func (l *Loop) deadline() time.Duration {
	if l.renewal != nil {
		return min(l.core.Deadline(), l.renewal.began+finishWithin)
	}
	return l.core.Deadline()
}

// abort ends the loop without its core.
func (l *Loop) abort() error {
	close(l.stopping)
	defer close(l.stopped)
	if l.link != nil {
		_ = l.link.Close()
	}
	l.stopCouriers()
	return l.broken
}

// Plan says what a reload with other SQL would do.
func (l *Loop) Plan(ctx context.Context, sources []sql.Source) (*report.Reload, error) {
	schema, err := sql.Load(sources)
	if err != nil {
		return nil, err
	}
	return request(ctx, l, func(done func(*report.Reload, error)) func(error) {
		done(&report.Reload{Steps: l.core.Plan(schema)}, nil)
		return func(error) {}
	})
}

// DropRetired deletes the rows of streams and tables that the schema no longer has.
func (l *Loop) DropRetired(ctx context.Context) error { return l.perform(ctx, l.core.DropRetired) }

// Reload is refused by a loop alone. The agent that knows its files has one of its own.
func (l *Loop) Reload(context.Context, bool) (*report.Reload, error) {
	return nil, errors.New("no agent is running on this store; the next to start reads the files anyway")
}
