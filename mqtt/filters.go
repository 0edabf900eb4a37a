package mqtt

import "slices"

// SetFilters changes what the link is subscribed to, and keeps its connections. The channel is closed once the
// broker has answered, or at once if it is away. Retained messages are replayed only for the filters that are added.
func (l *Link) SetFilters(filters []string) (answered <-chan struct{}) {
	added := slices.Clone(filters)
	for _, old := range l.filters {
		if i := slices.Index(added, old); i >= 0 {
			added = slices.Delete(added, i, i+1)
		}
	}
	l.filters = slices.Clone(filters)
	return l.transport.SetFilters(l.filters, added)
}
