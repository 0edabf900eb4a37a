package remote

import (
	"slices"

	"github.com/crocoedge/crocoedge/mqtt/internal/topic"
)

// SetFilters subscribes to what is new, and again to what covers an added filter, for its retained messages.
func (s *Session) SetFilters(filters, added []string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, answered := s.filters, make(chan struct{})
	s.filters = topic.Cover(filters)
	s.ledger.SetFilters(slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.ledger.Filters(), s.filters)))))
	c := s.conn
	if c == nil {
		close(answered)
		return answered
	}
	wanted := slices.DeleteFunc(slices.Clone(s.filters), func(f string) bool {
		return slices.Contains(before, f) && !slices.ContainsFunc(added, func(other string) bool { return len(topic.Cover([]string{f, other})) == 1 })
	})
	if !c.retryAt.IsZero() {
		c.subscribe() // The filter that was refused may be gone.
	} else if len(wanted) > 0 {
		c.ask(wanted)
	}
	c.unsubscribe(true)
	c.awaiting = append(c.awaiting, answered)
	c.tellAnswered()
	c.wakeWriter()
	return answered
}

// tellAnswered follows each answer to a subscription, and the connection's end.
func (c *connection) tellAnswered() {
	if len(c.asked) == 0 || c.failure != nil {
		for _, answered := range c.awaiting {
			close(answered)
		}
		c.awaiting = nil
	}
}
