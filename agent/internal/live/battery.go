package live

import (
	"context"
	"time"

	"github.com/crocoedge/crocoedge/boards"
)

// WatchAnew is Watch for a loop that is running.
func (l *Loop) WatchAnew(ctx context.Context, battery *boards.Battery, every time.Duration, pending <-chan boards.Outcome) {
	l.call(func() { l.Watch(ctx, battery, every, pending) })
}

// Watch reads a battery at an interval, off the loop, since a gauge can be slow to answer.
// pending, unless nil, is a read that is under way. It ends with ctx, which must end before Run returns.
func (l *Loop) Watch(ctx context.Context, battery *boards.Battery, every time.Duration, pending <-chan boards.Outcome) {
	l.helpers.Go(func() {
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for {
			if pending != nil {
				outcome := <-pending
				if ctx.Err() != nil || !l.call(func() { l.core.SetPower(outcome.Reading, outcome.Err) }) {
					return
				}
			}
			if !battery.Polled() {
				return
			}
			select {
			case <-ticker.C:
				pending = battery.Start(ctx)
			case <-l.resumed:
				pending = battery.Start(ctx)
			case <-ctx.Done():
				return
			}
		}
	})
}
