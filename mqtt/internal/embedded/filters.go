package embedded

import (
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/mqtt/internal/inbox"
	"github.com/crocoedge/crocoedge/mqtt/internal/topic"
)

func (b *Broker) wants(name string) bool { return matchesAny(*b.filters.Load(), name) }

func matchesAny(filters []string, name string) bool {
	return slices.ContainsFunc(filters, func(f string) bool { return topic.Match(f, name) })
}

// SetFilters changes what the agent is given, and replays the retained messages that it has not had.
func (b *Broker) SetFilters(filters, added []string) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if before := *b.filters.Swap(&filters); len(added) > 0 {
		retained := b.server.Topics.Retained.GetAll()
		for _, name := range slices.Sorted(maps.Keys(retained)) {
			if matchesAny(added, name) && !matchesAny(before, name) {
				b.inbox.Put(inbox.Message{Topic: name, Payload: retained[name].Payload, QoS: retained[name].FixedHeader.Qos, Retained: true})
			}
		}
		b.inbox.Signal()
	}
	done := make(chan struct{})
	close(done)
	return done
}
