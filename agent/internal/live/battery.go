package live

import (
	"context"
	"time"

	"github.com/crocoedge/crocoedge/boards"
)

// Watch reads a battery at an interval, off the loop, since a gauge can be slow to answer.
// pending, unless nil, is a read that is under way. ctx is that of Run, which waits for a read to be cut short.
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
			select {
			case <-ticker.C:
				pending = battery.Start(ctx)
			case <-l.resumed:
				pending = battery.Start(ctx)
			case <-l.stopping:
				return
			}
		}
	})
}
