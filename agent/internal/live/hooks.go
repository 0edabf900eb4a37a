package live

import (
	"context"
	"sync"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/hook"
	"github.com/crocoedge/crocoedge/internal/config"
)

// hookGrace is how long a hook may go on once the agent stops, which a shutdown hook itself brings about.
const hookGrace = 5 * time.Second

// lateHooks are the outcomes that came after the loop stopped taking calls.
type lateHooks struct {
	sync.Mutex
	done []func()
}

// startHooks runs, off the loop, each hook that the core asks for.
func (l *Loop) startHooks() {
	for h := l.core.TakeHook(); h != nil; h = l.core.TakeHook() {
		l.helpers.Go(func() {
			ctx, cancel := context.WithCancelCause(context.Background())
			defer cancel(nil)
			go func() {
				select {
				case <-l.stopping:
					time.AfterFunc(hookGrace, func() { cancel(core.ErrStopping) })
				case <-ctx.Done():
				}
			}()
			output, err := hook.Run(ctx, h.Command, h.Facts, h.Limit)
			if done := func() { l.core.HookDone(h, output, err) }; !l.call(done) {
				l.lateHooks.Lock()
				defer l.lateHooks.Unlock()
				l.lateHooks.done = append(l.lateHooks.done, done)
			}
			if h.Name == config.HookSleep {
				l.noteResume()
			}
		})
	}
}

// noteResume has the battery read at once, since the poll's timer stood still in suspend.
func (l *Loop) noteResume() {
	select {
	case l.resumed <- struct{}{}:
	default:
	}
}

// runLastHook must follow the end of all that uses the modem.
func (l *Loop) runLastHook() {
	for _, done := range l.lateHooks.done {
		done()
	}
	if h := l.core.LastHook(); h != nil {
		output, err := hook.Run(context.Background(), h.Command, h.Facts, h.Limit)
		l.core.HookDone(h, output, err)
	}
}
