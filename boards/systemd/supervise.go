package systemd

import (
	"context"
	"io"
	"time"
)

// settle gathers a burst of changes into one look.
const settle = time.Second

// Probe returns a line on the service's state. It must go through the service's main loop, so that
// it does not return while that is stuck.
type Probe func(ctx context.Context) (line string, err error)

// Supervise says that the service is ready, and when ctx ends that it is stopping. In between, each answer of
// the probe feeds the watchdog and sets the status line. The probe is asked at half the watchdog's interval,
// if there is one, and after each write to Watching. onError hears of messages that could not be sent.
func (m *Manager) Supervise(ctx context.Context, probe Probe, onError func(error)) {
	send := func(assignments ...string) {
		if err := m.send(assignments...); err != nil {
			onError(err)
		}
	}
	send("READY=1")
	defer send("STOPPING=1", status("stopping"))
	var feed <-chan time.Time
	if m.watchdog > 0 {
		ticker := time.NewTicker(m.watchdog / 2)
		defer ticker.Stop()
		feed = ticker.C
	}
	for ctx.Err() == nil {
		if line, err := probe(ctx); err == nil && m.watchdog > 0 {
			send("WATCHDOG=1", status(line))
		} else if err == nil {
			send(status(line))
		}
		select {
		case <-feed:
		case <-m.changed:
			select {
			case <-feed:
			case <-time.After(settle):
			}
		case <-ctx.Done():
		}
	}
}

// Watching passes a log on, and takes each entry as a sign that the state may have changed.
func (m *Manager) Watching(log io.Writer) io.Writer { return watched{log, m.changed} }

type watched struct {
	log     io.Writer
	changed chan<- struct{}
}

func (w watched) Write(entry []byte) (int, error) {
	select {
	case w.changed <- struct{}{}:
	default:
	}
	return w.log.Write(entry)
}
